// Reweighted least squares for a matrix of low rank (Mohan and Fazel 2012): fill, decompose, fill again.
#include "basis/gaps.h"
#include "basis/gram.h"
#include "basis/spectrum.h"
#include "support/decompose.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

enum { MOST_ROUNDS = 100, MOST_FULL_ROUNDS = 8, SAMPLE_ROWS = 12000, FEW_CHANNELS = 32 };

// The threshold falls by this much a round, and only while what it is about to let in has stopped shrinking.
// Otherwise the errors of the fill would be taken for signal, and stay.
static const double THRESHOLD_FALL = 0.4;
// A row's system of equations has a condition of up to the inverse square of this.
static const double LEAST_THRESHOLD = 3e-6;

typedef struct learner {
  dmd_basis* basis;
  dmd_sketch* sketch;
  // The constant function of time, as a unit row. It is always fitted, since each row has its own reference.
  dmd_matrix constant;
  size_t rows; // of the matrix whose spectrum is at hand
} learner;

dmd_matrix dmd_gaps_constant(dmd_scope* scope, const dmd_sketch* sketch) {
  const dmd_matrix ones = dmd_zeros(scope, sketch->history.steps + sketch->store.snapshots, 1);
  for (size_t j = 0; j < ones.rows; j++) {
    ones.data[j] = 1;
  }
  const dmd_matrix constant = dmd_history_contract(scope, &sketch->history, sketch->store.snapshots, ones);
  dmd_scale(constant, 1 / dmd_norm(constant));
  return dmd_matrix_view(constant.data, 1, constant.rows);
}

static void remove_constant(dmd_scope* scope, const learner* self, dmd_matrix rows) {
  dmd_gemm(-1, dmd_product(scope, rows, 'N', self->constant, 'T'), 'N', self->constant, 'N', 1, rows);
}

// With no directions above the threshold, this fills with each row's mean.
static void fill_above(dmd_scope* scope, const learner* self, const dmd_spectrum* spectrum,
                       double threshold) {
  const size_t count = dmd_count_above(spectrum->values, spectrum->resolved, threshold);
  const dmd_matrix filling = dmd_zeros(scope, 1 + count, self->constant.columns);
  dmd_add(dmd_rows(filling, 0, 1), 1 - 1e-13, self->constant);
  for (size_t i = 0; i < count; i++) {
    dmd_add(dmd_rows(filling, 1 + i, 1), sqrt(1 - pow(threshold / spectrum->values[i], 2)),
            dmd_rows(spectrum->vt, i, 1));
  }
  const dmd_matrix kept = dmd_keep(scope, &self->basis->solve_memory, filling);
  dmd_arena_free(&self->basis->solve_memory, self->sketch->gap_filling.data);
  self->sketch->gap_filling = kept;
  self->sketch->gram_columns = 0;
}

// The gathered rows that have data, less the reference; channels are brought to one size.
static dmd_matrix differences_of(dmd_scope* scope, const dmd_sketch* sketch, bool mark_gaps) {
  const dmd_matrix all = dmd_gather_rows(scope, sketch, mark_gaps);
  const dmd_matrix rows = dmd_columns(all, 1, all.columns - 1);
  size_t kept = 0;
  for (size_t i = 0; i < rows.rows; i++) {
    double energy = 0;
    for (size_t j = 0; j < rows.columns; j++) {
      energy += isnan(DMD_AT(rows, i, j)) ? 0 : DMD_AT(rows, i, j) * DMD_AT(rows, i, j);
    }
    if (energy > 0 && isfinite(energy)) {
      dmd_assign(dmd_rows(rows, kept, 1), dmd_rows(rows, i, 1));
      dmd_scale(dmd_rows(rows, kept++, 1), sketch->channels ? 1 / sqrt(energy) : 1);
    }
  }
  return dmd_rows(rows, 0, kept);
}

static dmd_spectrum spectrum_of_rows(dmd_scope* scope, const learner* self, dmd_matrix rows) {
  remove_constant(scope, self, rows);
  const dmd_svd svd = dmd_singular_decomposition(scope, rows);
  dmd_ranks_broadcast(scope, svd.values, svd.count * sizeof(double));
  return (dmd_spectrum){svd.values, svd.vt, svd.count};
}

// Of the filled rows, less their means.
static dmd_spectrum current_spectrum(dmd_scope* scope, learner* self, size_t tile_stride) {
  if (self->sketch->few_rows) {
    const dmd_matrix rows = differences_of(scope, self->sketch, false);
    self->rows = dmd_min(rows.rows, self->sketch->distinct_rows);
    return spectrum_of_rows(scope, self, rows);
  }
  self->rows = dmd_max(1, self->sketch->distinct_rows / tile_stride);
  const dmd_matrix all = tile_stride > 1 ? dmd_gram_of_sample(scope, self->sketch, tile_stride)
                                         : dmd_gram_complete(scope, &self->basis->memory, self->sketch);
  dmd_matrix gram = dmd_block(all, 1, all.rows - 1, 1, all.rows - 1);
  dmd_mirror_upper(gram);
  remove_constant(scope, self, gram);
  gram = dmd_transpose(scope, gram);
  remove_constant(scope, self, gram);
  return dmd_spectrum_of_gram(scope, gram);
}

