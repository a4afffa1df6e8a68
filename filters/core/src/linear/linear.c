#include "linear/linear.h"

#include "control/control.h"
#include "forecast/fitter.h"
#include "linear/automatic.h"
#include "linear/forced.h"
#include "linear/optimized.h"
#include "linear/sparsity.h"
#include "pairs/even_pairs.h"
#include "pairs/pairs.h"
#include "support/decompose.h"

#include <math.h>

static dmd_order identified_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_structure structure = dmd_identify(scope, series, &(dmd_settings){0});
  const dmd_mark identified = dmd_scratch_mark(scope);
  const size_t rows = dmd_count_above(series->singular_values, series->coordinates.rows, series->rounding);
  const bool is_whole = structure.misfit * sqrt((double)structure.clock.steps) < 10 * series->rounding;
  dmd_order order = {structure.rank, structure.delays, structure.directions,
                     dmd_czeros(scope, settings->delays == 0 ? structure.count : 0, 1)};
  for (size_t i = 0; i < order.expected.rows; i++) {
    order.expected.data[i] = dmd_power(structure.modes[i].exponent, 1);
  }
  if (settings->rank > 0) {
    order.rank = is_whole ? dmd_min((size_t)settings->rank, structure.rank) : (size_t)settings->rank;
  }
  const size_t least = (order.rank + rows - 1) / dmd_max(rows, 1);
  order.delays = settings->delays > 0 ? (size_t)settings->delays : dmd_max(order.delays, least);
  while (settings->delays == 0 && order.delays > 1 &&
         dmd_window_starts(scope, &series->timeline, order.delays + 1).count < order.rank) {
    order.delays -= 1 + order.delays / 4;
  }
  DMD_REQUIRE(
      scope, order.delays >= least || settings->rank + settings->delays > 0 || series->timeline.even,
      DMD_BAD_INPUT,
      "Lost steps leave too few runs of %zu steps in a row, which this method needs for this data. Use "
      "Dynamic Mode Decomposition with Method Automatic, or Bayesian DMD with Model State Space.",
      least + 1);
  dmd_scratch_release(scope, mark, identified);
  return order;
}

static dmd_order order_of_pairs(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                                bool needs_directions) {
  dmd_require_pairs(scope, &series->timeline);
  const bool is_given = settings->rank > 0 && settings->delays == 1 && !needs_directions;
  dmd_order order =
      is_given ? (dmd_order){(size_t)settings->rank, .delays = 1} : identified_order(scope, series, settings);
  const size_t rows = dmd_count_above(series->singular_values, series->coordinates.rows, series->rounding);
  const size_t pairs = dmd_pair_starts(scope, &series->timeline, order.delays).count;
  order.rank = dmd_min(order.rank, dmd_min(rows * order.delays, pairs));
  return order;
}

dmd_order dmd_choose_pair_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const dmd_order order = order_of_pairs(scope, series, settings, true);
  dmd_warn_if_cut(scope, settings, order.rank, order.delays);
  return order;
}

static dmd_fit fit_by_method(dmd_scope* scope, const dmd_series* series,
                             const dmd_linear_settings* settings) {
  if (settings->method == DMD_METHOD_AUTOMATIC) {
    const dmd_structure structure = dmd_identify_forced(scope, series, &settings->common);
    return dmd_fit_of_structure(scope, series, &structure);
  }
  if (settings->common.forcing != NULL) {
    return dmd_exact_forced_fit(scope, series, &settings->common);
  }
  if (settings->method == DMD_METHOD_OPTIMIZED) {
    const dmd_structure structure = dmd_identify(scope, series, &settings->common);
    return dmd_refine_structure(scope, series, &structure);
  }
  series = dmd_with_even_pairs(scope, series);
  const dmd_order order =
      order_of_pairs(scope, series, &settings->common, settings->method == DMD_METHOD_OPTIMAL_LOW_RANK);
  dmd_fit fit = dmd_nearest_one_step_fit(scope, series, settings->method, order);
  fit.time_step = series->timeline.time_step;
  return fit;
}

static dmd_fit fit_modes(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                         const void* arguments) {
  (void)basis;
  const dmd_linear_settings* settings = arguments;
  DMD_REQUIRE(scope, (unsigned)settings->method <= DMD_METHOD_OPTIMIZED, DMD_BAD_SETTING,
              "There is no Method %d.", (int)settings->method);
  DMD_REQUIRE(scope, settings->sparsity >= 0 && isfinite(settings->sparsity), DMD_BAD_SETTING,
              "Sparsity is %g. Set it above 0, such as 0.01, or to 0 to keep every mode.",
              settings->sparsity);
  DMD_REQUIRE(scope,
              settings->common.forcing == NULL ||
                  (settings->method <= DMD_METHOD_EXACT && settings->sparsity == 0),
              DMD_BAD_SETTING,
              "A forcing needs Method Automatic or Exact, and Sparsity 0. Set those, or remove the forcing.");
  dmd_fit fit = fit_by_method(scope, series, settings);
  size_t rank = fit.count;
  for (size_t i = 0; i < fit.count; i++) {
    rank += fit.paired[i];
  }
  dmd_warn_if_cut(scope, &settings->common, rank, fit.delays);
  if (settings->sparsity > 0 && fit.count > 0) {
    dmd_keep_sparse_modes(scope, series, settings->sparsity, &fit);
  }
  return fit;
}

dmd_status dmd_fit_linear(dmd_context* context, dmd_basis* basis, const dmd_linear_settings* settings,
                          dmd_model** model) {
  const dmd_fitter fitter = {.fit = fit_modes, .settings = settings, .common = &settings->common};
  return dmd_model_fit(context, basis, &fitter, model);
}
