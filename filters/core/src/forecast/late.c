// Such a map fits its own steps exactly, and is wild away from them. So it is tested as it will be used:
// fitted afresh up to each origin, and run on from there.
#include "forecast/late.h"

#include "forecast/holdout.h"
#include "model/expansion.h"
#include "pairs/one_step.h"
#include "pairs/pairs.h"
#include "support/decompose.h"

#include <math.h>

// A longer part holds more of how a flow settles, and a shorter one less of what it has left behind.
static const size_t LATE_SHARES[] = {3, 6};

enum { MOST_STEPS = 4500, ORIGINS = 6, FORECASTS_OF_AN_ORIGIN = 8 };

// Each direction of the map costs a field. It is sought among the leading rows of the coordinates.
enum { MOST_RANK = 32, MOST_ROWS = 128 };

// Of the errors. So few origins may owe a smaller gain to luck, and the test ends early at as clear a loss.
static const double CLEARLY_BETTER = 0.5;

typedef struct trial {
  dmd_model* model;
  const dmd_series* series;
  dmd_series leading;
  size_t steps; // that a map is fitted to
  size_t origins[ORIGINS];
  dmd_late_map maps[ORIGINS];
} trial;

// Exact DMD at a high rank: the weak directions hold the transients by which a flow settles.
static dmd_fit fit_exactly(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                           const void* settings) {
  (void)basis;
  (void)settings;
  const size_t rows =
      dmd_max(dmd_count_above(series->singular_values, series->coordinates.rows, series->rounding), 1);
  const size_t delays = dmd_max(dmd_min(MOST_RANK / rows, series->coordinates.columns / 3), 1);
  const size_t pairs = dmd_pair_starts(scope, &series->timeline, delays).count;
  return dmd_one_step_fit(
      scope, series, DMD_METHOD_EXACT,
      (dmd_order){dmd_min(dmd_min(rows * delays, pairs), MOST_RANK), delays, .directions = rows});
}

typedef struct map_call {
  const trial* of;
  size_t last_step;
  dmd_arena* arena;
  dmd_model* part;
  dmd_late_map map;
} map_call;

static void fit_part(dmd_scope* scope, void* arguments) {
  map_call* call = arguments;
  const dmd_model* whole = call->of->model;
  const size_t steps = call->of->steps;
  const dmd_fitter fitter = {.fit = fit_exactly, .common = &(dmd_settings){.stable = true}};
  const dmd_matrix to_series =
      dmd_fit_part(scope, &call->of->leading, call->last_step + 1 - steps, steps, &fitter, &call->part);
  const dmd_model* part = call->part;
  const size_t count = part->expansion.count;
  const dmd_cmatrix terms =
      dmd_cmatrix_view(dmd_arena_allocate(scope, call->arena, 2 * count, sizeof(double complex)), count, 2);
  for (size_t i = 0; i < count; i++) {
    DMD_AT(terms, i, 0) = part->dynamics.modes[i].logarithm * (whole->time_step / part->time_step);
    DMD_AT(terms, i, 1) = DMD_AT(part->expansion.coefficients, i, steps - 1);
  }
  call->map =
      (dmd_late_map){terms, dmd_keep(scope, call->arena,
                                     dmd_product(scope, to_series, 'N', dmd_mode_columns(scope, part), 'N'))};
}

// In the series's coordinates. No rows if those steps are too few or too plain to fit.
static dmd_late_map fit_map(dmd_scope* scope, const trial* self, size_t last_step) {
  map_call call = {.of = self, .last_step = last_step, .arena = &scope->scratch};
  dmd_try_fit(scope, fit_part, &call, &call.part);
  dmd_model_destroy(call.part);
  return call.map;
}

dmd_matrix dmd_late_map_at(dmd_scope* scope, const dmd_late_map* map, double steps) {
  const dmd_cmatrix coefficients = dmd_ccopy(scope, dmd_ccolumns(map->terms, 1, 1));
  for (size_t i = 0; i < coefficients.rows; i++) {
    coefficients.data[i] *= cexp(DMD_AT(map->terms, i, 0) * steps);
  }
  return dmd_product(scope, map->weights, 'N', dmd_interleaved(coefficients), 'N');
}

// From the first origins, at `lead` steps to just under twice that, over the largest singular value.
static dmd_matrix misses_at(dmd_scope* scope, const trial* self, size_t origins, size_t lead) {
  const size_t each = dmd_min(lead, FORECASTS_OF_AN_ORIGIN);
  const dmd_matrix truth = self->series->coordinates;
  const dmd_matrix misses = dmd_zeros(scope, truth.rows, origins * each);
  size_t count = 0;
  for (size_t k = 0; k < origins * each; k++) {
    const size_t origin = self->origins[k / each];
    const size_t step = origin + lead + k % each * lead / each;
    if (step < truth.columns) {
      const dmd_matrix miss = dmd_columns(misses, count++, 1);
      dmd_assign(miss, dmd_columns(truth, step, 1));
      dmd_add(
          miss, -1,
          dmd_late_map_at(scope, &self->maps[k / each], dmd_model_steps_between(self->model, origin, step)));
    }
  }
  dmd_scale(misses, 1 / self->model->singular_values[0]);
  return dmd_columns(misses, 0, count);
}

