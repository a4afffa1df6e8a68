// The state-space model's filter and smoother against one large Gaussian, and its sampler against quadrature.
#include "bayes/state_space/chart.h"
#include "bayes/state_space/peaks.h"
#include "bayes/state_space/sampler.h"
#include "bayes/state_space/smoother.h"
#include "support.h"
#include "support/triangular.h"

enum { K = 3, P = 2, STEPS = 270, SECOND_RUN = 40 };

static double dynamics[] = {0.7, 0.4, 0.1, -0.5, 0.6, 0.2, 0.3, -0.1, 0.5};
static double generator[] = {-0.2, 1.4, 0.1, -1.5, -0.1, 0.2, 0.3, -0.1, -0.5};
static double process[] = {0.5, 0.1, 0, 0.1, 0.3, -0.1, 0, -0.1, 0.8};
static double measurement[] = {0.6, 0.2, 0.2, 0.9};

static dmd_matrix sandwich(dmd_scope* scope, dmd_matrix map, dmd_matrix middle) {
  return dmd_product(scope, dmd_product(scope, map, 'N', middle, 'N'), 'N', map, 'T');
}

// Returns the transition over a gap, and carries the covariance across it: step by step, or by the midpoint
// rule.
static dmd_matrix cross_gap(dmd_scope* scope, bool continuous, double gap, dmd_matrix* covariance) {
  const size_t count = (size_t)lround(continuous ? 200 * gap : gap);
  dmd_matrix step = dmd_matrix_view(dynamics, K, K);
  dmd_matrix noise = dmd_matrix_view(process, K, K);
  if (continuous) {
    const dmd_matrix half = dmd_identity(scope, K);
    dmd_matrix term = dmd_identity(scope, K);
    for (int n = 1; n < 6; n++) {
      term = dmd_product(scope, term, 'N', dmd_matrix_view(generator, K, K), 'N');
      dmd_scale(term, 1.0 / 400 / n);
      dmd_add(half, 1, term);
    }
    step = dmd_product(scope, half, 'N', half, 'N');
    noise = sandwich(scope, half, noise);
    dmd_scale(noise, 1.0 / 200);
  }
  dmd_matrix transition = dmd_identity(scope, K);
  for (size_t i = 0; i < count; i++) {
    transition = dmd_product(scope, step, 'N', transition, 'N');
    *covariance = sandwich(scope, step, *covariance);
    dmd_add(*covariance, 1, noise);
  }
  return transition;
}

// The prior of all the states, stacked.
static dmd_matrix joint_prior(dmd_scope* scope, const dmd_track* track, dmd_matrix means) {
  const dmd_matrix joint = dmd_zeros(scope, K * STEPS, K * STEPS);
  dmd_matrix covariance = {0};
  for (size_t j = 0; j < STEPS; j++) {
    if (track->gaps[j] == 0) {
      covariance = dmd_identity(scope, K);
      dmd_scale(covariance, 1e6);
      dmd_assign(dmd_block(means, 0, P, j, 1), dmd_columns(track->observed, j, 1));
    } else {
      const dmd_matrix transition = cross_gap(scope, track->continuous, track->gaps[j], &covariance);
      dmd_gemm(1, transition, 'N', dmd_columns(means, j - 1, 1), 'N', 0, dmd_columns(means, j, 1));
      dmd_gemm(1, dmd_block(joint, 0, K * j, K * (j - 1), K), 'N', transition, 'T', 0,
               dmd_block(joint, 0, K * j, K * j, K));
    }
    dmd_assign(dmd_block(joint, K * j, K, K * j, K), covariance);
  }
  dmd_mirror_upper(joint);
  return joint;
}

static dmd_kalman* make_filter(dmd_scope* scope, const dmd_track* track) {
  dmd_kalman* filter = dmd_kalman_create(scope, track);
  for (size_t i = 0; i < K * K; i++) {
    filter->model.dynamics[i] += (track->continuous ? generator : dynamics)[i % K * K + i / K];
    filter->model.noise[i] += process[i];
    filter->measurement[i] += i < P * P ? measurement[i] : 0;
  }
  return filter;
}

