#include "bayes/paired/tally.h"

#include "bayes/labels.h"
#include "bayes/paired/points.h"
#include "support/threads.h"

#include <math.h>
#include <string.h>

static dmd_moment_sums create_sums(dmd_scope* scope, size_t k, size_t columns) {
  return (dmd_moment_sums){dmd_czeros(scope, k, columns), dmd_zeros(scope, k, columns)};
}

dmd_tally dmd_tally_create(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* chain,
                           size_t capacity) {
  const size_t k = problem->mode_count;
  return (dmd_tally){
      .modes = create_sums(scope, k, chain->modes.columns),
      .latents = create_sums(scope, k, chain->latents.columns),
      .points = create_sums(scope, k, problem->directions.columns),
      .eigenvalues = dmd_cmatrix_view(
          dmd_arena_reserve(scope, &scope->scratch, k * capacity, sizeof(double complex)), k, capacity),
      .noise_variances = DMD_NEW(scope, double, capacity)};
}

static void clear_sums(dmd_moment_sums sums) {
  memset(sums.deviations.data, 0, sums.squares.rows * sums.squares.columns * sizeof(double complex));
  memset(sums.squares.data, 0, sums.squares.rows * sums.squares.columns * sizeof(double));
}

void dmd_tally_clear(dmd_tally* tally) {
  tally->count = 0;
  clear_sums(tally->modes);
  clear_sums(tally->latents);
  clear_sums(tally->points);
}

// Row i of the sums takes row order[i] of the draw, times factors[i].
typedef struct addition {
  dmd_moment_sums sums;
  dmd_cmatrix draw, reference;
  const size_t* order;
  const double complex* factors;
} addition;

static void add_columns(const addition* in, size_t first, size_t end) {
  for (size_t j = first; j < end; j++) {
    for (size_t i = 0; i < in->draw.rows; i++) {
      const double complex deviation =
          in->factors[i] * DMD_AT(in->draw, in->order[i], j) - DMD_AT(in->reference, i, j);
      DMD_AT(in->sums.deviations, i, j) += deviation;
      DMD_AT(in->sums.squares, i, j) += dmd_squared_magnitude(deviation);
    }
  }
}

static void add_slice(dmd_scope* scope, size_t slice, void* arguments) {
  (void)scope;
  const addition* in = arguments;
  const size_t values = in->sums.squares.columns;
  add_columns(in, dmd_slice_start(values, slice), dmd_slice_start(values, slice + 1));
}

double dmd_contribution_energy(const dmd_chain* chain, size_t mode) {
  return dmd_row_energy(chain->modes, mode) * (1 + dmd_squared_magnitude(chain->eigenvalues[mode])) *
         dmd_row_energy(chain->latents, mode);
}

// Modes are matched by what they add to the data, which no scale or phase changes. Eigenvalues alone would
// let an idle mode, whose eigenvalue wanders, take the place of a real one.
static size_t* match_modes(dmd_scope* scope, const dmd_chain* reference, const dmd_chain* chain,
                           size_t directions, dmd_cmatrix in_time) {
  const size_t k = in_time.rows;
  const dmd_cmatrix in_space = dmd_cproduct(scope, dmd_ccolumns(reference->modes, 0, directions), 'N',
                                            dmd_ccolumns(chain->modes, 0, directions), 'H');
  const dmd_matrix cost = dmd_zeros(scope, k, k);
  double* energies = DMD_NEW(scope, double, k);
  for (size_t i = 0; i < k; i++) {
    energies[i] = dmd_contribution_energy(reference, i);
  }
  for (size_t j = 0; j < k; j++) {
    const double energy = dmd_contribution_energy(chain, j);
    for (size_t i = 0; i < k; i++) {
      const double overlap = creal(DMD_AT(in_space, i, j) * conj(DMD_AT(in_time, i, j)) *
                                   (1 + conj(reference->eigenvalues[i]) * chain->eigenvalues[j]));
      DMD_AT(cost, i, j) = -overlap / (energies[i] + energy);
    }
  }
  size_t* order = DMD_NEW(scope, size_t, k);
  dmd_match_labels(scope, cost, order);
  return order;
}

