#include "bayes/paired/report.h"

#include "bayes/diagnostics.h"
#include "support/decompose.h"
#include "support/threads.h"

#include <math.h>

// A mode survives if it adds more to the data than the strongest direction of pure noise would.
static bool survives(const dmd_paired_problem* problem, const dmd_chain* mean, size_t mode) {
  const double edge = sqrt(2 * (double)problem->value_count) + sqrt((double)problem->pair_count);
  return problem->prior != DMD_PRIOR_SPARSE ||
         dmd_contribution_energy(mean, mode) > mean->noise_variance * edge * edge;
}

// Finds the open eigenvalue nearest to the conjugate of an open one, which for a real one is itself.
static bool nearest_conjugates(const double complex* eigenvalues, const bool* open, size_t count,
                               size_t* upper, size_t* lower) {
  double least = INFINITY;
  for (size_t i = 0; i < count; i++) {
    for (size_t j = 0; j < count && open[i]; j++) {
      const double distance = dmd_squared_magnitude(eigenvalues[i] - conj(eigenvalues[j]));
      if (open[j] && cimag(eigenvalues[i]) >= cimag(eigenvalues[j]) && distance < least) {
        least = distance;
        *upper = i;
        *lower = j;
      }
    }
  }
  return least < INFINITY;
}

static bool is_off_the_axis(dmd_cmatrix draws) {
  size_t above = 0;
  for (size_t i = 0; i < draws.rows; i++) {
    above += cimag(draws.data[i]) > 0;
  }
  return above == 0 || above == draws.rows;
}

static void diagnose_mode(dmd_scope* scope, size_t mode, void* arguments) {
  const dmd_posterior* posterior = arguments;
  const dmd_diagnosis diagnosis = dmd_diagnose_complex(scope, &DMD_AT(posterior->eigenvalues, 0, mode),
                                                       posterior->eigenvalues.rows, posterior->chain_count);
  posterior->ess[mode] = diagnosis.ess;
  posterior->r_hat[mode] = diagnosis.r_hat;
}

dmd_listing dmd_list_modes(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* reference,
                           const dmd_tally* tallies, size_t chain_count) {
  static const char* const noise_names[] = {"NoiseVariance"};
  const size_t k = problem->mode_count;
  const size_t length = tallies[0].count;
  const size_t draws = length * chain_count;
  dmd_listing listing = {.summary = dmd_tally_summarise(scope, problem, reference, tallies, chain_count),
                         .modes = DMD_NEW(scope, dmd_listed_mode, k),
                         .posterior = {.chain_count = chain_count,
                                       .eigenvalues = dmd_czeros(scope, draws, k),
                                       .ess = DMD_NEW(scope, double, k),
                                       .r_hat = DMD_NEW(scope, double, k),
                                       .noise = dmd_zeros(scope, draws, 1),
                                       .noise_names = noise_names}};
  dmd_posterior* posterior = &listing.posterior;
  for (size_t draw = 0; draw < draws; draw++) {
    posterior->noise.data[draw] = tallies[draw / length].noise_variances[draw % length];
  }
  bool* open = DMD_NEW(scope, bool, k);
  for (size_t i = 0; i < k; i++) {
    open[i] = survives(problem, &listing.summary.mean, i);
    listing.survivor_count += open[i];
  }
  size_t upper = 0;
  size_t lower = 0;
  while (nearest_conjugates(listing.summary.mean.eigenvalues, open, k, &upper, &lower)) {
    open[upper] = open[lower] = false;
    const dmd_cmatrix column = dmd_ccolumns(posterior->eigenvalues, listing.count, 1);
    for (size_t draw = 0; draw < draws; draw++) {
      column.data[draw] = DMD_AT(tallies[draw / length].eigenvalues, upper, draw % length);
    }
    // An oscillation whose conjugate was lost is still not real.
    const bool alone = upper == lower;
    listing.modes[listing.count++] =
        (dmd_listed_mode){upper, !alone || is_off_the_axis(column), alone ? 1 : 2};
  }
  posterior->eigenvalues.columns = listing.count;
  dmd_parallel_for(scope, listing.count, diagnose_mode, posterior);
  return listing;
}