static void compare_with_gaussian(dmd_scope* scope, void* arguments) {
  const bool continuous = *(bool*)arguments;
  double gaps[STEPS];
  const dmd_track track = {K, dmd_zeros(scope, P, STEPS), gaps, continuous, dmd_zeros(scope, K, 2)};
  uint64_t noise = 1;
  for (size_t j = 0; j < STEPS; j++) {
    // Long even stretches let the gains settle, and the gaps unsettle them.
    gaps[j] = j == 0 || j == SECOND_RUN ? 0
              : j == 120                ? 11
              : j % 97 == 3             ? 2
              : continuous && j < 30    ? 0.35
                                        : 1;
    DMD_AT(track.observed, 0, j) = noise_normal(&noise);
    DMD_AT(track.observed, 1, j) = noise_normal(&noise);
  }
  const dmd_matrix means = dmd_zeros(scope, K, STEPS);
  const dmd_matrix joint = joint_prior(scope, &track, means);
  const dmd_matrix cross = dmd_zeros(scope, P * STEPS, K * STEPS);
  const dmd_matrix factor = dmd_zeros(scope, P * STEPS, P * STEPS);
  for (size_t j = 0; j < STEPS; j++) {
    dmd_assign(dmd_rows(cross, P * j, P), dmd_rows(joint, K * j, P));
  }
  for (size_t j = 0; j < STEPS; j++) {
    dmd_assign(dmd_columns(factor, P * j, P), dmd_columns(cross, K * j, P));
    dmd_add(dmd_block(factor, P * j, P, P * j, P), 1, dmd_matrix_view(measurement, P, P));
  }
  const dmd_matrix misfit = dmd_copy(scope, track.observed);
  dmd_add(misfit, -1, dmd_rows(means, 0, P));
  const dmd_matrix whitened = dmd_matrix_view(misfit.data, P * STEPS, 1);
  dmd_cholesky_damped(scope, factor);
  dmd_solve_upper(factor, 'T', whitened);
  dmd_solve_upper(factor, 'T', cross);
  double log_determinant = 0;
  for (size_t i = 0; i < factor.rows; i++) {
    log_determinant += 2 * log(DMD_AT(factor, i, i));
  }
  dmd_gemm(1, cross, 'T', whitened, 'N', 1, dmd_matrix_view(means.data, K * STEPS, 1));

  const double tolerance = continuous ? 2e-5 : 1e-7;
  dmd_kalman* filter = make_filter(scope, &track);
  dmd_kalman_restart(filter);
  dmd_kalman_advance(filter, STEPS, NULL);
  assert_near(filter->position.squares[DMD_LANES - 1] / pow(dmd_norm(whitened), 2), 1, tolerance);
  assert_near(filter->position.log_determinant[0] / log_determinant, 1, tolerance);
  const dmd_matrix unused = dmd_zeros(scope, K, STEPS);
  const dmd_state_estimates estimates = {unused,
                                         unused,
                                         dmd_zeros(scope, K, STEPS),
                                         dmd_identity(scope, K),
                                         dmd_zeros(scope, K, STEPS),
                                         dmd_zeros(scope, K, K)};
  dmd_smooth(scope, filter, &estimates);
  for (size_t i = 0; i < K * STEPS; i++) {
    assert_near(estimates.smoothed.data[i], means.data[i], tolerance);
    // The flat start costs the variances of a run's first step twelve digits.
    assert_near(estimates.variances.data[i], DMD_AT(joint, i, i) - pow(dmd_norm(dmd_columns(cross, i, 1)), 2),
                gaps[i / K] == 0 ? 1e-3 : 10 * tolerance);
  }
}

static void filter_matches_a_gaussian_with_lost_steps(void** state) {
  (void)state;
  run_in_scope(compare_with_gaussian, &(bool){false});
}

static void filter_matches_a_gaussian_with_uneven_steps(void** state) {
  (void)state;
  run_in_scope(compare_with_gaussian, &(bool){true});
}

