#include "bayes/paired/points.h"

#include "support/decompose.h"
#include "support/ranks.h"
#include "support/threads.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>

enum { LEAST_SLICE = 1024, CHUNK = 96 };

size_t dmd_slice_count(size_t values) {
  return dmd_min(dmd_max(values / LEAST_SLICE, 1), DMD_MAX_THREADS);
}

size_t dmd_slice_start(size_t values, size_t slice) {
  return values * slice / dmd_slice_count(values);
}

// A pass works on D = W^H - reference. For clean data D is tiny, and its products keep the digits that those
// of W would lose.
typedef struct pass {
  const dmd_paired_problem* problem;
  const dmd_chain* chain;
  dmd_cmatrix precision;
  const double* ridges;
  const dmd_mode_variances* variances;
  uint64_t seed, rank;
  dmd_matrix totals; // one column for each slice
} pass;

// One column of the totals.
typedef struct totals {
  dmd_cmatrix coordinates; // of D
  dmd_matrix gram;         // of D's real and imaginary parts
  dmd_matrix forms;        // a column for each sheared mode: the form's lower triangle, packed
  double *sums, *energies;
} totals;

static size_t totals_size(const pass* in) {
  const size_t k = in->problem->mode_count;
  return k * (2 * dmd_direction_count(in->problem) + 4 * k + (k + 1) * in->variances->sheared_count + 2);
}

static totals totals_of(const pass* in, size_t slice) {
  const size_t k = in->problem->mode_count;
  const size_t rows = dmd_direction_count(in->problem);
  double* start = &DMD_AT(in->totals, 0, slice);
  double* sums = start + 2 * k * (rows + 2 * k);
  return (totals){dmd_cmatrix_view((double complex*)start, k, rows),
                  dmd_matrix_view(start + 2 * k * rows, 2 * k, 2 * k),
                  dmd_matrix_view(sums + 2 * k, k * (k + 1), in->variances->sheared_count), sums, sums + k};
}

// A few values at a time, one in each row, so that the loops over them vectorise. A mode has two columns, for
// its real and imaginary parts.
typedef struct chunk {
  dmd_matrix modes, reference, differences;
  dmd_matrix inverses; // 1 / v^2, in one column for each mode
  dmd_matrix products; // of every two modes
} chunk;

static void draw_variances(const pass* in, dmd_random* random, const chunk* at, size_t mode, double* sum) {
  const dmd_paired_problem* problem = in->problem;
  const size_t count = at->modes.rows;
  const double* real = &DMD_AT(at->modes, 0, 2 * mode);
  const double* imaginary = real + at->modes.stride;
  double* inverses = &DMD_AT(at->inverses, 0, mode);
  if (problem->prior == DMD_PRIOR_SPARSE) {
    for (size_t d = 0; d < count; d++) {
      const double size = (real[d] * real[d] + imaginary[d] * imaginary[d]) / in->chain->noise_variance;
      const double variance = dmd_random_gig(random, problem->sparsities[mode], 2 * size, 0);
      inverses[d] = 1 / variance;
      *sum += variance;
    }
    return;
  }
  const double rate = problem->rate;
  dmd_random_gammas(random, problem->shape + 1, inverses, count);
  for (size_t d = 0; d < count; d++) {
    inverses[d] /= rate + real[d] * real[d] + imaginary[d] * imaginary[d];
  }
  *sum += cblas_dasum((int)count, inverses, 1);
}

// One mode given the others.
DMD_VECTORIZED static void draw_mode(const pass* in, dmd_random* random, const chunk* at, size_t mode) {
  const size_t count = at->modes.rows;
  const size_t stride = at->modes.stride;
  double pulls[2][CHUNK] = {{0}};
  for (size_t other = 0; other < in->precision.rows; other++) {
    const double complex coupling = other == mode ? 0 : DMD_AT(in->precision, mode, other);
    const double* parts = &DMD_AT(at->differences, 0, 2 * other);
    for (size_t d = 0; d < count; d++) {
      pulls[0][d] += creal(coupling) * parts[d] - cimag(coupling) * parts[stride + d];
      pulls[1][d] += creal(coupling) * parts[stride + d] + cimag(coupling) * parts[d];
    }
  }
  const double prior_weight = in->chain->noise_variance / dmd_prior_unit(in->problem, in->chain);
  const double own = creal(DMD_AT(in->precision, mode, mode));
  const double reference_ridge = in->ridges[mode];
  double excesses[CHUNK];
  double roots[CHUNK]; // of the conditional variance over sigma^2
  for (size_t d = 0; d < count; d++) {
    const double ridge = prior_weight * DMD_AT(at->inverses, d, mode);
    excesses[d] = reference_ridge - ridge;
    roots[d] = 1 / sqrt(own + ridge);
  }
  for (size_t part = 0; part < 2; part++) {
    const double* reference = &DMD_AT(at->reference, 0, 2 * mode + part);
    double* differences = &DMD_AT(at->differences, 0, 2 * mode + part);
    double* values = &DMD_AT(at->modes, 0, 2 * mode + part);
    dmd_random_normals(random, sqrt(in->chain->noise_variance / 2), differences, count);
    for (size_t d = 0; d < count; d++) {
      differences[d] = roots[d] * (differences[d] + roots[d] * (excesses[d] * reference[d] - pulls[part][d]));
      values[d] = reference[d] + differences[d];
    }
  }
}