// Its RMS error over the blend's: at all the leads together, or as their geometric mean if that is worse. The
// long leads have few samples, and luck there must not decide alone.
static double error_ratio(dmd_scope* scope, const trial* self, size_t origins, double floor) {
  const dmd_forecast_part* part = &self->model->forecast;
  double own = 0;
  double blend = 0;
  double logarithms = 0;
  for (size_t k = 1; k < part->lead_count; k++) {
    const dmd_matrix misses = misses_at(scope, self, origins, (size_t)1 << (k - 1));
    const double mean_square = pow(dmd_norm(misses), 2) / (double)misses.columns + floor;
    own += mean_square;
    logarithms += log(mean_square / part->leads[k].mean_square) / (double)(part->lead_count - 1);
    blend += part->leads[k].mean_square;
  }
  return fmax(sqrt(own / blend), exp(logarithms / 2));
}

static void describe_leads(dmd_scope* scope, const trial* self, const dmd_frame* frame, double floor,
                           double misfit_level) {
  dmd_forecast_part* part = &self->model->forecast;
  for (size_t k = 1; k < part->lead_count; k++) {
    dmd_lead* lead = &part->leads[k];
    const dmd_errors errors =
        dmd_split_errors(scope, frame, misses_at(scope, self, ORIGINS, (size_t)1 << (k - 1)), floor);
    const double mean_square = fmax(errors.inside + errors.outside, lead[-1].mean_square * (k > 1));
    const double scale = mean_square / (errors.inside + errors.outside);
    *lead = (dmd_lead){.steps = lead->steps,
                       .shares[DMD_WAY_MODES] = 1,
                       .unblended = fmax(lead->unblended * lead->mean_square / mean_square, 1)};
    dmd_describe_spread(scope, self->model, frame, misfit_level, (dmd_matrix[2]){errors.values},
                        scale * errors.inside, scale * errors.outside, lead);
  }
}

// The same over all origins, unless it is clearly lost before.
static double test_maps(dmd_scope* scope, trial* self, double floor) {
  const size_t steps = self->model->step_count;
  double ratio = 0;
  for (size_t k = 0; k < ORIGINS && ratio < 1 / CLEARLY_BETTER; k++) {
    self->origins[k] = steps - 1 - dmd_max(steps / DMD_HELD_OUT_SHARE * (ORIGINS - k) / ORIGINS, 1);
    self->maps[k] = fit_map(scope, self, self->origins[k]);
    ratio = self->maps[k].terms.rows > 0 ? error_ratio(scope, self, k + 1, floor) : INFINITY;
  }
  return ratio;
}

// A mean that was subtracted leaves an offset in the modes' own shapes. A constant row lets a map tell it
// apart.
static dmd_series leading_rows(dmd_scope* scope, const dmd_series* series) {
  const size_t rows = dmd_min(series->coordinates.rows, MOST_ROWS);
  const size_t steps = series->coordinates.columns;
  dmd_series leading = *series;
  leading.coordinates = dmd_zeros(scope, rows + series->mean_subtracted, steps);
  dmd_assign(dmd_rows(leading.coordinates, 0, rows), dmd_rows(series->coordinates, 0, rows));
  for (size_t j = 0; j < steps && series->mean_subtracted; j++) {
    DMD_AT(leading.coordinates, rows, j) = series->singular_values[0] / sqrt((double)steps);
  }
  leading.first_array = dmd_zeros(scope, 0, leading.coordinates.rows);
  leading.to_whole = dmd_zeros(scope, series->coordinates.rows, leading.coordinates.rows);
  dmd_assign(dmd_square(leading.to_whole, 0, rows), dmd_identity(scope, rows));
  leading.mean_subtracted = false;
  return leading;
}

bool dmd_try_late_map(dmd_scope* scope, dmd_model* model, const dmd_series* series, const dmd_frame* frame,
                      double floor, double misfit_level) {
  trial self = {.model = model, .series = series, .leading = leading_rows(scope, series)};
  double least = CLEARLY_BETTER;
  for (size_t k = 0; k < sizeof LATE_SHARES / sizeof *LATE_SHARES; k++) {
    trial other = self;
    other.steps = dmd_min(model->step_count, MOST_STEPS) / LATE_SHARES[k];
    const double ratio = test_maps(scope, &other, floor);
    if (ratio < least) {
      self = other;
      least = CLEARLY_BETTER * ratio;
    }
  }
  const dmd_late_map map = self.steps > 0 ? fit_map(scope, &self, model->step_count - 1) : (dmd_late_map){0};
  if (map.terms.rows == 0) {
    return false;
  }
  describe_leads(scope, &self, frame, floor, misfit_level);
  const dmd_svd svd = dmd_singular_decomposition(scope, map.weights);
  const dmd_matrix directions = dmd_columns(
      svd.u, 0, dmd_count_above(svd.values, dmd_min(svd.count, MOST_RANK), 1e-12 * svd.values[0]));
  model->forecast.late =
      (dmd_late_map){dmd_model_ckeep(scope, model, map.terms, map.terms.rows, 2),
                     dmd_keep(scope, &model->arena, dmd_product(scope, directions, 'T', map.weights, 'N'))};
  model->forecast.late_directions = dmd_keep(scope, &model->arena, directions);
  return true;
}