// One real mode with about as much noise in its measurement as in its dynamics.
static dmd_mode_block* noisy_decay(dmd_scope* scope) {
  enum { LENGTH = 80 };
  dmd_mode_block* block = DMD_NEW(scope, dmd_mode_block, 1);
  double* gaps = DMD_NEW(scope, double, LENGTH);
  *block = (dmd_mode_block){.track = {1, dmd_zeros(scope, 1, LENGTH), gaps, false, dmd_zeros(scope, 1, 1)},
                            .deviation = 2,
                            .sizes = {1},
                            .energy = dmd_identity(scope, 1),
                            .freedom = LENGTH - 1,
                            .determinant_share = 1};
  uint64_t noise = 1;
  double value = 6;
  for (size_t j = 0; j < LENGTH; j++) {
    gaps[j] = j > 0;
    block->track.observed.data[j] = value + noise_normal(&noise);
    value = 0.85 * value + noise_normal(&noise);
  }
  dmd_block_list_splits(block, dmd_matrix_view(&(double){0.8}, 1, 1));
  dmd_find_peaks(scope, block, true);
  return block;
}

// Of the eigenvalue's powers 0, 1 and 2, over the eigenvalue and the split.
static void integrate(dmd_scope* scope, const dmd_mode_block* block, double moments[3]) {
  const dmd_parameter_layout layout = dmd_block_layout(block);
  dmd_kalman* filter = dmd_kalman_create(scope, &block->track);
  for (size_t i = 0; i < block->peak_count; i++) {
    dmd_peak at = {.log_ratio = block->peaks[i].log_ratio};
    for (int split = -8; split <= 8; split++) {
      for (int step = 0; step < 240; step++) {
        at.parameters[layout.ratio] = 0.5 * split;
        at.dynamics[0] = 0.005 * step;
        at.parameters[layout.dynamics] = (at.dynamics[0] - 0.8) / block->deviation;
        for (size_t lane = 0; lane < DMD_LANES; lane++) {
          dmd_block_load(block, &at, filter, lane);
        }
        dmd_kalman_restart(filter);
        dmd_kalman_advance(filter, block->track.observed.columns, NULL);
        const double density = exp(block->peaks[i].log_prior + block->peaks[block->best].cost -
                                   dmd_block_cost(block, at.parameters, filter, 0));
        for (int power = 0; power < 3; power++) {
          moments[power] += density * pow(at.dynamics[0], power);
        }
      }
    }
  }
}

static void compare_with_quadrature(dmd_scope* scope, void* arguments) {
  const bool misplaced = *(bool*)arguments;
  dmd_mode_block* block = noisy_decay(scope);
  double moments[3] = {0};
  integrate(scope, block, moments);
  const double mean = moments[1] / moments[0];
  const double deviation = sqrt(moments[2] / moments[0] - mean * mean);
  for (size_t i = 0; i < block->peak_count && misplaced; i++) {
    double step[DMD_MAX_PARAMETERS] = {0};
    step[dmd_block_layout(block).dynamics] = 4 * deviation / block->deviation;
    dmd_chart_move(&(dmd_chart){.block = block, .center = block->peaks[i]}, step, 1, &block->peaks[i]);
  }
  enum { DRAWS = 2000 };
  const double complex reference = mean;
  dmd_block_draws draws = {.references = &reference,
                           .eigenvalues = dmd_czeros(scope, DRAWS, 1),
                           .noise = dmd_zeros(scope, DRAWS, 2)};
  dmd_random random = dmd_random_stream(0, 0, 0);
  dmd_sample_block(scope, block, NULL, &random, &draws);
  assert_true(draws.chained == misplaced);
  assert_true(draws.ess[0] >= 400);
  double sum = 0;
  double squares = 0;
  for (size_t i = 0; i < DRAWS; i++) {
    sum += (creal(draws.eigenvalues.data[i]) - mean) / deviation;
    squares += pow((creal(draws.eigenvalues.data[i]) - mean) / deviation, 2);
  }
  assert_near(sum / DRAWS, 0, 4 / sqrt(draws.ess[0]));
  assert_near(squares / DRAWS, 1, 4 * sqrt(3 / draws.ess[0]));
}

static void weighted_draws_match_quadrature(void** state) {
  (void)state;
  run_in_scope(compare_with_quadrature, &(bool){false});
}

static void chains_take_over_from_a_misplaced_proposal(void** state) {
  (void)state;
  run_in_scope(compare_with_quadrature, &(bool){true});
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(filter_matches_a_gaussian_with_lost_steps),
      cmocka_unit_test(filter_matches_a_gaussian_with_uneven_steps),
      cmocka_unit_test(weighted_draws_match_quadrature),
      cmocka_unit_test(chains_take_over_from_a_misplaced_proposal),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
