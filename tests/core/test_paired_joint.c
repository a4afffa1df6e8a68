// Geweke's (2004) test of the paired sampler. Drawing data from the parameters and sweeping, in turn, leaves
// the joint distribution unchanged only if every conditional is right. Here each replicate starts from the
// prior, so replicates are independent, and a statistic must not drift from its start to its end.
#include "bayes/paired/chain.h"
#include "support.h"
#include "support/decompose.h"

#include <string.h>

enum { MODES = 3, REPLICATES = 1500, ROUNDS = 4, STATISTICS = 14 };

typedef struct model {
  dmd_mode_prior prior;
  size_t values, delays, pairs, modes;
  double shape, rate, noise_rate, sparsity;
} model;

typedef struct parameters {
  dmd_cmatrix modes, latents; // W^H and Phi, in full
  double complex eigenvalues[MODES];
  double noise_variance;
} parameters;

static double complex complex_noise(uint64_t* noise) {
  const double radius = sqrt(-log(noise_uniform(noise)));
  return radius * cexp(2 * M_PI * I * noise_uniform(noise));
}

// For a whole shape.
static double inverse_gamma(uint64_t* noise, double shape, double rate) {
  double sum = 0;
  for (int i = 0; i < (int)shape; i++) {
    sum -= log(noise_uniform(noise));
  }
  return rate / sum;
}

static parameters draw_from_prior(dmd_scope* scope, const model* of, uint64_t* noise) {
  parameters drawn = {.modes = dmd_czeros(scope, of->modes, of->values * of->delays),
                      .latents = dmd_czeros(scope, of->modes, of->pairs),
                      .noise_variance = inverse_gamma(noise, of->shape, of->noise_rate)};
  for (size_t i = 0; i < of->modes; i++) {
    drawn.eigenvalues[i] = complex_noise(noise);
    double variance = 0;
    for (size_t d = 0; d < drawn.modes.columns; d++) {
      if (of->prior == DMD_PRIOR_SPARSE) {
        variance = drawn.noise_variance * -2 * log(noise_uniform(noise)) / of->sparsity;
      } else if (of->prior == DMD_PRIOR_PER_POINT || d == 0) {
        variance = inverse_gamma(noise, of->shape, of->rate);
      }
      DMD_AT(drawn.modes, i, d) = sqrt(variance) * complex_noise(noise);
    }
    for (size_t j = 0; j < of->pairs; j++) {
      DMD_AT(drawn.latents, i, j) = complex_noise(noise);
    }
  }
  return drawn;
}

// Y0 above Y1, without noise.
static dmd_cmatrix signal_of(dmd_scope* scope, const parameters* of) {
  const size_t n = of->modes.columns;
  const dmd_cmatrix signal = dmd_czeros(scope, 2 * n, of->latents.columns);
  const dmd_cmatrix later = dmd_ccopy(scope, of->latents);
  for (size_t entry = 0; entry < later.rows * later.columns; entry++) {
    later.data[entry] *= of->eigenvalues[entry % later.rows];
  }
  dmd_cgemm(1, of->modes, 'H', of->latents, 'N', 0, dmd_crows(signal, 0, n));
  dmd_cgemm(1, of->modes, 'H', later, 'N', 0, dmd_crows(signal, n, n));
  return signal;
}

static dmd_cmatrix draw_data(dmd_scope* scope, const parameters* from, uint64_t* noise) {
  const dmd_cmatrix data = signal_of(scope, from);
  for (size_t entry = 0; entry < data.rows * data.columns; entry++) {
    data.data[entry] += sqrt(from->noise_variance) * complex_noise(noise);
  }
  return data;
}

// A real orthogonal matrix whose first `*count` columns span the real and imaginary parts of every run of
// `length` entries.
static dmd_matrix frame_of(dmd_scope* scope, const double complex* entries, size_t total, size_t length,
                           size_t* count) {
  const dmd_matrix parts = dmd_zeros(scope, length, 2 * total / length);
  for (size_t entry = 0; entry < total; entry++) {
    parts.data[entry] = creal(entries[entry]);
    parts.data[total + entry] = cimag(entries[entry]);
  }
  *count = dmd_min(parts.rows, parts.columns);
  return *count == length ? dmd_identity(scope, length)
                          : dmd_symmetric_decomposition(scope, dmd_gram(scope, parts, 'N')).vectors;
}