// Each pair gives the latent coefficients of its first step. A step that starts none follows on from the step
// before, or if there is no such step is fitted alone.
static dmd_cmatrix coefficients_at_steps(dmd_scope* scope, const dmd_series* series,
                                         const dmd_paired_setup* setup, const dmd_listing* listing,
                                         dmd_cmatrix modes) {
  const dmd_chain* mean = &listing->summary.mean;
  const size_t k = setup->problem.mode_count;
  const size_t steps = series->coordinates.columns;
  const dmd_cmatrix latents = dmd_czeros(scope, k, setup->problem.pair_count);
  // Not the mean of the draws: where modes can trade places, the product of two means fits the data badly.
  dmd_gemm(1, dmd_interleaved(dmd_expected_latents(scope, &setup->problem, mean)), 'N', setup->pair_basis,
           'N', 1, dmd_interleaved(latents));
  const dmd_matrix parts = dmd_zeros(scope, modes.rows, 2 * modes.columns);
  for (size_t i = 0; i < listing->count; i++) {
    for (size_t row = 0; row < modes.rows; row++) {
      DMD_AT(parts, row, 2 * i) = creal(DMD_AT(modes, row, i));
      DMD_AT(parts, row, 2 * i + 1) = -cimag(DMD_AT(modes, row, i));
    }
  }
  const dmd_cmatrix coefficients = dmd_czeros(scope, listing->count, steps);
  dmd_assign(dmd_interleaved(coefficients), dmd_least_squares(scope, parts, series->coordinates, 1e-3));
  for (size_t step = 0, pair = 0; step < steps; step++) {
    const bool starts_pair = pair < latents.columns && setup->pair_steps[pair] == step;
    for (size_t i = 0; i < listing->count; i++) {
      const dmd_listed_mode mode = listing->modes[i];
      if (starts_pair) {
        DMD_AT(coefficients, i, step) = mode.weight * DMD_AT(latents, mode.label, pair);
      } else if (step > 0 && series->timeline.follows[step - 1]) {
        DMD_AT(coefficients, i, step) = mean->eigenvalues[mode.label] * DMD_AT(coefficients, i, step - 1);
      }
    }
    pair += starts_pair;
  }
  return coefficients;
}

static dmd_mesh_modes mesh_modes(dmd_scope* scope, const dmd_layout* layout, const dmd_paired_setup* setup,
                                 const dmd_listing* listing) {
  const dmd_cmatrix means = dmd_czeros(scope, listing->count, setup->mesh.count);
  const dmd_matrix deviations = dmd_zeros(scope, listing->count, setup->mesh.count);
  for (size_t d = 0; d < setup->mesh.count; d++) {
    for (size_t i = 0; i < listing->count; i++) {
      const size_t label = listing->modes[i].label;
      DMD_AT(means, i, d) = setup->unit * conj(DMD_AT(listing->summary.mean.points, label, d));
      DMD_AT(deviations, i, d) = setup->unit * sqrt(DMD_AT(listing->summary.point_variances, label, d));
    }
  }
  return dmd_place_modes(scope, layout, &setup->mesh, means, deviations);
}

dmd_fit dmd_paired_report(dmd_scope* scope, const dmd_layout* layout, const dmd_series* series,
                          const dmd_paired_setup* setup, const dmd_listing* listing) {
  const dmd_paired_problem* problem = &setup->problem;
  const dmd_tally_summary* summary = &listing->summary;
  const size_t count = listing->count;
  dmd_fit fit = {.count = count,
                 .eigenvalues = DMD_NEW(scope, double complex, count),
                 .paired = DMD_NEW(scope, bool, count),
                 .modes = dmd_czeros(scope, series->coordinates.rows, count),
                 .delays = problem->delays,
                 .posterior = listing->posterior};
  fit.posterior.mode_deviations = DMD_NEW(scope, double, count);
  fit.posterior.coefficient_variances = dmd_zeros(scope, count, series->coordinates.columns);
  for (size_t i = 0; i < count; i++) {
    const dmd_listed_mode mode = listing->modes[i];
    fit.eigenvalues[i] = summary->mean.eigenvalues[mode.label];
    fit.paired[i] = mode.paired;
    for (size_t row = 0; row < dmd_direction_count(problem) / problem->delays; row++) {
      DMD_AT(fit.modes, row, i) = setup->unit * conj(DMD_AT(summary->mean.modes, mode.label, row));
    }
    fit.posterior.mode_deviations[i] =
        sqrt(summary->mode_variances[mode.label] / summary->mean.noise_variance);
    for (size_t step = 0; step < series->coordinates.columns; step++) {
      DMD_AT(fit.posterior.coefficient_variances, i, step) =
          mode.weight * mode.weight * summary->latent_variances[mode.label];
    }
  }
  fit.coefficients = coefficients_at_steps(scope, series, setup, listing, fit.modes);
  if (problem->prior != DMD_PRIOR_PER_MODE) {
    fit.mesh = mesh_modes(scope, layout, setup, listing);
  }
  const double noise_unit = setup->unit * setup->unit * (double)series->value_count;
  dmd_scale(fit.posterior.noise, noise_unit);
  fit.facts[0] = (dmd_fact){"NoiseVariance", noise_unit * summary->mean.noise_variance};
  fit.facts[1] = (dmd_fact){"SampledRank", (double)problem->mode_count};
  fit.facts[2] = (dmd_fact){"SurvivingRank", (double)listing->survivor_count};
  return fit;
}
