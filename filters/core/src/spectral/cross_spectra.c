#include "spectral/cross_spectra.h"

#include "support/decompose.h"
#include "support/ranks.h"
#include "support/threads.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

// The transforms of so many rows stay in cache, and still make products that run near the peak.
enum { BATCH = 64, MOST_PARTS = 16, PARTS_BYTES = 32 << 20 };
static const double MOST_BYTES = 0x1p31;

static dmd_cmatrix at_frequency(dmd_cmatrix all, size_t frequency, size_t width) {
  return dmd_ccolumns(all, frequency * width, width);
}

// sum += Q^H Q, or Q Q^H.
static void add_product(dmd_cmatrix sum, dmd_cmatrix q, bool of_blocks) {
  cblas_zherk(CblasColMajor, CblasUpper, of_blocks ? CblasConjTrans : CblasNoTrans, (int)sum.rows,
              (int)(of_blocks ? q.rows : q.columns), 1, q.data, (int)q.stride, 1, sum.data, (int)sum.stride);
}

typedef struct summing {
  const dmd_blocks* blocks;
  dmd_cmatrix sums[MOST_PARTS];
} summing;

static void add_rows(dmd_scope* scope, size_t part, dmd_matrix rows, void* arguments) {
  const summing* self = arguments;
  const dmd_blocks* blocks = self->blocks;
  const size_t columns = blocks->frequency_count * blocks->count;
  double complex* room = dmd_arena_reserve(scope, &scope->scratch, BATCH * columns, sizeof *room);
  for (size_t first = 0; first < rows.rows; first += BATCH) {
    const dmd_cmatrix transforms = dmd_cmatrix_view(room, dmd_min(BATCH, rows.rows - first), columns);
    dmd_transform_blocks(scope, blocks, dmd_rows(rows, first, transforms.rows), transforms);
    for (size_t k = 0; k < blocks->frequency_count; k++) {
      add_product(at_frequency(self->sums[part], k, blocks->count),
                  at_frequency(transforms, k, blocks->count), true);
    }
  }
}

static void sum_over_values(dmd_scope* scope, const dmd_basis* basis, const dmd_series* series,
                            const dmd_blocks* blocks, dmd_cmatrix total) {
  summing self = {blocks, {total}};
  if (!dmd_series_is_focused(basis)) {
    add_rows(scope, 0, series->coordinates, &self);
    return;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t entries = total.rows * total.columns;
  const size_t parts = dmd_min(MOST_PARTS, dmd_max(2, PARTS_BYTES / (entries * sizeof(double complex))));
  for (size_t part = 1; part < parts; part++) {
    self.sums[part] = dmd_czeros(scope, total.rows, total.columns);
  }
  dmd_basis_visit_rows(scope, basis, series, parts, add_rows, &self);
  for (size_t part = 1; part < parts; part++) {
    dmd_add(dmd_interleaved(total), 1, dmd_interleaved(self.sums[part]));
  }
  dmd_ranks_sum(scope, (double*)total.data, 2 * entries);
  dmd_scratch_rewind(scope, mark);
}

// Rising, as LAPACK gives them. With vectors, they replace the matrix.
static double* eigenvalues_of(dmd_scope* scope, dmd_cmatrix matrix, bool with_vectors) {
  double* values = DMD_NEW(scope, double, matrix.rows);
  dmd_lapack_check(scope,
                   LAPACKE_zheevd(LAPACK_COL_MAJOR, with_vectors ? 'V' : 'N', 'U', (lapack_int)matrix.rows,
                                  matrix.data, (lapack_int)matrix.stride, values),
                   "zheevd");
  return values;
}

static dmd_cmatrix copy_of(dmd_scope* scope, const dmd_cross_spectra* self, size_t frequency) {
  return dmd_ccopy(scope, at_frequency(self->matrices, frequency, self->size));
}

static void decompose(dmd_scope* scope, size_t frequency, void* arguments) {
  const dmd_cross_spectra* self = arguments;
  const double* values = eigenvalues_of(scope, copy_of(scope, self, frequency), false);
  for (size_t mode = 0; mode < self->eigenvalues.rows; mode++) {
    DMD_AT(self->eigenvalues, mode, frequency) = fmax(values[self->size - 1 - mode], 0);
  }
}

dmd_cross_spectra dmd_find_cross_spectra(dmd_scope* scope, const dmd_basis* basis, const dmd_series* series,
                                         const dmd_blocks* blocks) {
  const size_t frequencies = blocks->frequency_count;
  const size_t rows = dmd_series_is_focused(basis) ? SIZE_MAX : series->coordinates.rows;
  dmd_cross_spectra self = {.size = dmd_min(rows, blocks->count)};
  DMD_REQUIRE(
      scope,
      sizeof(double complex) * (double)self.size * (double)blocks->count * (double)frequencies <= MOST_BYTES,
      DMD_BAD_SETTING, "%zu blocks of %zu steps need more than 2 GiB. Raise BlockLength, or lower Overlap.",
      blocks->count, blocks->length);
  self.matrices = dmd_czeros(scope, self.size, self.size * frequencies);
  if (rows < blocks->count) {
    self.transforms = dmd_czeros(scope, rows, blocks->count * frequencies);
    dmd_transform_blocks(scope, blocks, series->coordinates, self.transforms);
    for (size_t k = 0; k < frequencies; k++) {
      add_product(at_frequency(self.matrices, k, rows), at_frequency(self.transforms, k, blocks->count),
                  false);
    }
  } else {
    sum_over_values(scope, basis, series, blocks, self.matrices);
  }
  self.eigenvalues = dmd_zeros(scope, dmd_min(self.size, series->value_count), frequencies);
  dmd_parallel_for(scope, frequencies, decompose, &self);
  dmd_ranks_broadcast(scope, self.eigenvalues.data, self.eigenvalues.rows * frequencies * sizeof(double));
  return self;
}

double complex* dmd_blocks_of_mode(dmd_scope* scope, const dmd_cross_spectra* spectra,
                                   const dmd_blocks* blocks, size_t frequency, size_t mode) {
  const dmd_cmatrix vectors = copy_of(scope, spectra, frequency);
  eigenvalues_of(scope, vectors, true);
  dmd_cmatrix sum = dmd_ccolumns(vectors, spectra->size - 1 - mode, 1);
  if (spectra->transforms.rows > 0) {
    sum = dmd_cproduct(scope, at_frequency(spectra->transforms, frequency, blocks->count), 'H', sum, 'N');
  }
  // So that rounding cannot turn the mode, its first strong block has phase 0.
  const double norm = dmd_cnorm(sum);
  size_t block = 0;
  while (block + 1 < sum.rows && cabs(sum.data[block]) < 0.7 * norm / sqrt((double)sum.rows)) {
    block++;
  }
  const double complex turn = norm > 0 ? cexp(-I * carg(sum.data[block])) / norm : 0;
  for (block = 0; block < sum.rows; block++) {
    sum.data[block] *= turn;
  }
  dmd_ranks_broadcast(scope, sum.data, sum.rows * sizeof(double complex));
  return sum.data;
}
