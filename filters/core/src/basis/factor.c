#include "basis/factor.h"

#include "basis/axes.h"
#include "basis/gram.h"
#include "basis/low_rank.h"
#include "basis/patches.h"
#include "support/decompose.h"
#include "support/ranks.h"
#include "support/sorting.h"

#include <float.h>
#include <lapacke.h>
#include <math.h>

// The least share of a column's energy that the others must leave unexplained. In single precision the sums
// of a tile are then off by a small part of what the noise adds to them.
static const double LEAST_PIVOT_IN_SINGLE = 1e-5;
static const double LEAST_PIVOT_IN_DOUBLE = 1e-10;
// The weakest direction that a Gram matrix in double shows.
static const double GRAM_FLOOR = 1e-7;

enum { SAMPLE_ROWS = 32 * DMD_TILE_ROWS, LEAST_ROWS_FOR_A_CHOICE = 4 * SAMPLE_ROWS, PROBES = 4 };

bool dmd_factor_is_gathered(const dmd_sketch* sketch) {
  return sketch->few_rows || sketch->weighted_rows < dmd_store_columns(&sketch->store);
}

// Odd, so that the sample does not follow the lines of a grid.
static size_t stride_for(const dmd_sketch* sketch, size_t rows) {
  return sketch->weighted_rows / rows | 1;
}

static void scale_both_sides(dmd_matrix gram, const double* scales) {
  for (size_t j = 0; j < gram.columns; j++) {
    for (size_t i = 0; i <= j; i++) {
      DMD_AT(gram, i, j) = DMD_AT(gram, i, j) * scales[i] * scales[j];
    }
  }
}

typedef struct cholesky {
  dmd_matrix factor; // one row for each pivot above the least
  bool complete;     // those are all but the columns of zeros
  // All pivots but one suit single precision. That one is the mean's, whose noise is averaged away.
  bool noisy;
} cholesky;

static cholesky pivoted_cholesky(dmd_scope* scope, dmd_matrix gram, double least_pivot) {
  const size_t size = gram.rows;
  const dmd_matrix factor = dmd_zeros(scope, size, size);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix work = dmd_copy(scope, gram);
  double* scales = DMD_NEW(scope, double, size);
  size_t nonzero = 0;
  for (size_t j = 0; j < size; j++) {
    scales[j] = DMD_AT(gram, j, j) > 0 ? 1 / sqrt(DMD_AT(gram, j, j)) : 0;
    nonzero += scales[j] > 0;
  }
  scale_both_sides(work, scales);
  lapack_int* order = DMD_NEW(scope, lapack_int, size);
  lapack_int rank = 0;
  // Its code only says whether it stopped early.
  (void)LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', (int)size, work.data, (int)work.stride, order, &rank,
                            least_pivot, DMD_NEW(scope, double, 2 * size));
  dmd_ranks_broadcast(scope, &rank, sizeof rank);
  for (size_t j = 0; j < size && rank > 0; j++) {
    const size_t column = (size_t)order[j] - 1;
    const double norm = sqrt(DMD_AT(gram, column, column));
    for (size_t i = 0; i < dmd_min(j + 1, (size_t)rank); i++) {
      DMD_AT(factor, i, column) = DMD_AT(work, i, j) * norm;
    }
  }
  const bool noisy = nonzero > 1 && (size_t)rank + 1 >= nonzero &&
                     pow(DMD_AT(work, nonzero - 2, nonzero - 2), 2) > LEAST_PIVOT_IN_SINGLE;
  dmd_scratch_rewind(scope, mark);
  return (cholesky){dmd_rows(factor, 0, dmd_max((size_t)rank, 1)), (size_t)rank == nonzero,
                    !dmd_ranks_any(scope, !noisy)};
}