void dmd_tally_add(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* reference,
                   const dmd_chain* chain, dmd_tally* tally) {
  const size_t k = problem->mode_count;
  const size_t q = problem->data.columns;
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_cmatrix in_time = dmd_cproduct(scope, dmd_ccolumns(reference->latents, 0, q), 'N',
                                           dmd_ccolumns(chain->latents, 0, q), 'H');
  const size_t* order = match_modes(scope, reference, chain, dmd_direction_count(problem), in_time);
  double complex* latent_factors = DMD_NEW(scope, double complex, k);
  double complex* mode_factors = DMD_NEW(scope, double complex, k);
  for (size_t i = 0; i < k; i++) {
    const double complex phase = cexp(I * carg(DMD_AT(in_time, i, order[i])));
    const double size = sqrt(dmd_row_energy(chain->latents, order[i]) / (double)problem->pair_count);
    latent_factors[i] = phase / size;
    mode_factors[i] = phase * size;
    DMD_AT(tally->eigenvalues, i, tally->count) = chain->eigenvalues[order[i]];
  }
  tally->noise_variances[tally->count++] = chain->noise_variance;
  add_columns(&(addition){tally->modes, chain->modes, reference->modes, order, mode_factors}, 0,
              chain->modes.columns);
  add_columns(&(addition){tally->latents, chain->latents, reference->latents, order, latent_factors}, 0,
              chain->latents.columns);
  if (chain->points.columns > 0) {
    dmd_parallel_for(scope, dmd_slice_count(problem->directions.columns), add_slice,
                     &(addition){tally->points, chain->points, reference->points, order, mode_factors});
  }
  dmd_scratch_rewind(scope, mark);
}

static void pool(dmd_moment_sums to, double share, dmd_moment_sums from) {
  dmd_add(dmd_interleaved(to.deviations), share, dmd_interleaved(from.deviations));
  dmd_add(to.squares, share, from.squares);
}

// Turns mean deviations from the reference into the mean, and their mean squares into variances. Past the
// first `inside` columns a factor stands for noise of mean 0.
static void finish(dmd_moment_sums moments, dmd_cmatrix reference, size_t inside, dmd_cmatrix mean) {
  for (size_t j = 0; j < inside; j++) {
    for (size_t i = 0; i < mean.rows; i++) {
      const double complex deviation = DMD_AT(moments.deviations, i, j);
      DMD_AT(mean, i, j) = DMD_AT(reference, i, j) + deviation;
      DMD_AT(moments.squares, i, j) =
          fmax(DMD_AT(moments.squares, i, j) - dmd_squared_magnitude(deviation), 0);
    }
  }
}

static double* row_means(dmd_scope* scope, dmd_matrix a, size_t count) {
  double* means = DMD_NEW(scope, double, a.rows);
  for (size_t j = 0; j < a.columns; j++) {
    dmd_add(dmd_matrix_view(means, a.rows, 1), 1 / (double)count, dmd_columns(a, j, 1));
  }
  return means;
}

dmd_tally_summary dmd_tally_summarise(dmd_scope* scope, const dmd_paired_problem* problem,
                                      const dmd_chain* reference, const dmd_tally* tallies,
                                      size_t chain_count) {
  const dmd_tally all = dmd_tally_create(scope, problem, reference, 0);
  dmd_chain mean = dmd_chain_create(scope, problem, reference->random);
  const double share = 1 / (double)(chain_count * tallies[0].count);
  for (const dmd_tally* tally = tallies; tally < tallies + chain_count; tally++) {
    pool(all.modes, share, tally->modes);
    pool(all.latents, share, tally->latents);
    pool(all.points, share, tally->points);
    for (size_t draw = 0; draw < tally->count; draw++) {
      for (size_t i = 0; i < problem->mode_count; i++) {
        mean.eigenvalues[i] += share * DMD_AT(tally->eigenvalues, i, draw);
      }
      mean.noise_variance += share * tally->noise_variances[draw];
    }
  }
  finish(all.modes, reference->modes, dmd_direction_count(problem), mean.modes);
  finish(all.latents, reference->latents, problem->data.columns, mean.latents);
  finish(all.points, reference->points, problem->directions.columns, mean.points);
  return (dmd_tally_summary){mean, row_means(scope, all.modes.squares, problem->value_count),
                             row_means(scope, all.latents.squares, problem->pair_count), all.points.squares};
}
