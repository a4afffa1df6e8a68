#include "workflow.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#ifndef _WIN32
#include <glob.h>
#include <signal.h>
#include <sys/resource.h>
#endif

static const char PATH[] = "test.checkpoint";
static const stream SOURCE = {.points = 520, .pairs = 1, .noise = 0.05, .gaps = 0.01, .type = DMD_FLOAT32};
static const dmd_basis_settings SETTINGS = {.directions = 4};
enum { STEPS = 14 };

static void save(const stream* source, dmd_basis_settings settings, size_t steps) {
  dmd_context context = {0};
  dmd_basis* basis = stream_basis(source, settings, steps);
  (void)remove(PATH);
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
  check_refused(&SOURCE, (dmd_basis_settings){.directions = 4, .keep_outliers = true}, "Outliers = Keep");
  check_refused(&SOURCE,
                (dmd_basis_settings){.directions = 4, .fill_values = &(double){7}, .fill_value_count = 1},
                "FillValues = [7]");
  save(&SOURCE, (dmd_basis_settings){.origin = "Weighting = Volume\nStride = 1\n"}, STEPS);
  check_refused(&SOURCE, (dmd_basis_settings){.origin = "Weighting = Volume\nStride = 2\n"},
                "with 'Stride = 1', and this run has 'Stride = 2'");
}

static void write_named(const char* path, const void* bytes, size_t size) {
  FILE* file = fopen(path, "wb");
  assert_int_equal(fwrite(bytes, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
}

static void write_file(const unsigned char* bytes, size_t size) {
  write_named(PATH, bytes, size);
}

static void check_text(const char* path, const char* expected) {
  char text[64] = {0};
  FILE* file = fopen(path, "rb");
  assert_int_equal(fread(text, 1, sizeof text - 1, file), strlen(expected));
  assert_int_equal(fclose(file), 0);
  assert_string_equal(text, expected);
}

#ifndef _WIN32
static void test_a_full_disk_costs_only_the_checkpoint(void** state) {
  (void)state;
  warnings heard = {0};
  dmd_context context = listening(&heard);
  (void)remove(PATH);
  dmd_basis* basis = stream_basis(&SOURCE, SETTINGS, STEPS);
  dmd_basis_checkpoint(&context, basis, PATH);
  struct rlimit roomy;
  assert_int_equal(getrlimit(RLIMIT_FSIZE, &roomy), 0);
  (void)signal(SIGXFSZ, SIG_IGN);
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){5000, roomy.rlim_max}), 0);
  dmd_status status = DMD_OK;
  for (size_t step = STEPS; step < STEPS + 3 && status == DMD_OK; step++) {
    status = stream_append(&context, &SOURCE, basis, step, step + 1);
    dmd_basis_checkpoint(&context, basis, PATH);
  }
  assert_int_equal(setrlimit(RLIMIT_FSIZE, &roomy), 0);
  assert_ok(&context, status);
  assert_int_equal(heard.count, 1);
  assert_heard(&heard, "could not be written");
  glob_t files;
  assert_int_equal(glob("test.checkpoint*", 0, NULL, &files), 0);
  assert_int_equal(files.gl_pathc, 1);
  globfree(&files);
  dmd_table_destroy(eigenvalues_of(basis, 2));
  dmd_basis_destroy(basis);
  check_restart(PATH, &SOURCE, SETTINGS, STEPS, STEPS);
}
#endif

static void test_files_of_others_are_left_alone(void** state) {
  (void)state;
  warnings heard = {0};
  dmd_context context = listening(&heard);
  dmd_basis* basis = stream_basis(&SOURCE, SETTINGS, STEPS + 1);
  write_named("notes", "mine", 4);
  write_named("notes.new", "mine too", 8);
  assert_refused(&context, dmd_basis_save(&context, basis, "notes"), DMD_BAD_FILE, "not a checkpoint");
  check_text("notes", "mine");
  assert_int_equal(remove("notes"), 0);
  assert_ok(&context, dmd_basis_save(&context, basis, "notes"));
  check_restart("notes", &SOURCE, SETTINGS, STEPS + 1, STEPS + 1);
  check_text("notes.new", "mine too");
  assert_int_equal(remove("notes"), 0);
  assert_int_equal(remove("notes.new"), 0);

  save(&SOURCE, SETTINGS, STEPS);
  dmd_basis_checkpoint(&context, basis, PATH);
  assert_heard(&heard, "from another run");
  check_restart(PATH, &SOURCE, SETTINGS, STEPS, STEPS);
  dmd_basis_destroy(basis);
}

// Restores, and offers the steps from `first` on, at multiples of `time_step`, as a host would.
static dmd_status rerun(dmd_context* context, const stream* source, size_t first, double time_step) {
  dmd_basis* basis = stream_basis(source, SETTINGS, 0);
  dmd_status status = dmd_basis_restore(context, basis, PATH);
  for (size_t step = first; step < 2 * STEPS && status == DMD_OK; step++) {
    float values[520];
    for (size_t i = 0; i < source->points; i++) {
      values[i] = (float)stream_value(source, i, step);
    }
    const dmd_values snapshot = {.data = values, .type = DMD_FLOAT32};
    const double time = time_step * (double)step;
    status = dmd_basis_is_replaying(basis, time) ? dmd_basis_replay(context, basis, &snapshot, time)
                                                 : dmd_basis_append(context, basis, &snapshot, time, 0);
  }
  dmd_model* model = NULL;
  assert_int_equal(dmd_fit_linear(&(dmd_context){0}, basis, &(dmd_linear_settings){0}, &model), status);
  if (status == DMD_OK) {
    assert_int_equal(dmd_basis_step_count(basis), 2 * STEPS);
  }
  dmd_model_destroy(model);
  dmd_basis_destroy(basis);
  return status;
}

static void test_a_restart_is_told_from_another_run_by_its_data(void** state) {
  (void)state;
  dmd_context context = {0};
  save(&SOURCE, SETTINGS, STEPS);
  stream rounded = SOURCE;
  rounded.offset = 1e-5;
  stream drifting = SOURCE; // starts alike
  drifting.drift = 0.05;
  for (size_t first = 0; first < STEPS; first += STEPS - 1) {
    assert_ok(&context, rerun(&context, &rounded, first, 0.1 + 1e-9));
    assert_refused(&context, rerun(&context, &drifting, first, 0.1), DMD_BAD_FILE, "'U' has other values");
  }
  assert_refused(&context, rerun(&context, &SOURCE, 1, 0.137), DMD_BAD_FILE, "a step at time 0.2");
}

static void test_no_result_comes_before_the_run_is_confirmed(void** state) {
  (void)state;
  dmd_context context = {0};
  save(&SOURCE, SETTINGS, STEPS);
  dmd_basis* basis = stream_basis(&SOURCE, SETTINGS, 0);
  assert_ok(&context, dmd_basis_restore(&context, basis, PATH));
  const float values[520] = {0};
  assert_ok(&context, dmd_basis_replay(&context, basis, &(dmd_values){.data = values}, -1));
  dmd_model* model = NULL;
  assert_refused(&context, dmd_fit_linear(&context, basis, &(dmd_linear_settings){0}, &model),
                 DMD_TOO_FEW_STEPS, "compared with the checkpoint");
  dmd_basis_destroy(basis);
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
#ifndef _WIN32
      cmocka_unit_test(test_a_full_disk_costs_only_the_checkpoint),
#endif
      cmocka_unit_test(test_files_of_others_are_left_alone),
      cmocka_unit_test(test_a_restart_is_told_from_another_run_by_its_data),
      cmocka_unit_test(test_no_result_comes_before_the_run_is_confirmed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
