#include "linear/linear.h"

#include "linear/one_step.h"

dmd_fit dmd_linear_fit(dmd_scope* scope, const dmd_series* series, dmd_method method, dmd_order order) {
  if (order.rank == 0) {
    return (dmd_fit){.modes = dmd_czeros(scope, series->coordinates.rows, 0), .delays = order.delays};
  }
  return dmd_one_step_fit(scope, series, method, order);
}

static dmd_fit fit(dmd_scope* scope, dmd_basis* basis, const dmd_series* series, const void* arguments) {
  (void)basis;
  const dmd_linear_settings* settings = arguments;
  return dmd_linear_fit(scope, series, settings->method, dmd_choose_order(scope, series, &settings->common));
}

dmd_status dmd_fit_linear(dmd_context* context, dmd_basis* basis, const dmd_linear_settings* settings,
                          dmd_model** model) {
  const dmd_fitter fitter = {.fit = fit, .settings = settings, .common = &settings->common};
  return dmd_model_fit(context, basis, &fitter, model);
}