// The lower triangle of x x^H at each value, column after column.
DMD_VECTORIZED static void multiply_modes(const chunk* at, double* energies) {
  const size_t count = at->modes.rows;
  const size_t stride = at->modes.stride;
  double* restrict product = at->products.data;
  for (size_t j = 0; j < at->inverses.columns; j++) {
    const double* right = &DMD_AT(at->modes, 0, 2 * j);
    const double* squares = product;
    for (size_t i = j; i < at->inverses.columns; i++, product += 2 * stride) {
      const double* left = &DMD_AT(at->modes, 0, 2 * i);
      for (size_t d = 0; d < count; d++) {
        product[d] = left[d] * right[d] + left[stride + d] * right[stride + d];
        product[stride + d] = left[stride + d] * right[d] - left[d] * right[stride + d];
      }
    }
    energies[j] += cblas_ddot((int)count, squares, 1, &DMD_AT(at->inverses, 0, j), 1);
  }
}

static void transpose_into(dmd_matrix to, dmd_matrix from) {
  cblas_domatcopy(CblasColMajor, CblasTrans, (int)from.rows, (int)from.columns, 1, from.data,
                  (int)from.stride, to.data, (int)to.stride);
}

static void draw_chunk(const pass* in, dmd_random* random, const chunk* at, size_t first, size_t delay,
                       const totals* out) {
  const size_t k = in->problem->mode_count;
  const dmd_matrix directions = dmd_columns(in->problem->directions, first, at->modes.rows);
  const size_t r = directions.rows;
  const dmd_matrix points = dmd_interleaved(
      dmd_ccolumns(in->chain->points, delay * in->problem->directions.columns + first, at->modes.rows));
  dmd_gemm(1, directions, 'T', dmd_interleaved(dmd_ccolumns(in->chain->modes, delay * r, r)), 'T', 0,
           at->reference);
  transpose_into(at->modes, points);
  dmd_assign(at->differences, at->modes);
  dmd_add(at->differences, -1, at->reference);
  for (size_t mode = 0; mode < k; mode++) {
    draw_variances(in, random, at, mode, &out->sums[mode]);
    draw_mode(in, random, at, mode);
  }
  transpose_into(points, at->modes);

  dmd_gemm(1, at->differences, 'T', directions, 'T', 1,
           dmd_interleaved(dmd_ccolumns(out->coordinates, delay * r, r)));
  dmd_gemm(1, at->differences, 'T', at->differences, 'N', 1, out->gram);
  multiply_modes(at, out->energies);
  dmd_gemm(1, at->products, 'T', dmd_columns(at->inverses, in->variances->first_sheared, out->forms.columns),
           'N', 1, out->forms);
}

static void draw_slice(dmd_scope* scope, size_t slice, void* arguments) {
  const pass* in = arguments;
  const size_t k = in->problem->mode_count;
  const size_t start = dmd_slice_start(in->problem->directions.columns, slice);
  const size_t end = dmd_slice_start(in->problem->directions.columns, slice + 1);
  const totals out = totals_of(in, slice);
  dmd_random random = dmd_random_stream(in->seed, in->rank, slice);
  const dmd_matrix space = dmd_zeros(scope, dmd_min(CHUNK, end - start), k * (k + 8));
  for (size_t first = start; first < end; first += CHUNK) {
    const dmd_matrix rows = dmd_rows(space, 0, dmd_min(CHUNK, end - first));
    const chunk at = {dmd_columns(rows, 0, 2 * k), dmd_columns(rows, 2 * k, 2 * k),
                      dmd_columns(rows, 4 * k, 2 * k), dmd_columns(rows, 6 * k, k),
                      dmd_columns(rows, 7 * k, k * (k + 1))};
    for (size_t delay = 0; delay < in->problem->delays; delay++) {
      draw_chunk(in, &random, &at, first, delay, &out);
    }
  }
}

static dmd_cmatrix complex_gram(dmd_scope* scope, dmd_matrix parts) {
  const dmd_cmatrix gram = dmd_czeros(scope, parts.rows / 2, parts.rows / 2);
  for (size_t j = 0; j < gram.rows; j++) {
    for (size_t i = 0; i < gram.rows; i++) {
      DMD_AT(gram, i, j) = DMD_AT(parts, 2 * i, 2 * j) + DMD_AT(parts, 2 * i + 1, 2 * j + 1) +
                           I * (DMD_AT(parts, 2 * i + 1, 2 * j) - DMD_AT(parts, 2 * i, 2 * j + 1));
    }
  }
  return gram;
}