// Coordinates in the frame, with those past `inside` folded into the chain's few columns.
static void compress(dmd_scope* scope, dmd_cmatrix full, dmd_cmatrix frame, size_t inside, dmd_cmatrix to) {
  const dmd_cmatrix turned = dmd_cproduct(scope, full, 'N', frame, 'N');
  const dmd_cmatrix outside = dmd_ccolumns(turned, inside, turned.columns - inside);
  dmd_cassign(to, dmd_ccolumns(turned, 0, to.columns));
  if (to.columns < turned.columns) {
    const dmd_cmatrix gram = dmd_cgram(scope, outside);
    const dmd_cmatrix factor = dmd_ccolumns(to, inside, to.rows);
    for (size_t j = 0; j < to.rows; j++) {
      for (size_t i = 0; i < to.rows; i++) {
        double complex rest = DMD_AT(gram, i, j);
        for (size_t l = 0; l < j; l++) {
          rest -= DMD_AT(factor, i, l) * conj(DMD_AT(factor, j, l));
        }
        DMD_AT(factor, i, j) = i < j ? 0 : i == j ? sqrt(creal(rest)) : rest / DMD_AT(factor, j, j);
      }
    }
  }
}

// One sweep, on data and parameters that are compressed as a fit compresses them.
static void sweep(dmd_scope* scope, const model* of, dmd_cmatrix data, parameters* state, dmd_random* random,
                  size_t sweep_count) {
  const size_t n = of->values * of->delays;
  size_t r = 0;
  size_t q = 0;
  const dmd_matrix space = frame_of(scope, data.data, 2 * n * of->pairs, of->values, &r);
  const dmd_cmatrix flipped =
      dmd_cproduct(scope, data, 'T', dmd_complex(scope, dmd_identity(scope, 2 * n)), 'N');
  const dmd_cmatrix time =
      dmd_complex(scope, frame_of(scope, flipped.data, 2 * n * of->pairs, of->pairs, &q));
  const size_t rows = r * of->delays;
  const dmd_matrix frame = dmd_zeros(scope, n, n);
  for (size_t delay = 0; delay < of->delays; delay++) {
    const dmd_matrix block = dmd_rows(frame, delay * of->values, of->values);
    dmd_assign(dmd_columns(block, delay * r, r), dmd_columns(space, 0, r));
    dmd_assign(dmd_columns(block, rows + delay * (of->values - r), of->values - r),
               dmd_columns(space, r, of->values - r));
  }
  const dmd_cmatrix whole = dmd_complex(scope, frame);

  double sparsities[MODES] = {of->sparsity, of->sparsity, of->sparsity};
  dmd_paired_problem problem = {.value_count = n,
                                .pair_count = of->pairs,
                                .mode_count = of->modes,
                                .data = dmd_zeros(scope, 2 * rows, q),
                                .imaginary = dmd_zeros(scope, 2 * rows, q),
                                .prior = of->prior,
                                .shape = of->shape,
                                .rate = of->rate,
                                .noise_rate = of->noise_rate,
                                .sparsities = sparsities,
                                .delays = of->delays,
                                .move_passes = 1};
  if (of->prior != DMD_PRIOR_PER_MODE) {
    problem.directions = dmd_transpose(scope, dmd_columns(space, 0, r));
  }
  for (size_t half = 0; half < 2; half++) {
    const dmd_cmatrix turned = dmd_cproduct(
        scope, dmd_cproduct(scope, whole, 'T', dmd_crows(data, half * n, n), 'N'), 'N', time, 'N');
    for (size_t j = 0; j < q; j++) {
      for (size_t i = 0; i < rows; i++) {
        DMD_AT(problem.data, half * rows + i, j) = creal(DMD_AT(turned, i, j));
        DMD_AT(problem.imaginary, half * rows + i, j) = cimag(DMD_AT(turned, i, j));
        problem.trailing_energy += j < of->modes ? 0 : dmd_squared_magnitude(DMD_AT(turned, i, j));
      }
    }
  }

  dmd_chain chain = dmd_chain_create(scope, &problem, *random);
  compress(scope, state->modes, whole, rows, chain.modes);
  compress(scope, state->latents, time, q, chain.latents);
  dmd_cassign(chain.points, dmd_ccolumns(state->modes, 0, chain.points.columns));
  memcpy(chain.eigenvalues, state->eigenvalues, of->modes * sizeof(double complex));
  chain.noise_variance = state->noise_variance;
  chain.sweep_count = sweep_count;
  dmd_chain_sweep(scope, &problem, &chain);
  // Where the chain keeps only inner products, the model and the statistics depend on nothing else.
  dmd_cgemm(1, chain.modes, 'N', dmd_ccolumns(whole, 0, chain.modes.columns), 'T', 0, state->modes);
  dmd_cgemm(1, chain.latents, 'N', dmd_ccolumns(time, 0, chain.latents.columns), 'T', 0, state->latents);
  dmd_cassign(state->modes, chain.points);
  memcpy(state->eigenvalues, chain.eigenvalues, of->modes * sizeof(double complex));
  state->noise_variance = chain.noise_variance;
  *random = chain.random;
}

