#include "workflow.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

static const char PATH[] = "test.checkpoint";
static const stream SOURCE = {.points = 520, .pairs = 1, .noise = 0.05, .gaps = 0.01, .type = DMD_FLOAT32};
static const dmd_basis_settings SETTINGS = {.directions = 4};
enum { STEPS = 14 };

static void save(const stream* source, dmd_basis_settings settings, size_t steps) {
  dmd_context context = {0};
  dmd_basis* basis = stream_basis(source, settings, steps);
  assert_ok(&context, dmd_basis_save(&context, basis, PATH));
  dmd_basis_destroy(basis);
}

static void check_restart(const char* path, const stream* source, dmd_basis_settings settings, size_t saved,
                          size_t steps) {
  dmd_context context = {0};
  dmd_basis* restarted = stream_basis(source, settings, 0);
  assert_ok(&context, dmd_basis_restore(&context, restarted, path));
  assert_int_equal(dmd_basis_step_count(restarted), saved);
  assert_ok(&context, stream_append(&context, source, restarted, saved, steps));
  dmd_basis* unbroken = stream_basis(source, settings, steps);
  dmd_table* tables[] = {eigenvalues_of(restarted, 2), eigenvalues_of(unbroken, 2)};
  assert_near(table_distance(tables[0], tables[1]), 0, 1e-12);
  dmd_table_destroy(tables[0]);
  dmd_table_destroy(tables[1]);
  dmd_basis_destroy(restarted);
  dmd_basis_destroy(unbroken);
}

static void test_a_restart_equals_an_unbroken_run(void** state) {
  (void)state;
  const stream few = {.points = 20, .pairs = 1, .noise = 0.05, .type = DMD_FLOAT64};
  const dmd_basis_settings settings[] = {
      {0}, {.directions = 8}, {.directions = 8, .window_steps = 20}, {.memory_limit = 50000}};
  for (size_t k = 0; k < 8; k++) {
    const stream* source = k < 4 ? &SOURCE : &few;
    save(source, settings[k % 4], 45);
    check_restart(PATH, source, settings[k % 4], 45, 70);
  }
}

static void test_version_1_still_opens(void** state) {
  (void)state;
  dmd_context context = {0};
  dmd_basis* basis = stream_basis(&SOURCE, SETTINGS, 0);
  assert_ok(&context, dmd_basis_restore(&context, basis, DMD_TESTS_DIR "/checkpoint-v1.bin"));
  assert_int_equal(dmd_basis_step_count(basis), STEPS);
  assert_ok(&context, stream_append(&context, &SOURCE, basis, STEPS, STEPS + 4));
  dmd_table* table = eigenvalues_of(basis, 2);
  assert_near(eigenvalue_error(table, 0), 0, 1e-3);
  assert_near(dmd_table_column(table, "Amplitude")[0], 1, 0.02);
  dmd_table_destroy(table);
  dmd_basis_destroy(basis);
}

static void test_no_file_is_a_fresh_start(void** state) {
  (void)state;
  check_restart("absent.checkpoint", &SOURCE, SETTINGS, 0, STEPS);
}

static void check_refused(const stream* source, dmd_basis_settings settings, const char* words) {
  dmd_context context = {0};
  dmd_basis* basis = stream_basis(source, settings, 0);
  assert_refused(&context, dmd_basis_restore(&context, basis, PATH), DMD_BAD_FILE, words);
  dmd_basis_destroy(basis);
}

static void test_another_run_is_refused(void** state) {
  (void)state;
  save(&SOURCE, SETTINGS, STEPS);
  check_refused(&(stream){.points = 521}, SETTINGS, "the number of values was 520 and is now 521");
  check_refused(&SOURCE, (dmd_basis_settings){.directions = 5}, "Directions was 4");
}

static void test_a_failed_save_keeps_the_last_file(void** state) {
  (void)state;
  save(&SOURCE, SETTINGS, STEPS);
  dmd_context context = {0};
  dmd_basis* basis = stream_basis(&SOURCE, SETTINGS, 2 * STEPS);
  assert_int_equal(mkdir("test.checkpoint.new", 0700), 0);
  assert_refused(&context, dmd_basis_save(&context, basis, PATH), DMD_BAD_FILE, "cannot be opened");
  assert_int_equal(remove("test.checkpoint.new"), 0);
  dmd_basis_destroy(basis);
  check_restart(PATH, &SOURCE, SETTINGS, STEPS, STEPS);
}

static void write_file(const unsigned char* bytes, size_t size) {
  FILE* file = fopen(PATH, "wb");
  assert_int_equal(fwrite(bytes, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
}

static void test_fuzzed_files(void** state) {
  (void)state;
  static unsigned char whole[1 << 16];
  static unsigned char bytes[sizeof whole];
  save(&SOURCE, SETTINGS, STEPS);
  FILE* file = fopen(PATH, "rb");
  const size_t size = fread(whole, 1, sizeof whole, file);
  assert_int_equal(fclose(file), 0);
  assert_in_range(size, 10000, sizeof whole - 1);
  uint64_t random = 0;
  for (size_t trial = 0; trial < 1500; trial++) {
    memcpy(bytes, whole, size);
    // Every byte of the head, which holds most of the sizes; then anywhere.
    const size_t place = trial < 1100 ? trial : (size_t)(noise_uniform(&random) * (double)(size - 4));
    bytes[place] ^= (unsigned char)(1 + 255 * noise_uniform(&random));
    write_file(trial % 2 ? bytes : whole, trial % 2 ? size : place);
    check_refused(&SOURCE, SETTINGS, "damaged");

    // With the checksum mended, only the reader's own checks stand in the way.
    const uint32_t checksum = (uint32_t)crc32_z(0, bytes, size - sizeof checksum);
    memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
    write_file(bytes, size);
    dmd_context context = {.threads = 1};
    dmd_basis* basis = stream_basis(&SOURCE, SETTINGS, 0);
    if (dmd_basis_restore(&context, basis, PATH) == DMD_OK) {
      (void)stream_append(&context, &SOURCE, basis, STEPS, STEPS + 3);
      (void)run_workflow(&context, basis, SOURCE.points,
                         &(workflow){.linear.common = {.rank = 2, .delays = 1}});
    }
    dmd_basis_destroy(basis);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_restart_equals_an_unbroken_run),
      cmocka_unit_test(test_version_1_still_opens),
      cmocka_unit_test(test_no_file_is_a_fresh_start),
      cmocka_unit_test(test_another_run_is_refused),
      cmocka_unit_test(test_fuzzed_files),
      cmocka_unit_test(test_a_failed_save_keeps_the_last_file),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