static dmd_cmatrix unpack_forms(dmd_scope* scope, dmd_matrix packed, size_t k) {
  const dmd_cmatrix forms = dmd_czeros(scope, k, k * packed.columns);
  const double complex* entry = (const double complex*)packed.data;
  for (size_t first = 0; first < forms.columns; first += k) {
    for (size_t j = 0; j < k; j++) {
      for (size_t i = j; i < k; i++, entry++) {
        DMD_AT(forms, j, first + i) = conj(*entry);
        DMD_AT(forms, i, first + j) = *entry;
      }
    }
  }
  return forms;
}

// padding padding^H = gram, which is semidefinite, and is overwritten.
static void factor_into(dmd_scope* scope, dmd_cmatrix gram, dmd_cmatrix padding) {
  const int k = (int)gram.rows;
  int* pivots = DMD_NEW(scope, int, gram.rows);
  int rank = 0;
  const int info = LAPACKE_zpstrf_work(LAPACK_COL_MAJOR, 'L', k, gram.data, k, pivots, &rank, -1,
                                       DMD_NEW(scope, double, 2 * gram.rows));
  dmd_lapack_check(scope, info > 0 ? 0 : info, "zpstrf"); // above 0 only tells of a lower rank
  for (int j = 0; j < (int)padding.columns && rank > 0; j++) {
    for (int i = j; i < k && j < rank; i++) {
      DMD_AT(padding, pivots[i] - 1, j) = DMD_AT(gram, i, j);
    }
  }
}

void dmd_draw_points(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain,
                     dmd_cmatrix precision, const double* ridges, dmd_mode_variances* variances) {
  const size_t rows = dmd_direction_count(problem);
  const size_t slice_count = dmd_slice_count(problem->directions.columns);
  pass in = {.problem = problem,
             .chain = chain,
             .precision = precision,
             .ridges = ridges,
             .variances = variances,
             .seed = (uint64_t)(dmd_random_uniform(&chain->random) * 0x1p52),
             .rank = (uint64_t)scope->context->ranks.rank};
  in.totals = dmd_zeros(scope, totals_size(&in), slice_count);
  dmd_parallel_for(scope, slice_count, draw_slice, &in);
  for (size_t slice = 1; slice < slice_count; slice++) {
    dmd_add(dmd_columns(in.totals, 0, 1), 1, dmd_columns(in.totals, slice, 1));
  }
  dmd_ranks_sum(scope, in.totals.data, in.totals.rows);

  const totals all = totals_of(&in, 0);
  variances->sums = all.sums;
  variances->energies = all.energies;
  variances->forms = unpack_forms(scope, all.forms, problem->mode_count);
  dmd_add(dmd_interleaved(chain->modes), 1, dmd_interleaved(all.coordinates));
  const dmd_cmatrix outside = complex_gram(scope, all.gram);
  dmd_cgemm(-1, all.coordinates, 'N', all.coordinates, 'H', 1, outside);
  factor_into(scope, outside, dmd_ccolumns(chain->modes, rows, chain->modes.columns - rows));
}

typedef struct mixture {
  dmd_cmatrix mixing, points;
} mixture;

static void mix_slice(dmd_scope* scope, size_t slice, void* arguments) {
  const mixture* in = arguments;
  const size_t end = dmd_slice_start(in->points.columns, slice + 1);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = dmd_slice_start(in->points.columns, slice); first < end; first += CHUNK) {
    const dmd_cmatrix points = dmd_ccolumns(in->points, first, dmd_min(CHUNK, end - first));
    dmd_cassign(points, dmd_cproduct(scope, in->mixing, 'H', points, 'N'));
    dmd_scratch_rewind(scope, mark);
  }
}

void dmd_mix_points(dmd_scope* scope, dmd_cmatrix mixing, dmd_cmatrix points) {
  if (points.columns > 0) {
    dmd_parallel_for(scope, dmd_slice_count(points.columns), mix_slice, &(mixture){mixing, points});
  }
}

void dmd_points_from_coordinates(const dmd_paired_problem* problem, dmd_chain* chain) {
  const dmd_matrix directions = problem->directions;
  for (size_t delay = 0; delay < problem->delays && directions.columns > 0; delay++) {
    dmd_gemm(1, dmd_interleaved(dmd_ccolumns(chain->modes, delay * directions.rows, directions.rows)), 'N',
             directions, 'N', 0,
             dmd_interleaved(dmd_ccolumns(chain->points, delay * directions.columns, directions.columns)));
  }
}