// Products of floats must neither overflow nor lose digits to underflow.
static bool suits_single(const dmd_sketch* sketch, dmd_matrix gram) {
  bool suits = sketch->store.value_size == sizeof(float);
  for (size_t j = 0; j < gram.rows; j++) {
    const double mean_square = DMD_AT(gram, j, j) / (double)sketch->weighted_rows;
    suits = suits && mean_square < 1e30 && (mean_square > 1e-26 || mean_square == 0);
  }
  return suits && dmd_norm(gram) > 0;
}

// Only on a long record would the noise be dropped anyway.
static bool may_be_low_rank(const dmd_sketch* sketch) {
  return sketch->rank > 0 && sketch->final_steps > DMD_ROWS_ALWAYS_KEPT && !sketch->verbatim &&
         sketch->weighted_rows >= LEAST_ROWS_FOR_A_CHOICE && sketch->route != DMD_ROUTE_SAMPLE;
}

void dmd_factor_choose_route(dmd_scope* scope, dmd_sketch* sketch) {
  if (sketch->route != DMD_ROUTE_OPEN) {
    return;
  }
  dmd_route route = DMD_ROUTE_DOUBLE;
  if (sketch->weighted_rows >= LEAST_ROWS_FOR_A_CHOICE) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_matrix gram =
        dmd_gram_of(scope, sketch, stride_for(sketch, SAMPLE_ROWS / 2), (dmd_matrix){0}, NULL);
    const cholesky sampled = pivoted_cholesky(scope, gram, 100 * GRAM_FLOOR * GRAM_FLOOR);
    if (suits_single(sketch, gram) && sampled.noisy) {
      route = DMD_ROUTE_SINGLE;
    } else if (2 * sampled.factor.rows < gram.rows) {
      route = DMD_ROUTE_SAMPLE;
    }
    dmd_scratch_rewind(scope, mark);
  }
  sketch->route = route;
  sketch->sums_wait = may_be_low_rank(sketch) && sketch->store.snapshots < sketch->final_steps &&
                      dmd_count_clear_directions(scope, sketch, sketch->final_steps) >= sketch->rank;
}

// A diag(scales) = U diag(values) vt
typedef struct spectrum {
  const double* scales;
  double* values; // falling
  dmd_matrix vt;
} spectrum;

static spectrum shared(dmd_scope* scope, spectrum self) {
  dmd_ranks_broadcast(scope, self.values, self.vt.rows * sizeof(double));
  dmd_ranks_broadcast(scope, self.vt.data, self.vt.rows * self.vt.columns * sizeof(double));
  return self;
}

static spectrum spectrum_of(dmd_scope* scope, dmd_matrix gram, const double* scales) {
  const dmd_symmetric_eigen eigen = dmd_large_symmetric_decomposition(scope, gram);
  for (size_t i = 0; i < gram.rows; i++) {
    eigen.values[i] = sqrt(fmax(eigen.values[i], 0));
  }
  return shared(scope, (spectrum){scales, eigen.values, dmd_transpose(scope, eigen.vectors)});
}

// No column may be much larger than a usual snapshot, or it would drown the others.
static spectrum balanced_spectrum(dmd_scope* scope, dmd_matrix gram, size_t first_snapshot) {
  double* scales = DMD_NEW(scope, double, gram.rows);
  for (size_t j = 0; j < gram.rows; j++) {
    scales[j] = sqrt(DMD_AT(gram, j, j));
  }
  const size_t first = first_snapshot < gram.rows ? first_snapshot : 0;
  const double usual = dmd_quantile(scope, scales + first, gram.rows - first, 0.75);
  for (size_t j = 0; j < gram.rows; j++) {
    scales[j] = fmax(scales[j], usual) > 0 ? 1 / fmax(scales[j], usual) : 1;
  }
  scale_both_sides(gram, scales);
  return spectrum_of(scope, gram, scales);
}

static dmd_matrix leading_rows(dmd_scope* scope, const spectrum* self, size_t count) {
  const dmd_matrix rows = dmd_copy(scope, dmd_rows(self->vt, 0, count));
  dmd_scale_rows(rows, self->values);
  return rows;
}

