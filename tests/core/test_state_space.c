// What the state-space model owes its host: the same draws on any threads, and a way out.
#include "support.h"

enum { POINTS = 64, STEPS = 100 };

static dmd_basis* three_noisy_waves(void) {
  double values[POINTS * STEPS];
  uint64_t noise = 1;
  for (size_t j = 0; j < STEPS; j++) {
    for (size_t i = 0; i < POINTS; i++) {
      const double x = 2 * M_PI * (double)i / POINTS;
      const double t = 0.1 * (double)j;
      values[i + j * POINTS] = wave(1, 1.3, -0.2, x, t) + wave(2, 2.1, 0, x, t) + wave(3, 3.7, 0, x, t) +
                               0.2 * noise_normal(&noise);
    }
  }
  return basis_of_values(values, POINTS, STEPS, NULL);
}

static dmd_table* draws_of(dmd_basis* basis, int threads, int count) {
  dmd_context context = {.threads = threads};
  dmd_model* model = NULL;
  dmd_table* draws = NULL;
  assert_ok(&context,
            dmd_fit_bayesian(&context, basis, &(dmd_bayesian_settings){.draws = count, .seed = 7}, &model));
  assert_ok(&context, dmd_model_tabulate(&context, model, DMD_TABLE_DRAWS, &(dmd_view){0}, &draws));
  dmd_model_destroy(model);
  return draws;
}

static void threads_do_not_change_the_draws(void** state) {
  dmd_table* one = draws_of(*state, 1, 0);
  dmd_table* three = draws_of(*state, 3, 0);
  assert_int_equal(one->row_count, three->row_count);
  assert_memory_equal(one->values, three->values, one->row_count * one->column_count * sizeof(double));
  dmd_table_destroy(one);
  dmd_table_destroy(three);
}

static void draws_are_as_many_as_asked(void** state) {
  dmd_table* draws = draws_of(*state, 1, 37);
  assert_int_equal(draws->row_count, 3 * 37);
  dmd_table_destroy(draws);
}

static bool stop_past(void* limit, double fraction) {
  return fraction <= *(double*)limit;
}

static void the_fit_and_the_sampler_can_be_aborted(void** state) {
  double limits[] = {0.01, 0.6};
  for (size_t i = 0; i < 2; i++) {
    dmd_context context = {.threads = 1, .user = &limits[i], .progress = stop_past};
    dmd_model* model = NULL;
    assert_refused(&context, dmd_fit_bayesian(&context, *state, &(dmd_bayesian_settings){0}, &model),
                   DMD_ABORTED, "");
  }
}

static void too_high_a_rank_is_refused(void** state) {
  dmd_context context = {0};
  dmd_model* model = NULL;
  assert_refused(&context,
                 dmd_fit_bayesian(&context, *state, &(dmd_bayesian_settings){.common.rank = 101}, &model),
                 DMD_BAD_SETTING, "Rank is 101");
}

static int make_basis(void** state) {
  *state = three_noisy_waves();
  return 0;
}

static int destroy_basis(void** state) {
  dmd_basis_destroy(*state);
  return 0;
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(threads_do_not_change_the_draws),
      cmocka_unit_test(draws_are_as_many_as_asked),
      cmocka_unit_test(the_fit_and_the_sampler_can_be_aborted),
      cmocka_unit_test(too_high_a_rank_is_refused),
  };
  return cmocka_run_group_tests(tests, make_basis, destroy_basis);
}
