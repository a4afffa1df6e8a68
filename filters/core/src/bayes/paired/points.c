#include "bayes/paired/points.h"

#include "support/decompose.h"
#include "support/ranks.h"
#include "support/threads.h"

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
  dmd_cmatrix gram;        // D D^H
  dmd_matrix forms;        // a column for each sheared mode: the form's lower triangle, packed
  double *sums, *energies;
} totals;

static size_t totals_size(const pass* in) {
  const size_t k = in->problem->mode_count;
  return k * (2 * dmd_direction_count(in->problem) + 2 * k + (k + 1) * in->variances->sheared_count + 2);
}

static totals totals_of(const pass* in, size_t slice) {
  const size_t k = in->problem->mode_count;
  const size_t rows = dmd_direction_count(in->problem);
  double complex* start = (double complex*)&DMD_AT(in->totals, 0, slice);
  double* sums = (double*)(start + k * (rows + k));
  return (totals){dmd_cmatrix_view(start, k, rows), dmd_cmatrix_view(start + k * rows, k, k),
                  dmd_matrix_view(sums + 2 * k, k * (k + 1), in->variances->sheared_count), sums, sums + k};
}

// Writes 1 / v^2 for each mode at one value.
static void draw_variances(const pass* in, dmd_random* random, const double complex* modes, double* inverses,
                           double* sums) {
  const dmd_paired_problem* problem = in->problem;
  for (size_t i = 0; i < problem->mode_count; i++) {
    const double size = dmd_squared_magnitude(modes[i]);
    if (problem->prior == DMD_PRIOR_SPARSE) {
      const double variance =
          dmd_random_gig(random, problem->sparsities[i], 2 * size / in->chain->noise_variance, 0);
      inverses[i] = 1 / variance;
      sums[i] += variance;
    } else {
      inverses[i] = dmd_random_gamma(random, problem->shape + 1) / (problem->rate + size);
      sums[i] += inverses[i];
    }
  }
}

// Draws the modes in turn at each of a few values. `inverses` is k x values, like the other three.
static void draw_differences(const pass* in, dmd_random* random, dmd_cmatrix reference, dmd_matrix inverses,
                             dmd_cmatrix differences) {
  const size_t k = differences.rows;
  const double noise_variance = in->chain->noise_variance;
  const double prior_weight = noise_variance / dmd_prior_unit(in->problem, in->chain);
  for (size_t i = 0; i < k; i++) {
    const double* couplings = (const double*)&DMD_AT(in->precision, 0, i);
    double noise[2 * CHUNK];
    dmd_random_normals(random, sqrt(noise_variance / 2), noise, 2 * differences.columns);
    for (size_t d = 0; d < differences.columns; d++) {
      DMD_AT(differences, i, d) = 0;
      const double* others = (const double*)&DMD_AT(differences, 0, d);
      double straight[2] = {0};
      double crossed[2] = {0};
      for (size_t l = 0; l < 2 * k; l += 2) {
        for (size_t part = 0; part < 2; part++) {
          straight[part] += couplings[l + part] * others[l + part];
          crossed[part] += couplings[l + part] * others[l + 1 - part];
        }
      }
      const double complex pull = straight[0] + straight[1] + I * (crossed[0] - crossed[1]);
      const double ridge = prior_weight * DMD_AT(inverses, i, d);
      const double share = 1 / (couplings[2 * i] + ridge);
      DMD_AT(differences, i, d) = share * ((in->ridges[i] - ridge) * DMD_AT(reference, i, d) - pull) +
                                  sqrt(share) * (noise[2 * d] + I * noise[2 * d + 1]);
    }
  }
}

// The lower triangle of x x^H, column after column, as real and imaginary parts.
static void pack_outer_product(const double complex* x, size_t k, double* restrict packed) {
  for (size_t j = 0; j < k; j++) {
    for (size_t i = j; i < k; i++) {
      *packed++ = creal(x[i]) * creal(x[j]) + cimag(x[i]) * cimag(x[j]);
      *packed++ = cimag(x[i]) * creal(x[j]) - creal(x[i]) * cimag(x[j]);
    }
  }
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

static void draw_slice(dmd_scope* scope, size_t slice, void* arguments) {
  const pass* in = arguments;
  const dmd_matrix all_directions = in->problem->directions;
  const size_t k = in->problem->mode_count;
  const size_t r = all_directions.rows;
  const size_t values = all_directions.columns;
  const size_t end = dmd_slice_start(values, slice + 1);
  const size_t chunk = dmd_min(CHUNK, end - dmd_slice_start(values, slice));
  const totals out = totals_of(in, slice);
  dmd_random random = dmd_random_stream(in->seed, in->rank, slice);
  dmd_cmatrix reference = dmd_czeros(scope, k, chunk);
  dmd_cmatrix differences = dmd_czeros(scope, k, chunk);
  dmd_matrix inverses = dmd_zeros(scope, k, chunk);
  dmd_matrix sheared_inverses = dmd_zeros(scope, out.forms.columns, chunk);
  dmd_matrix products = dmd_zeros(scope, out.forms.rows, chunk);
  for (size_t first = dmd_slice_start(values, slice); first < end; first += chunk) {
    const size_t count = dmd_min(chunk, end - first);
    reference.columns = differences.columns = sheared_inverses.columns = products.columns = count;
    const dmd_matrix directions = dmd_columns(all_directions, first, count);
    for (size_t delay = 0; delay < in->problem->delays; delay++) {
      const dmd_cmatrix points = dmd_ccolumns(in->chain->points, delay * values + first, count);
      dmd_gemm(1, dmd_interleaved(dmd_ccolumns(in->chain->modes, delay * r, r)), 'N', directions, 'N', 0,
               dmd_interleaved(reference));
      for (size_t d = 0; d < count; d++) {
        draw_variances(in, &random, &DMD_AT(points, 0, d), &DMD_AT(inverses, 0, d), out.sums);
      }
      for (size_t i = 0; i < k * count; i++) {
        differences.data[i] = points.data[i] - reference.data[i];
      }
      draw_differences(in, &random, reference, inverses, differences);
      for (size_t d = 0; d < count; d++) {
        for (size_t i = 0; i < k; i++) {
          DMD_AT(points, i, d) = DMD_AT(reference, i, d) + DMD_AT(differences, i, d);
          out.energies[i] += DMD_AT(inverses, i, d) * dmd_squared_magnitude(DMD_AT(points, i, d));
        }
        for (size_t turn = 0, i = in->variances->first_sheared; turn < out.forms.columns; turn++, i++) {
          DMD_AT(sheared_inverses, turn, d) = DMD_AT(inverses, i < k ? i : i - k, d);
        }
        pack_outer_product(&DMD_AT(points, 0, d), k, &DMD_AT(products, 0, d));
      }
      dmd_gemm(1, dmd_interleaved(differences), 'N', directions, 'T', 1,
               dmd_interleaved(dmd_ccolumns(out.coordinates, delay * r, r)));
      dmd_cgemm(1, differences, 'N', differences, 'H', 1, out.gram);
      dmd_gemm(1, products, 'N', sheared_inverses, 'T', 1, out.forms);
    }
  }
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
  dmd_cgemm(-1, all.coordinates, 'N', all.coordinates, 'H', 1, all.gram);
  factor_into(scope, all.gram, dmd_ccolumns(chain->modes, rows, chain->modes.columns - rows));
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
