#include "bayes/state_space/report.h"

#include "bayes/diagnostics.h"
#include "bayes/state_space/sampler.h"
#include "model/posterior.h"
#include "support/threads.h"

#include <float.h>
#include <math.h>

static const char* const noise_names[DMD_NOISE_COLUMNS] = {"ProcessVariance", "MeasurementVariance",
                                                           "ProcessShare"};

dmd_posterior dmd_empty_posterior(dmd_scope* scope, size_t count, size_t draws, size_t steps) {
  return (dmd_posterior){.chain_count = 1,
                         .eigenvalues = dmd_czeros(scope, draws, count),
                         .ess = DMD_NEW(scope, double, count),
                         .noise = dmd_zeros(scope, draws, DMD_NOISE_COLUMNS),
                         .noise_names = noise_names,
                         .mode_deviations = DMD_NEW(scope, double, count),
                         .coefficient_variances = dmd_zeros(scope, count, steps),
                         .process_variances = DMD_NEW(scope, double, count)};
}

void dmd_summarize_noise(dmd_scope* scope, dmd_fit* fit) {
  const dmd_cmatrix noise = dmd_complex(scope, fit->posterior.noise);
  for (size_t i = 0; i < DMD_MAX_FACTS; i++) {
    fit->facts[i] = (dmd_fact){0};
  }
  for (size_t i = 0; i < DMD_NOISE_COLUMNS; i++) {
    const dmd_cloud cloud = {&DMD_AT(noise, 0, i), noise.rows};
    fit->facts[i] = (dmd_fact){noise_names[i], creal(dmd_cloud_interval(scope, cloud, 0).low)};
  }
}

typedef struct sampling {
  const dmd_system* system;
  dmd_block_draws* draws;
  uint64_t seed;
} sampling;

static void sample_block(dmd_scope* scope, size_t index, void* arguments) {
  const sampling* self = arguments;
  dmd_random random = dmd_random_stream(self->seed, index, 0);
  dmd_sample_block(scope, &self->system->blocks[index], &self->system->sources, &random, &self->draws[index]);
}

static void add_mode(const dmd_expansion* expansion, size_t state, bool continuous,
                     const double complex* draws, double ess, dmd_fit* fit) {
  const size_t index = fit->count++;
  const dmd_posterior* posterior = &fit->posterior;
  const double complex value = expansion->values[state];
  const bool paired = fit->paired[index] = cimag(value) > 0;
  fit->eigenvalues[index] = continuous ? cexp(value) : value;
  if (continuous) {
    fit->logarithms[index] = value;
  }
  for (size_t row = 0; row < posterior->eigenvalues.rows; row++) {
    DMD_AT(posterior->eigenvalues, row, index) = continuous ? cexp(draws[row]) : draws[row];
  }
  posterior->ess[index] = ess;
  for (size_t part = 0; part <= paired; part++) {
    const double complex unit = part == 0 ? 1 : I;
    for (size_t row = 0; row < fit->modes.rows; row++) {
      DMD_AT(fit->modes, row, index) += conj(unit) * DMD_AT(expansion->shapes, state + part, row);
    }
    for (size_t j = 0; j < fit->coefficients.columns; j++) {
      DMD_AT(fit->coefficients, index, j) += unit * DMD_AT(expansion->states, state + part, j);
      DMD_AT(posterior->coefficient_variances, index, j) += DMD_AT(expansion->variances, state + part, j);
    }
    posterior->process_variances[index] += expansion->process_variances[state + part];
    posterior->mode_deviations[index] =
        hypot(posterior->mode_deviations[index], sqrt(expansion->shape_variances[state + part]));
  }
}

// The mean's eigenvalue is 1 by definition, so its draws differ only by rounding. A drift is a mode of its
// own.
static void add_mean(const dmd_expansion* expansion, dmd_fit* fit) {
  const size_t index = fit->count++;
  const dmd_posterior* posterior = &fit->posterior;
  fit->eigenvalues[index] = 1;
  for (size_t row = 0; row < posterior->eigenvalues.rows; row++) {
    DMD_AT(posterior->eigenvalues, row, index) = 1 + ((double)(row % 3) - 1) * DBL_EPSILON;
  }
  posterior->ess[index] = (double)posterior->eigenvalues.rows;
  posterior->mode_deviations[index] = sqrt(expansion->mean_variance);
  for (size_t row = 0; row < fit->modes.rows; row++) {
    DMD_AT(fit->modes, row, index) = expansion->mean.data[row];
  }
  for (size_t j = 0; j < fit->coefficients.columns; j++) {
    DMD_AT(fit->coefficients, index, j) = 1;
  }
}

