// The linker sends the library's malloc, mmap, free and munmap here.
#include "workflow.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MOST_LIVE = 1 << 16, MOST_PATHS = 1 << 14, DEEPEST = 8 };

static struct {
  size_t count;   // of allocations so far
  size_t failing; // from 1; 0 = list the call paths instead
  void* live[MOST_LIVE];
  size_t live_count;
  uint64_t paths[MOST_PATHS];
  size_t first_on_path[MOST_PATHS];
  size_t path_count;
} heap;

static void note_path(void) {
  void* frames[DEEPEST];
  uint64_t path = 0;
  for (int depth = backtrace(frames, DEEPEST); depth-- > 0;) {
    path = path * 0x100000001b3U + (uintptr_t)frames[depth];
  }
  for (size_t k = heap.path_count; k-- > 0;) {
    if (heap.paths[k] == path) {
      return;
    }
  }
  assert_true(heap.path_count < MOST_PATHS);
  heap.paths[heap.path_count] = path;
  heap.first_on_path[heap.path_count++] = heap.count;
}

static bool must_fail(void) {
  heap.count++;
  if (heap.failing == 0) {
    note_path();
  }
  return heap.count == heap.failing;
}

static void* remember(void* memory) {
  assert_true(heap.live_count < MOST_LIVE);
  return heap.live[heap.live_count++] = memory;
}

static void forget(const void* memory) {
  for (size_t k = heap.live_count; k-- > 0;) {
    if (heap.live[k] == memory) {
      heap.live[k] = heap.live[--heap.live_count];
      return;
    }
  }
}

void* __real_malloc(size_t size);
void __real_free(void* memory);
void* __real_mmap(void* place, size_t size, int protection, int flags, int file, off_t offset);
int __real_munmap(void* memory, size_t size);

void* __wrap_malloc(size_t size) {
  return must_fail() ? NULL : remember(__real_malloc(size));
}

void __wrap_free(void* memory) {
  forget(memory);
  __real_free(memory);
}

void* __wrap_mmap(void* place, size_t size, int protection, int flags, int file, off_t offset) {
  return must_fail() ? MAP_FAILED : remember(__real_mmap(place, size, protection, flags, file, offset));
}

int __wrap_munmap(void* memory, size_t size) {
  forget(memory);
  return __real_munmap(memory, size);
}

typedef struct scenario {
  stream source;
  dmd_basis_settings settings;
  size_t steps;
  workflow plan;
  bool checkpoint;
} scenario;

static dmd_status run_scenario(const scenario* self, size_t failing) {
  heap.count = 0;
  heap.failing = failing;
  dmd_context context = {.threads = 1};
  dmd_basis* basis = NULL;
  dmd_status status = stream_create(&context, &self->source, self->settings, &basis);
  status = status == DMD_OK ? stream_append(&context, &self->source, basis, 0, self->steps) : status;
  if (self->checkpoint && status == DMD_OK) {
    const char* path = "failed-allocation.checkpoint";
    status = dmd_basis_save(&context, basis, path);
    dmd_basis_destroy(basis);
    basis = NULL;
    status = status == DMD_OK ? stream_create(&context, &self->source, self->settings, &basis) : status;
    status = status == DMD_OK ? dmd_basis_restore(&context, basis, path) : status;
    (void)remove(path);
  }
  if (status == DMD_OK) {
    status = run_workflow(&context, basis, self->source.points, &self->plan);
    // The basis must have lost nothing.
    if (status != DMD_OK && self->plan.family == FIT_LINEAR) {
      assert_ok(&context, run_workflow(&context, basis, self->source.points,
                                       &(workflow){.linear = {.common = {.rank = 2, .delays = 1},
                                                              .method = DMD_METHOD_EXACT}}));
    }
  }
  dmd_basis_destroy(basis);
  assert_int_equal(heap.live_count, 0);
  if (failing > 0) {
    assert_refused(&context, status, DMD_NO_MEMORY, "memory");
  }
  return status;
}

// A loop repeats an allocation thousands of times, and its first pass stands for the rest. So does the first
// scenario that takes a path.
static void fail_on_each_call_path(scenario self) {
  const size_t known = heap.path_count;
  assert_int_equal(run_scenario(&self, 0), DMD_OK);
  assert_true(heap.path_count > known);
  for (size_t k = known; k < heap.path_count; k++) {
    run_scenario(&self, heap.first_on_path[k]);
  }
}

