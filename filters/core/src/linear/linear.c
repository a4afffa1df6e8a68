#include "linear/linear.h"

#include "linear/even_order.h"
#include "linear/noise.h"
#include "linear/one_step.h"
#include "linear/optimized.h"
#include "linear/pairs.h"
#include "linear/sparsity.h"

#include <math.h>

static double tolerance_of(const dmd_series* series, const dmd_settings* settings) {
  return settings->rank > 0 ? series->rounding : dmd_negligible_level(series);
}

static dmd_order choose_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                              bool from_pairs) {
  const size_t rank = (size_t)settings->rank;
  const size_t delays = (size_t)settings->delays;
  if (from_pairs) {
    return dmd_even_order(scope, series, rank, delays, tolerance_of(series, settings));
  }
  DMD_REQUIRE(scope, delays < series->coordinates.columns, DMD_TOO_FEW_STEPS,
              "Delays = %zu needs more steps than that, and there are %zu. Lower Delays, or set it to 0.",
              delays, series->coordinates.columns);
  dmd_order order = dmd_uneven_order(scope, series, rank, tolerance_of(series, settings));
  order.delays = delays > 0 ? delays : order.delays;
  return order;
}

static void warn_if_cut(dmd_scope* scope, const dmd_settings* settings, size_t rank, size_t delays) {
  if (rank < (size_t)settings->rank) {
    dmd_warn(scope,
             "Rank was cut from %d to %zu: that is all that these steps hold above rounding error with "
             "Delays = %zu.",
             settings->rank, rank, delays);
  }
}

// The order of exponentials, if lost steps leave too few unbroken windows and those fit at most `ratio` times
// as badly. They need no steps in a row, but they cannot follow dynamics that noise drives.
static dmd_order mend_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                            dmd_order order, double ratio) {
  if (order.denied_delays == 0) {
    return order;
  }
  const dmd_order uneven = choose_order(scope, series, settings, false);
  return uneven.rank > 0 && uneven.misfit < ratio * order.misfit ? uneven : order;
}

static dmd_order automatic_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const dmd_order order = choose_order(scope, series, settings, dmd_is_nearly_even(&series->timeline));
  const bool cut_short = order.denied_delays == 2 * order.delays;
  return mend_order(scope, series, settings, order, cut_short ? 2 : 0.7);
}

dmd_order dmd_choose_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const dmd_order order = automatic_order(scope, series, settings);
  warn_if_cut(scope, settings, order.rank, order.delays);
  return order;
}

static dmd_order order_of_pairs(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  dmd_require_pairs(scope, &series->timeline);
  const dmd_order order = choose_order(scope, series, settings, true);
  DMD_REQUIRE(
      scope, settings->rank > 0 || mend_order(scope, series, settings, order, 0.3).logarithms == NULL,
      DMD_BAD_INPUT,
      "Lost steps leave too few runs of %zu steps in a row, which this method needs for this data. Use "
      "Dynamic Mode Decomposition with Method Optimized, or Bayesian DMD with Model State Space.",
      order.denied_delays + 1);
  return order;
}

dmd_order dmd_choose_pair_order(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings) {
  const dmd_order order = order_of_pairs(scope, series, settings);
  warn_if_cut(scope, settings, order.rank, order.delays);
  return order;
}

dmd_fit dmd_linear_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order) {
  if (order.rank == 0) {
    return (dmd_fit){.modes = dmd_czeros(scope, series->coordinates.rows, 0), .delays = order.delays};
  }
  const bool uneven = order.logarithms != NULL || !dmd_is_nearly_even(&series->timeline);
  if (method == DMD_METHOD_OPTIMIZED || (method == DMD_METHOD_AUTOMATIC && uneven)) {
    return dmd_optimized_fit(scope, series, order);
  }
  return dmd_one_step_fit(scope, series, method, order);
}

static dmd_order order_for_method(dmd_scope* scope, const dmd_series* series,
                                  const dmd_linear_settings* settings) {
  if (settings->method == DMD_METHOD_OPTIMIZED) {
    return choose_order(scope, series, &settings->common, series->timeline.even);
  }
  return settings->method == DMD_METHOD_AUTOMATIC ? automatic_order(scope, series, &settings->common)
                                                  : order_of_pairs(scope, series, &settings->common);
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
  dmd_fit fit = dmd_linear_fit(scope, series, settings->method, order_for_method(scope, series, settings));
  size_t rank = fit.count;
  for (size_t i = 0; i < fit.count; i++) {
    rank += fit.paired[i];
  }
  warn_if_cut(scope, &settings->common, rank, fit.delays);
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
