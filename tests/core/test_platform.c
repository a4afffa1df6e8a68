#include "support.h"
#include "support/blas.h"
#include "support/ranks.h"
#include "support/threads.h"

#include <cblas.h>
#include <errno.h>
#include <string.h>

static void write_file(const char* path, const char* text) {
  FILE* file = dmd_open_file(path, "wb");
  assert_non_null(file);
  assert_true(fputs(text, file) >= 0 && dmd_flush_file(file));
  assert_int_equal(fclose(file), 0);
}

static void files_with_accents_are_replaced(void** state) {
  (void)state;
  const char* old = "r\u00e9sum\u00e9 \u6d41.old";
  const char* new = "r\u00e9sum\u00e9 \u6d41.new";
  write_file(old, "old");
  write_file(new, "the new");
  assert_true(dmd_replace_file(new, old));
  assert_false(dmd_file_exists(new));
  assert_false(dmd_replace_file(new, old));
  assert_int_equal(errno, ENOENT);
  FILE* file = dmd_open_file(old, "rb");
  assert_int_equal(dmd_file_size(file), 7);
  assert_true(dmd_seek_file(file, 4));
  assert_int_equal(fgetc(file), 'n');
  assert_true(dmd_seek_file(file, (int64_t)5 << 30));
  assert_int_equal(fgetc(file), EOF);
  assert_int_equal(fclose(file), 0);
  assert_true(dmd_remove_file(old));
  assert_false(dmd_file_exists(old));
}

static void memory_is_available(void** state) {
  (void)state;
  assert_in_range(dmd_available_memory() >> 20U, 16, 1U << 30U);
#ifdef __linux__
  assert_near(dmd_cgroup_room(DMD_TESTS_DIR "/cgroups/v1"), 5000 - 1200, 0);
  // The parent's memory.high binds before either memory.max.
  assert_near(dmd_cgroup_room(DMD_TESTS_DIR "/cgroups/v2"), 6000 - 1500, 0);
  assert_true(isinf(dmd_cgroup_room(DMD_TESTS_DIR "/cgroups/none")));
#endif
}

static void fail_on_blas_threads(dmd_scope* scope, void* arguments) {
  dmd_blas_use_threads(scope, true);
  *(int*)arguments = openblas_get_num_threads();
  dmd_fail(scope, DMD_NUMERICAL_FAILURE, "Failed.");
}

static void a_failure_returns_our_blas_to_one_thread(void** state) {
  (void)state;
  int threads = 0;
  assert_int_equal(dmd_run(&(dmd_context){.threads = 2}, fail_on_blas_threads, &threads),
                   DMD_NUMERICAL_FAILURE);
  assert_int_equal(threads, 2);
  assert_int_equal(openblas_get_num_threads(), 1);
}

// Rank 1 is on this node with the same cores, rank 2 on it with other cores, and rank 3 on another node.
static void add_other_ranks(void* user, double* values, size_t count) {
  (void)user;
  assert_int_equal(count, 8);
  const double node = values[0];
  const double cores = values[4];
  memcpy(values, (double[]){node, node, node, node + 1, cores, cores, cores + 1, cores}, 8 * sizeof *values);
}

static void keep_own(void* user, double* values, size_t count) {
  (void)user, (void)values, (void)count;
}

static void share(dmd_scope* scope, void* arguments) {
  *(dmd_node_share*)arguments = dmd_share_node(scope);
}

static void ranks_on_the_same_cores_divide_them(void** state) {
  (void)state;
  dmd_context context = {.ranks = {.size = 4, .sum = add_other_ranks, .maximum = keep_own}};
  dmd_node_share found = {0};
  assert_ok(&context, dmd_run_collective(&context, share, &found));
  assert_int_equal(found.ranks, 3);
  assert_int_equal(found.threads,
                   (int)fmax(1, fmin(0.5 * dmd_find_placement().cores, dmd_default_threads())));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(files_with_accents_are_replaced),
      cmocka_unit_test(memory_is_available),
      cmocka_unit_test(a_failure_returns_our_blas_to_one_thread),
      cmocka_unit_test(ranks_on_the_same_cores_divide_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