static dmd_matrix unscaled_rows(dmd_scope* scope, const spectrum* self, size_t count) {
  const dmd_matrix rows = leading_rows(scope, self, count);
  for (size_t j = 0; j < rows.columns; j++) {
    dmd_scale(dmd_columns(rows, j, 1), 1 / self->scales[j]);
  }
  return rows;
}

static dmd_matrix factor_above(dmd_scope* scope, const spectrum* self, double floor) {
  return unscaled_rows(scope, self,
                       dmd_max(dmd_count_above(self->values, self->vt.rows, floor * self->values[0]), 1));
}

typedef struct refinement {
  spectrum spectrum;
  double rest; // the norm of what lies outside it, as random probes show
} refinement;

// A = B diag(s) V^T with B nearly orthonormal, and B = Q R by its own Gram matrix. That is as accurate as a
// thin SVD.
static refinement refine(dmd_scope* scope, const dmd_sketch* sketch, const spectrum* coarse, size_t count,
                         double floor, size_t tile_stride, const dmd_reduced* reduced) {
  const size_t columns = coarse->vt.columns;
  const size_t probes = count < columns ? PROBES : 0;
  const spectrum floored = {coarse->scales, DMD_NEW(scope, double, count), dmd_rows(coarse->vt, 0, count)};
  const dmd_matrix whitening = dmd_zeros(scope, columns, count + probes);
  const dmd_matrix outside = dmd_random_signs(scope, probes, columns);
  dmd_remove_span(scope, outside, floored.vt);
  for (size_t k = 0; k < count; k++) {
    floored.values[k] = fmax(coarse->values[k], fmax(floor * coarse->values[0], DBL_MIN));
  }
  for (size_t k = 0; k < count + probes; k++) {
    for (size_t j = 0; j < columns; j++) {
      const double entry =
          k < count ? DMD_AT(coarse->vt, k, j) / floored.values[k] : DMD_AT(outside, k - count, j);
      DMD_AT(whitening, j, k) = coarse->scales[j] * entry;
    }
  }
  if (reduced != NULL) {
    dmd_assign(reduced->functions, unscaled_rows(scope, &floored, count));
  }
  const dmd_matrix gram = dmd_gram_of(scope, sketch, tile_stride, whitening, reduced);
  double rest = 0;
  for (size_t k = count; k < gram.rows; k++) {
    rest += DMD_AT(gram, k, k) / PROBES;
  }
  if (!(dmd_norm(gram) < DBL_MAX)) {
    return (refinement){*coarse, INFINITY};
  }
  const spectrum second = spectrum_of(scope, dmd_block(gram, 0, count, 0, count), NULL);
  const dmd_svd svd =
      dmd_singular_decomposition(scope, dmd_product(scope, leading_rows(scope, &second, count), 'N',
                                                    leading_rows(scope, &floored, count), 'N'));
  return (refinement){shared(scope, (spectrum){coarse->scales, svd.values, svd.vt}), sqrt(rest)};
}

static double norm_from(const spectrum* self, size_t first) {
  return dmd_norm(dmd_matrix_view(self->values + first, self->vt.rows - first, 1));
}

static void forget_reduced(dmd_solve* solve) {
  dmd_arena_free(&solve->memory, solve->reduced.shapes);
  dmd_arena_free(&solve->memory, solve->reduced.functions.data);
  solve->reduced = (dmd_reduced){0};
}

// NULL unless memory allows it, and the fit sees every row.
static const dmd_reduced* reserve_reduced(dmd_scope* scope, dmd_sketch* sketch, size_t count) {
  const dmd_store* store = &sketch->store;
  dmd_solve* solve = &sketch->solve;
  if (sketch->own_rows < store->rows ||
      dmd_store_snapshot_slot(store, store->snapshots) + count > store->slot_limit) {
    return NULL;
  }
  const size_t columns = dmd_store_columns(store);
  solve->reduced.functions = dmd_matrix_view(
      dmd_arena_reserve(scope, &solve->memory, count * columns, sizeof(double)), count, columns);
  solve->reduced.shapes = dmd_arena_reserve(scope, &solve->memory, count * store->tile_count,
                                            store->tile_rows * store->value_size);
  return &solve->reduced;
}

