// Random data under random settings, absurd ones included. Each must end in a result or in a message.
// Arguments: the first seed and the number of seeds, for a longer run.
#include "workflow.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>

static uint64_t first_seed = 0;
static uint64_t seed_count = 600;
static uint64_t random_state;

static size_t below(size_t count) {
  return (size_t)(noise_uniform(&random_state) * (double)count);
}

#define ONE_OF(type, ...) ((type[]){__VA_ARGS__}[below(sizeof((type[]){__VA_ARGS__}) / sizeof(type))])

// Mostly the default, so that most cases get past the checks.
static int integer(int usual) {
  return below(25) == 0 ? ONE_OF(int, -1, INT_MIN, INT_MAX, 1999, 100000000)
                        : (int)(below(2) * below((size_t)usual + 1));
}

static double real(double usual) {
  return below(25) == 0 ? ONE_OF(double, -1, NAN, INFINITY, -INFINITY, DBL_MAX, DBL_MIN, 1e-30, 1e30)
                        : (double)(below(3) == 0) * usual * noise_uniform(&random_state);
}

static dmd_basis* random_basis(dmd_context* context, const stream* source, bool logarithmic) {
  const dmd_basis_settings settings = {.memory_limit = ONE_OF(size_t, 0, 0, 0, 1, 60000),
                                       .directions = below(3) == 0 ? (size_t)integer(12) : 0,
                                       .expected_rank = (size_t)integer(8),
                                       .window_steps = below(4) == 0 ? (size_t)integer(30) : 0,
                                       .logarithmic = logarithmic};
  dmd_basis* basis = NULL;
  dmd_status status = stream_create(context, source, settings, &basis);
  const size_t steps = ONE_OF(size_t, 0, 2, 3, 4, 5, 9, 17, 30, 30, 60);
  const size_t run_length = ONE_OF(size_t, 1, 2, 3, 10, 100, 100, 100, 100);
  const double jitter = ONE_OF(double, 0, 0, 0, 0, 0.09);
  const double unit = ONE_OF(double, 1, 1, 1, 1e-140, 1e140, 1e-25, 1e15);
  const double growth = ONE_OF(double, 1, 1, 1, 0.01, -0.9, 30);
  double* values = calloc(source->points, sizeof(double));
  for (size_t step = 0; step < steps && status == DMD_OK; step++) {
    for (size_t i = 0; i < source->points; i++) {
      values[i] = unit * pow(growth, (double)step) * stream_value(source, i, step);
    }
    const double time = 0.1 * (double)step + jitter * noise_uniform(&random_state);
    if (below(40) > 0) {
      status = dmd_basis_append(context, basis, &(dmd_values){.data = values, .type = DMD_FLOAT64}, time,
                                step / run_length);
    }
  }
  free(values);
  return basis;
}

static workflow random_workflow(void) {
  static int modes[1];
  modes[0] = integer(3);
  const dmd_settings common = {integer(12),   integer(6),    real(2),
                               below(4) == 0, below(4) == 0, .stable = below(4) == 0};
  return (workflow){.family = (fit_family)below(3),
                    .linear = {common, (dmd_method)integer(4), .sparsity = real(1)},
                    .bayesian = {.common = common,
                                 .model = (dmd_bayesian_model)integer(2),
                                 .draws = 32 + integer(20) / 2,
                                 .seed = below(9),
                                 .prior = (dmd_mode_prior)integer(2),
                                 .chains = integer(3),
                                 .burn_in = 1 + integer(5) / 2,
                                 .prior_shape = real(2),
                                 .prior_rate = real(2)},
                    .kernel = {common, (dmd_kernel)integer(3), (dmd_kernel_algorithm)integer(1), integer(5),
                               real(3), .cut = real(0.1)},
                    .view = {real(1), real(2), real(2), .continuous_plane = below(2) == 0},
                    .reconstruction = {modes,
                                       below(8) == 0,
                                       {0, real(9)},
                                       (dmd_coefficients)integer(2),
                                       integer(1),
                                       .forecast_steps = integer(50)}};
}

static void test_no_settings_crash(void** state) {
  (void)state;
  size_t results = 0;
  for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
    random_state = seed;
    if (first_seed > 0) {
      print_error("seed %llu\n", (unsigned long long)seed);
    }
    const stream source = {.points = ONE_OF(size_t, 1, 2, 5, 40, 40, 520),
                           .pairs = below(4),
                           .ratio = ONE_OF(double, 1, 1e-4),
                           .offset = ONE_OF(double, 0, 4, 1e6),
                           .noise = ONE_OF(double, 0, 1e-9, 0.01, 3),
                           .gaps = ONE_OF(double, 0, 0, 0, 0.02, 0.8),
                           .type = below(3) == 0 ? DMD_FLOAT32 : DMD_FLOAT64};
    const workflow plan = random_workflow();
    dmd_context context = {.threads = 1 + (int)below(2)};
    dmd_basis* basis = random_basis(
        &context, &source, plan.family == FIT_KERNEL && plan.kernel.kernel == DMD_KERNEL_LOGARITHMIC);
    const dmd_status status =
        basis != NULL ? run_workflow(&context, basis, source.points, &plan) : DMD_BAD_SETTING;
    assert_true(status == DMD_OK || context.message[0] != '\0');
    if (status == DMD_NUMERICAL_FAILURE && first_seed > 0) {
      print_error("family %d: %s\n", plan.family, context.message);
    }
    results += status == DMD_OK;
    dmd_basis_destroy(basis);
  }
  assert_true(results > seed_count / 20);
}

int main(int argument_count, char** arguments) {
  if (argument_count == 3) {
    first_seed = strtoull(arguments[1], NULL, 10);
    seed_count = strtoull(arguments[2], NULL, 10);
  }
  const struct CMUnitTest tests[] = {cmocka_unit_test(test_no_settings_crash)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
