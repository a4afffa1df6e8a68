#include "basis/timeline.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 240 };

typedef struct expectation {
  double times[COUNT];
  size_t pairs; // 0 = off the grid
  double step, tolerance;
} expectation;

static void check(dmd_scope* scope, void* arguments) {
  const expectation* expected = arguments;
  dmd_stamp stamps[COUNT];
  for (size_t j = 0; j < COUNT; j++) {
    stamps[j] = (dmd_stamp){.time = expected->times[j], .ordinal = j};
  }
  const dmd_timeline timeline = dmd_timeline_of(scope, &scope->scratch, stamps, COUNT, 0);
  assert_int_equal(timeline.pair_count, expected->pairs);
  assert_int_equal(timeline.on_grid, expected->pairs > 0);
  assert_int_equal(timeline.even, expected->pairs == COUNT - 1);
  assert_near(timeline.time_step / expected->step, 1, expected->tolerance);
}

static double printed(const char* format, double value) {
  char text[64];
  (void)snprintf(text, sizeof text, format, value);
  return strtod(text, NULL);
}

static void test_rounded_stamps_are_even(void** state) {
  (void)state;
  const struct {
    const char* format;
    double start, step;
    bool single;
  } cases[] = {
      {"%.17g", 1000.3, 0.1, false}, {"%.17g", 1000.3, 0.1, true},  {"%g", 0, 1.0 / 30, false},
      {"%g", 990, 0.0625, false},    {"%g", 1000, 0.0125, false},   {"%.3f", 0, 1.0 / 30, false},
      {"%.9g", 150, 0.01, true},     {"%.17g", 1.7e9, 0.01, false}, {"%e", 1e-9, 3.3333333e-12, false},
      {"%.12g", 150, 0.01, true},    {"%.6f", 150, 0.01, true}};
  for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
    expectation even = {.pairs = COUNT - 1, .step = cases[k].step, .tolerance = 1e-4};
    for (size_t j = 0; j < COUNT; j++) {
      const double time = cases[k].start + cases[k].step * (double)j;
      even.times[j] = printed(cases[k].format, cases[k].single ? (float)time : time);
    }
    run_in_scope(check, &even);
  }
}

static void test_steps_summed_in_single_precision_are_even(void** state) {
  (void)state;
  expectation even = {.pairs = COUNT - 1, .step = 0.01, .tolerance = 1e-3};
  float time = 63;
  for (size_t j = 0; j < COUNT; j++) {
    even.times[j] = time += 0.01F;
  }
  run_in_scope(check, &even);
}

static void test_lost_steps_keep_the_grid(void** state) {
  (void)state;
  const double starts[] = {0, 1000};
  for (size_t k = 0; k < 4; k++) {
    const size_t every = k < 2 ? 200 : 50;
    expectation lost = {.pairs = COUNT - 1 - COUNT / every, .step = 0.01, .tolerance = 1e-9};
    for (size_t j = 0, step = 0; j < COUNT; j++, step++) {
      step += j > 0 && j % every == 0 ? 1 + j % 3 : 0;
      lost.times[j] = printed("%g", starts[k % 2] + 0.01 * (double)step);
    }
    run_in_scope(check, &lost);
  }
}

static void test_months_and_jitter_are_uneven(void** state) {
  (void)state;
  const double lengths[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  expectation months = {.step = 30.42, .tolerance = 1e-3};
  expectation jitter = {.step = 0.1, .tolerance = 1e-3};
  uint64_t noise = 1;
  for (size_t j = 1; j < COUNT; j++) {
    months.times[j] = months.times[j - 1] + lengths[(j - 1) % 12];
    jitter.times[j] = 0.1 * (double)j + 1e-4 * noise_normal(&noise);
  }
  run_in_scope(check, &months);
  run_in_scope(check, &jitter);
}

static void check_retimed(dmd_scope* scope, void* arguments) {
  (void)arguments;
  const double iterations[] = {100, 200, 300, 500, 600, 700, 800, 1100, 1200};
  const double uneven[] = {0, 1.3, 2, 3.9, 4.1, 5, 6.6, 7, 8.2};
  dmd_stamp stamps[2][9];
  for (size_t j = 0; j < 9; j++) {
    stamps[0][j] = (dmd_stamp){.time = iterations[j], .ordinal = j};
    stamps[1][j] = (dmd_stamp){.time = uneven[j], .ordinal = j};
  }
  const dmd_timeline lost = dmd_timeline_of(scope, &scope->scratch, stamps[0], 9, 0.5);
  assert_int_equal(lost.pair_count, 6);
  assert_near(lost.times[8] - lost.times[0], 5.5, 1e-12);
  assert_true(dmd_timeline_of(scope, &scope->scratch, stamps[1], 9, 0.5).even);
}

static void test_lost_steps_stay_lost_under_a_set_time_step(void** state) {
  (void)state;
  run_in_scope(check_retimed, NULL);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_rounded_stamps_are_even),
      cmocka_unit_test(test_steps_summed_in_single_precision_are_even),
      cmocka_unit_test(test_lost_steps_keep_the_grid),
      cmocka_unit_test(test_lost_steps_stay_lost_under_a_set_time_step),
      cmocka_unit_test(test_months_and_jitter_are_uneven),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