// No data if that route does not lead there.
static dmd_matrix factor_by_sample(dmd_scope* scope, dmd_sketch* sketch) {
  enum { SPARE = 2, ROUNDINGS = 8 };
  const size_t columns = dmd_store_columns(&sketch->store);
  const size_t tile_stride = stride_for(sketch, dmd_max(SAMPLE_ROWS, 4 * columns));
  const dmd_matrix gram = dmd_gram_of(scope, sketch, tile_stride, (dmd_matrix){0}, NULL);
  const double reference = sqrt(DMD_AT(gram, 0, 0));
  if (!(dmd_norm(gram) > 0 && dmd_norm(gram) < 1e300)) {
    return (dmd_matrix){0};
  }
  spectrum sampled = balanced_spectrum(scope, gram, 1 + sketch->store.directions);
  if (sketch->precision < GRAM_FLOOR / 4) {
    sampled = refine(scope, sketch, &sampled, columns, GRAM_FLOOR, tile_stride, NULL).spectrum;
  }
  // Rounding errors follow the size of the values, not of their differences.
  const double offset = reference * dmd_norm(dmd_matrix_view((double*)sampled.scales + 1, columns - 1, 1));
  const double allowed =
      ROUNDINGS * fmax(sketch->precision, 2e-15) * hypot(1, offset / norm_from(&sampled, 0));
  const double plateau = fmax(2 * sampled.values[columns / 4], sketch->precision / 8 * sampled.values[0]);
  const size_t count = dmd_count_above(sampled.values, columns, plateau) + SPARE;
  if (4 * count > columns + 4 * SPARE || norm_from(&sampled, count) > allowed * norm_from(&sampled, 0)) {
    return (dmd_matrix){0};
  }
  const refinement whole =
      refine(scope, sketch, &sampled, count, DBL_EPSILON, 1, reserve_reduced(scope, sketch, count));
  return whole.rest <= allowed * norm_from(&whole.spectrum, 0)
             ? factor_above(scope, &whole.spectrum, GRAM_FLOOR * GRAM_FLOOR)
             : (dmd_matrix){0};
}

static void require_in_range(dmd_scope* scope, const dmd_sketch* sketch, double norm) {
  DMD_REQUIRE(scope, norm < 1e145, DMD_BAD_INPUT,
              "Array '%s' has values too large to be squared. Scale it down, or list its markers of missing "
              "data in FillValues.",
              sketch->name);
}

static dmd_matrix factor_in_double(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_matrix gram = dmd_gram_complete(scope, sketch);
  require_in_range(scope, sketch, sqrt(dmd_norm(gram)));
  const cholesky direct = pivoted_cholesky(scope, gram, LEAST_PIVOT_IN_DOUBLE);
  if (direct.complete) {
    return direct.factor;
  }
  const spectrum coarse = balanced_spectrum(scope, gram, 1 + sketch->store.directions);
  // Floats hold nothing that the Gram matrix does not show.
  if (sketch->precision > GRAM_FLOOR / 4) {
    return factor_above(scope, &coarse, GRAM_FLOOR / 4);
  }
  const refinement fine = refine(scope, sketch, &coarse, gram.rows, GRAM_FLOOR, 1, NULL);
  return factor_above(scope, &fine.spectrum, GRAM_FLOOR * GRAM_FLOOR);
}

