#include "basis/spectrum.h"

#include "basis/gram.h"
#include "support/decompose.h"
#include "support/ranks.h"
#include "support/threads.h"

#include <math.h>

// A direction of relative size s comes out of a Gram matrix with an error of 1e-16 / s^2.
static const double GRAM_FLOOR = 1e-7;
static const double COARSE_FOR_NOISE = 1e-5;
static const double COARSE_FOR_SIGNAL = 2e-4;

static void share(dmd_scope* scope, const dmd_spectrum* spectrum) {
  dmd_ranks_broadcast(scope, spectrum->values, spectrum->vt.rows * sizeof(double));
  dmd_ranks_broadcast(scope, spectrum->vt.data, spectrum->vt.rows * spectrum->vt.columns * sizeof(double));
}

dmd_spectrum dmd_spectrum_of_gram(dmd_scope* scope, dmd_matrix gram) {
  enum { WORTH_THREADS = 600 };
  dmd_blas_use_threads(scope, gram.rows >= WORTH_THREADS);
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, gram);
  dmd_blas_use_threads(scope, false);
  dmd_spectrum spectrum = {eigen.values, dmd_transpose(scope, eigen.vectors), 0};
  for (size_t i = 0; i < gram.rows; i++) {
    spectrum.values[i] = sqrt(fmax(eigen.values[i], 0));
  }
  share(scope, &spectrum);
  spectrum.resolved = dmd_count_above(spectrum.values, gram.rows, GRAM_FLOOR * spectrum.values[0]);
  return spectrum;
}

double dmd_balance_reference(dmd_matrix gram) {
  double others = 0;
  for (size_t j = 1; j < gram.columns; j++) {
    others += DMD_AT(gram, j, j);
  }
  const double scale =
      others > 0 && DMD_AT(gram, 0, 0) > 0 ? 0.25 * sqrt(others) / sqrt(DMD_AT(gram, 0, 0)) : 1;
  dmd_scale(dmd_rows(gram, 0, 1), scale);
  DMD_AT(gram, 0, 0) *= scale;
  return scale;
}

double dmd_white_noise_factor(size_t rows, size_t columns) {
  const double aspect = (double)dmd_min(rows, columns) / (double)dmd_max(rows, columns);
  return 1.43 + aspect * (1.82 + aspect * (0.56 * aspect - 0.95));
}

double dmd_white_noise_ceiling(const double* values, size_t rows, size_t columns) {
  return dmd_white_noise_factor(rows, columns) * values[dmd_min(rows, columns) / 2];
}

bool dmd_spectrum_is_coarse(const dmd_spectrum* spectrum, const dmd_sketch* sketch, size_t wanted) {
  if (spectrum->resolved == 0) {
    return false;
  }
  const double* values = spectrum->values;
  const size_t count = spectrum->vt.rows;
  const double noise = dmd_white_noise_ceiling(values, sketch->distinct_rows, count);
  size_t signal = dmd_count_above(values, spectrum->resolved, noise);
  // Below the floor there is only rounding if the input is in single precision. The last direction is the
  // reference less itself.
  const size_t meaningful = sketch->precision > GRAM_FLOOR / 4 ? spectrum->resolved : dmd_max(count - 1, 1);
  if (wanted > 0) {
    wanted = dmd_min(wanted, meaningful);
    signal = dmd_min(signal, wanted);
  }
  return (signal > 0 && values[signal - 1] < COARSE_FOR_SIGNAL * values[0]) ||
         (wanted > 0 && values[wanted - 1] < COARSE_FOR_NOISE * values[0]);
}

dmd_matrix dmd_spectrum_rows(dmd_scope* scope, const dmd_spectrum* spectrum, size_t count) {
  const dmd_matrix rows = dmd_copy(scope, dmd_rows(spectrum->vt, 0, count));
  for (size_t j = 0; j < rows.columns; j++) {
    for (size_t i = 0; i < count; i++) {
      DMD_AT(rows, i, j) *= spectrum->values[i];
    }
  }
  return rows;
}

// A = B diag(s) V^T with B nearly orthonormal, and B = Q R by its own Gram matrix.
dmd_spectrum dmd_spectrum_refine(dmd_scope* scope, const dmd_spectrum* spectrum, const dmd_sketch* sketch,
                                 double reference_scale) {
  const size_t count = spectrum->vt.rows;
  const size_t skipped = dmd_store_columns(&sketch->store) - count;
  const dmd_spectrum floored = {DMD_NEW(scope, double, count), spectrum->vt, count};
  const dmd_matrix whitening = dmd_zeros(scope, skipped + count, count);
  for (size_t j = 0; j < count; j++) {
    floored.values[j] = fmax(spectrum->values[j], GRAM_FLOOR * spectrum->values[0]);
    for (size_t i = 0; i < count; i++) {
      DMD_AT(whitening, skipped + i, j) = DMD_AT(spectrum->vt, j, i) / floored.values[j];
    }
    DMD_AT(whitening, 0, j) *= reference_scale;
  }
  const dmd_spectrum second = dmd_spectrum_of_gram(scope, dmd_gram_of_transform(scope, sketch, whitening));
  const dmd_svd svd =
      dmd_singular_decomposition(scope, dmd_product(scope, dmd_spectrum_rows(scope, &second, count), 'N',
                                                    dmd_spectrum_rows(scope, &floored, count), 'N'));
  dmd_spectrum refined = {svd.values, svd.vt, 0};
  share(scope, &refined);
  refined.resolved = dmd_count_above(svd.values, count, GRAM_FLOOR * GRAM_FLOOR * svd.values[0]);
  return refined;
}

dmd_matrix dmd_gather_rows(dmd_scope* scope, const dmd_sketch* sketch, bool mark_gaps) {
  const dmd_store* store = &sketch->store;
  const dmd_matrix rows = dmd_zeros(scope, sketch->weighted_rows, dmd_store_columns(store));
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix buffer = dmd_store_buffer(scope, store, rows.columns);
  size_t row = sketch->first_row;
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    const dmd_matrix block = dmd_rows(buffer, 0, dmd_store_tile_rows(store, tile));
    const double* weights = store->root_weights + tile * store->tile_rows;
    if (mark_gaps) {
      dmd_store_load(store, tile, true, true, block);
    } else {
      dmd_sketch_load(scope, sketch, tile, true, buffer);
    }
    size_t kept[DMD_TILE_ROWS] = {0};
    size_t kept_count = 0;
    for (size_t i = 0; i < block.rows; i++) {
      kept[kept_count] = i;
      kept_count += weights[i] > 0;
    }
    for (size_t j = 0; j < rows.columns; j++) {
      for (size_t i = 0; i < kept_count; i++) {
        DMD_AT(rows, row + i, j) = DMD_AT(block, kept[i], j);
      }
    }
    row += kept_count;
  }
  dmd_scratch_rewind(scope, mark);
  dmd_ranks_sum(scope, rows.data, rows.rows * rows.columns);
  return rows;
}