static void add_statistics(dmd_scope* scope, const model* of, const parameters* state, dmd_cmatrix data,
                           double sign, double* sums) {
  const dmd_cmatrix g = dmd_cgram(scope, state->modes);
  const dmd_cmatrix f = dmd_cgram(scope, state->latents);
  const dmd_cmatrix residual = signal_of(scope, state);
  dmd_add(dmd_interleaved(residual), -1, dmd_interleaved(data));
  const size_t n = state->modes.columns;
  const double deviation = sqrt(state->noise_variance);
  for (size_t i = 0; i < of->modes; i++) {
    const size_t j = (i + 1) % of->modes;
    const double complex mode_overlap = DMD_AT(g, i, j) / csqrt(DMD_AT(g, i, i) * DMD_AT(g, j, j));
    const double complex latent_overlap = DMD_AT(f, i, j) / csqrt(DMD_AT(f, i, i) * DMD_AT(f, j, j));
    double log_sizes = 0;
    for (size_t d = 0; d < n && of->prior != DMD_PRIOR_PER_MODE; d++) {
      log_sizes += log(cabs(DMD_AT(state->modes, i, d)));
    }
    const double values[STATISTICS] = {log(deviation),
                                       pow(log(deviation), 2),
                                       log(cabs(DMD_AT(g, i, i))),
                                       pow(log(cabs(DMD_AT(g, i, i))), 2),
                                       log_sizes,
                                       creal(DMD_AT(f, i, i)),
                                       cabs(state->eigenvalues[i]),
                                       cabs(state->eigenvalues[i] - state->eigenvalues[j]),
                                       cabs(mode_overlap),
                                       cabs(latent_overlap),
                                       creal(mode_overlap * conj(latent_overlap)),
                                       dmd_cnorm(dmd_crows(residual, 0, n)) / deviation,
                                       dmd_cnorm(dmd_crows(residual, n, n)) / deviation,
                                       log(cabs(DMD_AT(g, i, i)) / state->noise_variance)};
    for (size_t s = 0; s < STATISTICS; s++) {
      sums[s] += sign * values[s];
    }
  }
}

typedef struct trial {
  model truth, assumed;
  double largest_score; // the drift of a statistic, over its standard error
} trial;

static void run_trial(dmd_scope* scope, void* arguments) {
  trial* self = arguments;
  uint64_t noise = 0;
  dmd_random random = dmd_random_stream(0, 0, 0);
  double drifts[STATISTICS] = {0};
  double squares[STATISTICS] = {0};
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t replicate = 0; replicate < REPLICATES; replicate++) {
    parameters state = draw_from_prior(scope, &self->truth, &noise);
    double changes[STATISTICS] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
      const dmd_cmatrix data = draw_data(scope, &state, &noise);
      add_statistics(scope, &self->truth, &state, data, -1, changes);
      sweep(scope, &self->assumed, data, &state, &random, round);
      add_statistics(scope, &self->truth, &state, data, 1, changes);
    }
    for (size_t s = 0; s < STATISTICS; s++) {
      drifts[s] += changes[s];
      squares[s] += changes[s] * changes[s];
    }
    dmd_scratch_rewind(scope, mark);
  }
  for (size_t s = 0; s < STATISTICS; s++) {
    assert_true(isfinite(drifts[s]));
    self->largest_score = fmax(self->largest_score, fabs(drifts[s]) / sqrt(squares[s]));
  }
}

static double largest_score(model truth, model assumed) {
  trial self = {truth, assumed, 0};
  run_in_scope(run_trial, &self);
  print_message("largest score %.2f\n", self.largest_score);
  return self.largest_score;
}

// A right sampler passes a score of 4 in one of 1,000 trials.
static void check_prior(dmd_mode_prior prior) {
  const model many_values = {prior, 12, 1, 2, 3, 3, 2, 3, 2};
  const model many_pairs = {prior, 2, 1, 12, 3, 3, 2, 0.5, 0.5};
  const model delayed = {prior, 3, 2, 2, 2, 2, 0.5, 4, 6};
  assert_near(largest_score(many_values, many_values), 0, 4);
  assert_near(largest_score(many_pairs, many_pairs), 0, 4);
  assert_near(largest_score(delayed, delayed), 0, 4);
  model other = many_pairs;
  other.rate *= 1.5;
  other.sparsity *= 1.5;
  assert_true(largest_score(many_pairs, other) > 4);
}

static void per_mode_keeps_the_joint_distribution(void** state) {
  (void)state;
  check_prior(DMD_PRIOR_PER_MODE);
}

static void per_point_keeps_the_joint_distribution(void** state) {
  (void)state;
  check_prior(DMD_PRIOR_PER_POINT);
}

static void sparse_keeps_the_joint_distribution(void** state) {
  (void)state;
  check_prior(DMD_PRIOR_SPARSE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(per_mode_keeps_the_joint_distribution),
      cmocka_unit_test(per_point_keeps_the_joint_distribution),
      cmocka_unit_test(sparse_keeps_the_joint_distribution),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