static dmd_matrix whole_factor(dmd_scope* scope, dmd_sketch* sketch) {
  sketch->solve.single = false;
  if (sketch->route == DMD_ROUTE_SINGLE) {
    dmd_reserve_patches(scope, sketch);
    const dmd_matrix gram = dmd_gram_complete(scope, sketch);
    const cholesky direct = suits_single(sketch, gram)
                                ? pivoted_cholesky(scope, gram, LEAST_PIVOT_IN_SINGLE / (double)gram.rows)
                                : (cholesky){0};
    if (direct.noisy) {
      sketch->solve.single = true;
      return direct.factor;
    }
    dmd_forget_patches(&sketch->solve);
  } else if (sketch->route == DMD_ROUTE_SAMPLE) {
    const dmd_matrix factor = factor_by_sample(scope, sketch);
    if (factor.data != NULL) {
      return factor;
    }
    forget_reduced(&sketch->solve);
  }
  if (sketch->route != DMD_ROUTE_DOUBLE) {
    sketch->route = DMD_ROUTE_DOUBLE;
    sketch->gram_columns = 0;
  }
  return factor_in_double(scope, sketch);
}

static void set_factor(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix factor, bool partial) {
  dmd_solve* solve = &sketch->solve;
  dmd_arena_free(&solve->memory, solve->factor.data);
  solve->factor = (dmd_matrix){0};
  solve->factor = dmd_shared_copy(scope, &solve->memory, factor);
  solve->partial = partial;
  solve->rest = 0;
  require_in_range(scope, sketch, dmd_norm(solve->factor));
}

static bool wants_low_rank(const dmd_sketch* sketch) {
  return may_be_low_rank(sketch) && sketch->store.snapshots > DMD_ROWS_ALWAYS_KEPT &&
         sketch->rank <= sketch->solve.clear_directions;
}

// Returns whether that route leads there.
static bool set_low_rank_factor(dmd_scope* scope, dmd_sketch* sketch) {
  dmd_solve* solve = &sketch->solve;
  dmd_low_rank found = dmd_low_rank_factor(scope, sketch, sketch->rank);
  solve->clear_directions = found.directions;
  if (found.factor.rows == 0) {
    return false;
  }
  set_factor(scope, sketch, found.factor, false);
  dmd_ranks_broadcast(scope, &found.rest, sizeof found.rest);
  solve->rest = found.rest;
  solve->single = sketch->route == DMD_ROUTE_SINGLE &&
                  found.rest > LEAST_PIVOT_IN_SINGLE *
                                   pow(dmd_norm(dmd_columns(solve->factor, 1, solve->factor.columns - 1)), 2);
  return true;
}

void dmd_factor_compute(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  sketch->solve.single = false;
  sketch->solve.clear_directions = SIZE_MAX;
  forget_reduced(&sketch->solve);
  if (dmd_factor_is_gathered(sketch)) {
    set_factor(scope, sketch, dmd_sketch_gather(scope, sketch), false);
  } else {
    dmd_factor_choose_route(scope, sketch);
    if (!wants_low_rank(sketch) || !set_low_rank_factor(scope, sketch)) {
      set_factor(scope, sketch, whole_factor(scope, sketch), false);
    }
  }
  dmd_scratch_rewind(scope, mark);
}

bool dmd_factor_follow_rank(dmd_scope* scope, dmd_sketch* sketch) {
  const bool is_low_rank = dmd_solve_is_low_rank(&sketch->solve);
  if (is_low_rank && !wants_low_rank(sketch)) {
    set_factor(scope, sketch, whole_factor(scope, sketch), false);
    return true;
  }
  return !is_low_rank && wants_low_rank(sketch) && set_low_rank_factor(scope, sketch);
}

void dmd_factor_for_checks(dmd_scope* scope, dmd_sketch* sketch) {
  if (!sketch->verbatim) {
    dmd_factor_compute(scope, sketch);
    return;
  }
  forget_reduced(&sketch->solve);
  const dmd_mark mark = dmd_scratch_mark(scope);
  set_factor(scope, sketch, dmd_sketch_signed_sum(scope, sketch), true);
  dmd_scratch_rewind(scope, mark);
}

void dmd_factor_along(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix gram, dmd_matrix span) {
  const spectrum found = balanced_spectrum(scope, gram, 1);
  set_factor(scope, sketch, dmd_product(scope, factor_above(scope, &found, GRAM_FLOOR), 'N', span, 'T'),
             true);
}