static const stream SMALL = {.points = 8, .pairs = 1, .noise = 0.01, .type = DMD_FLOAT64};

static void test_each_allocation_of_a_plain_fit(void** state) {
  (void)state;
  const scenario plain = {.source = SMALL,
                          .steps = 16,
                          .plan.linear = {.common = {.rank = 2, .delays = 1}, .method = DMD_METHOD_EXACT}};
  assert_int_equal(run_scenario(&plain, 0), DMD_OK);
  for (size_t failing = heap.count; failing > 0; failing--) {
    run_scenario(&plain, failing);
  }
}

static void test_streaming_gaps_and_checkpoints(void** state) {
  (void)state;
  const workflow plan = {.linear = {.common = {.rank = 2, .delays = 1}, .method = DMD_METHOD_EXACT}};
  fail_on_each_call_path((scenario){{.points = 520, .pairs = 1, .noise = 0.1, .gaps = 0.01},
                                    {.directions = 4, .window_steps = 10},
                                    14,
                                    plan,
                                    true});
  fail_on_each_call_path((scenario){
      {.points = 520, .pairs = 2, .ratio = 1e-6, .type = DMD_FLOAT64}, {.directions = 5}, 12, plan, false});
  fail_on_each_call_path(
      (scenario){{.points = 3, .pairs = 1, .noise = 0.1, .gaps = 0.1}, {0}, 20, plan, false});
}

static void test_every_method(void** state) {
  (void)state;
  const workflow plans[] = {
      {.linear.method = DMD_METHOD_AUTOMATIC},
      {.linear = {.method = DMD_METHOD_TOTAL_LEAST_SQUARES, .sparsity = 0.01}},
      {.linear.method = DMD_METHOD_OPTIMAL_LOW_RANK},
      {.linear.method = DMD_METHOD_OPTIMIZED},
      {.family = FIT_KERNEL},
      {.family = FIT_KERNEL,
       .kernel = {.kernel = DMD_KERNEL_POLYNOMIAL, .algorithm = DMD_ALGORITHM_WILLIAMS}},
      {.family = FIT_BAYESIAN, .bayesian.draws = 16},
      {.family = FIT_BAYESIAN, .bayesian = {.model = DMD_MODEL_PAIRED, .draws = 32, .burn_in = 4}},
      {.family = FIT_BAYESIAN,
       .bayesian = {.model = DMD_MODEL_PAIRED, .prior = DMD_PRIOR_SPARSE, .draws = 32, .burn_in = 4}},
  };
  for (size_t k = 0; k < sizeof plans / sizeof *plans; k++) {
    fail_on_each_call_path((scenario){.source = SMALL, .steps = 16, .plan = plans[k]});
  }
}

static void test_a_forcing(void** state) {
  (void)state;
  const dmd_forcing forcing = {1, 3, (const double[]){0, 0.5, 1}, .values = (const double[]){1, -1, 2}};
  for (dmd_method method = DMD_METHOD_AUTOMATIC; method <= DMD_METHOD_EXACT; method++) {
    fail_on_each_call_path(
        (scenario){.source = SMALL, .steps = 16, .plan.linear = {{.forcing = &forcing}, method}});
  }
}

static void test_pod_spectral_pod_and_windows(void** state) {
  (void)state;
  const workflow spectral = {.family = FIT_SPECTRAL, .spectral = {.block_length = 6, .overlap = 0.5}};
  fail_on_each_call_path((scenario){.source = SMALL, .steps = 16, .plan.family = FIT_POD});
  fail_on_each_call_path((scenario){.source = SMALL, .steps = 40, .plan = spectral});
  fail_on_each_call_path((scenario){{.points = 521, .pairs = 1, .noise = 0.1},
                                    {.expected_steps = 16, .verbatim = true},
                                    16,
                                    spectral,
                                    false});
  fail_on_each_call_path((scenario){
      .source = SMALL, .steps = 24, .plan = {.family = FIT_WINDOWED, .windowed.window_length = 16}});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_each_allocation_of_a_plain_fit),
      cmocka_unit_test(test_streaming_gaps_and_checkpoints),
      cmocka_unit_test(test_every_method),
      cmocka_unit_test(test_a_forcing),
      cmocka_unit_test(test_pod_spectral_pod_and_windows),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