static double noise_threshold(const learner* self, const dmd_spectrum* spectrum) {
  return fmax(dmd_white_noise_ceiling(spectrum->values, self->rows, spectrum->vt.columns),
              LEAST_THRESHOLD * spectrum->values[0]);
}

// The largest relative change from the last round among the values above `floor`.
static double largest_change(const dmd_spectrum* spectrum, const double* previous, double floor) {
  double change = 0;
  for (size_t i = 0; i < dmd_count_above(spectrum->values, spectrum->resolved, floor); i++) {
    change = fmax(change, fabs(previous[i] / spectrum->values[i] - 1));
  }
  return change;
}

static void converge(dmd_scope* scope, learner* self, size_t tile_stride) {
  double* previous = DMD_NEW(scope, double, dmd_store_columns(&self->sketch->store));
  double threshold = INFINITY;
  bool at_noise = false;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t round = 0; round < MOST_ROUNDS; round++) {
    dmd_progress(scope, (double)round / MOST_ROUNDS);
    const dmd_spectrum spectrum = current_spectrum(scope, self, tile_stride);
    if (spectrum.resolved == 0) {
      break;
    }
    const double noise = noise_threshold(self, &spectrum);
    // The first value below the noise shows whether the errors of the fill are still shrinking.
    const size_t below =
        dmd_min(dmd_count_above(spectrum.values, spectrum.resolved, noise), spectrum.vt.rows - 1);
    const double watched = fmax(0.999 * spectrum.values[below], 0.01 * noise);
    if (at_noise && largest_change(&spectrum, previous, watched) < 0.005) {
      break;
    }
    const double lower = THRESHOLD_FALL * fmin(threshold, spectrum.values[0]);
    if (round == 0 || largest_change(&spectrum, previous, lower) < 0.1) {
      threshold = lower;
    }
    at_noise = threshold <= noise;
    threshold = fmax(threshold, noise);
    memcpy(previous, spectrum.values, spectrum.vt.rows * sizeof *previous);
    fill_above(scope, self, &spectrum, threshold);
    dmd_scratch_rewind(scope, mark);
  }
  dmd_scratch_rewind(scope, mark);
}

// Whether the filling lacks a function of time that the whole mesh has well above the noise.
static bool misses_signal(dmd_scope* scope, dmd_matrix filling, const dmd_spectrum* spectrum,
                          double threshold) {
  const dmd_matrix signal =
      dmd_spectrum_rows(scope, spectrum, dmd_count_above(spectrum->values, spectrum->vt.rows, threshold));
  dmd_gemm(-1, dmd_product(scope, signal, 'N', filling, 'T'), 'N', filling, 'N', 1, signal);
  return dmd_ranks_any(scope,
                       dmd_norm(signal) > 0.2 * threshold * sqrt((double)spectrum->vt.rows) + 2 * threshold);
}

void dmd_gaps_learn(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch) {
  if (!dmd_ranks_any(scope, sketch->has_gaps)) {
    return;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  learner self = {basis, sketch, dmd_gaps_constant(scope, sketch), 0};
  fill_above(scope, &self, &(dmd_spectrum){.values = &(double){0}}, 0);
  if (sketch->few_rows && sketch->weighted_rows <= FEW_CHANNELS) {
    // With the filled rows themselves as the functions of time, loading gives those values back.
    const dmd_matrix rows = differences_of(scope, sketch, true);
    const size_t steps = dmd_basis_window(basis);
    const dmd_timeline timeline =
        dmd_timeline_of(scope, &scope->scratch, basis->stamps + basis->stamp_count - steps, steps, 0);
    dmd_gaps_fill_by_delays(scope, rows, &timeline);
    const dmd_spectrum spectrum = spectrum_of_rows(scope, &self, rows);
    fill_above(scope, &self, &spectrum, rows.rows > 0 ? LEAST_THRESHOLD * spectrum.values[0] : 0);
  } else {
    // Functions of time can be learnt on a sample of a large mesh, and only checked on all of it.
    const size_t tile_stride = sketch->few_rows ? 1 : (sketch->weighted_rows / (2 * SAMPLE_ROWS)) * 2 + 1;
    converge(scope, &self, tile_stride);
    for (size_t round = 0; tile_stride > 1 && round < MOST_FULL_ROUNDS; round++) {
      const dmd_spectrum spectrum = current_spectrum(scope, &self, 1);
      const double threshold = noise_threshold(&self, &spectrum);
      if (!misses_signal(scope, sketch->gap_filling, &spectrum, threshold)) {
        break;
      }
      fill_above(scope, &self, &spectrum, threshold);
    }
  }
  dmd_scratch_rewind(scope, mark);
}