// The share compares the two noises within the modes' span. The measurement's variance is that of the whole
// snapshot, so it has the noise outside the span too.
static void combine_noise(dmd_scope* scope, const dmd_system* system, const dmd_block_draws* draws,
                          double measurement_variance, dmd_matrix noise) {
  const dmd_matrix inside = dmd_zeros(scope, noise.rows, 2);
  for (size_t b = 0; b < system->block_count; b++) {
    dmd_add(inside, 1, draws[b].noise);
  }
  double mean = 0;
  for (size_t row = 0; row < noise.rows; row++) {
    mean += DMD_AT(inside, row, 1) / (double)noise.rows;
  }
  const double outside = fmax(measurement_variance - mean, 0);
  for (size_t row = 0; row < noise.rows; row++) {
    const double process = DMD_AT(noise, row, DMD_PROCESS_VARIANCE) = DMD_AT(inside, row, 0);
    DMD_AT(noise, row, DMD_MEASUREMENT_VARIANCE) = DMD_AT(inside, row, 1) + outside;
    DMD_AT(noise, row, DMD_PROCESS_SHARE) = process / (process + DMD_AT(inside, row, 1) + DBL_MIN);
  }
}

static void diagnose_chains(dmd_scope* scope, dmd_fit* fit) {
  dmd_posterior* posterior = &fit->posterior;
  const size_t draws = posterior->eigenvalues.rows;
  posterior->chain_count = dmd_chain_count(draws);
  posterior->r_hat = DMD_NEW(scope, double, fit->count);
  for (size_t i = 0; i < fit->count; i++) {
    posterior->r_hat[i] =
        dmd_diagnose_complex(scope, &DMD_AT(posterior->eigenvalues, 0, i), draws, posterior->chain_count)
            .r_hat;
  }
}

dmd_fit dmd_sample_system(dmd_scope* scope, const dmd_system* system, const dmd_expansion* expansion,
                          size_t draws, uint64_t seed, double first_progress) {
  sampling job = {system, DMD_NEW(scope, dmd_block_draws, system->block_count), seed};
  for (size_t b = 0; b < system->block_count; b++) {
    dmd_mode_block* block = &system->blocks[b];
    block->progress = first_progress + (1 - first_progress) * (double)b / (double)system->block_count;
    job.draws[b] = (dmd_block_draws){.references = expansion->values + block->first_state,
                                     .eigenvalues = dmd_czeros(scope, draws, block->track.states),
                                     .noise = dmd_zeros(scope, draws, 2)};
  }
  dmd_parallel_for(scope, system->block_count, sample_block, &job);

  size_t count = expansion->mean.data != NULL;
  for (size_t state = 0; state < expansion->states.rows; state++) {
    count += cimag(expansion->values[state]) >= 0;
  }
  const size_t m = expansion->states.columns;
  const bool continuous = system->blocks[0].track.continuous;
  dmd_fit fit = {.eigenvalues = DMD_NEW(scope, double complex, count),
                 .logarithms = continuous ? DMD_NEW(scope, double complex, count) : NULL,
                 .paired = DMD_NEW(scope, bool, count),
                 .modes = dmd_czeros(scope, expansion->shapes.columns, count),
                 .delays = system->delays,
                 .coefficients = dmd_czeros(scope, count, m),
                 .posterior = dmd_empty_posterior(scope, count, draws, m)};
  bool chained = false;
  for (size_t b = 0; b < system->block_count; b++) {
    const dmd_block_draws* own = &job.draws[b];
    chained |= own->chained;
    for (size_t i = 0; i < own->eigenvalues.columns; i++) {
      if (cimag(own->references[i]) >= 0) {
        add_mode(expansion, system->blocks[b].first_state + i, continuous, &DMD_AT(own->eigenvalues, 0, i),
                 own->ess[i], &fit);
      }
    }
  }
  if (expansion->mean.data != NULL) {
    add_mean(expansion, &fit);
  }
  if (chained) {
    diagnose_chains(scope, &fit);
  }
  combine_noise(scope, system, job.draws, expansion->measurement_variance, fit.posterior.noise);
  dmd_summarize_noise(scope, &fit);
  return fit;
}
