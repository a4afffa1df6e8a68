#include "forecast/fitter.h"

#include "forecast/measure.h"
#include "model/build.h"
#include "model/drift.h"
#include "model/power.h"
#include "support/platform.h"

#include <math.h>

// The norm of all that a mode adds to the snapshots.
static double contribution(const dmd_model* model, size_t mode) {
  return dmd_cnorm(dmd_ccolumns(model->expansion.shapes, mode, 1)) *
         dmd_cnorm(dmd_crows(model->expansion.coefficients, mode, 1));
}

static void warn_of_dropped_energy(dmd_scope* scope, const dmd_model* model, const dmd_series* series) {
  const double strongest_dropped = dmd_strongest_dropped(series);
  const double safe_ratio = 2;
  for (size_t i = 0; i < model->expansion.count; i++) {
    if (contribution(model, i) < safe_ratio * strongest_dropped) {
      static const char* const limits[][2] = {
          [DMD_LIMIT_MEMORY] = {"its memory", "Raise MemoryLimit"},
          [DMD_LIMIT_DIRECTIONS] = {"its number of directions", "Raise Directions"},
          [DMD_LIMIT_SIZE] = {"its size limit of 3072 steps and directions", "Use TimeWindow or Stride"}};
      dmd_warn(
          scope,
          "To stay within %s, the basis dropped %.3g%% of the energy. Mode %zu and weaker ones are hardly "
          "stronger than what was dropped. %s to resolve them, or lower Rank to leave them out.",
          limits[series->limit][0], 100 * model->dropped_share, i + 1, limits[series->limit][1]);
      return;
    }
  }
}

static void build_from_fit(dmd_scope* scope, dmd_basis* basis, const dmd_series* series, const void* settings,
                           dmd_model* model) {
  dmd_holdout* holdout = *(dmd_holdout* const*)settings;
  const dmd_fitter* fitter = holdout->fitter;
  dmd_start_holdout(scope, holdout, series);
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_fit fit = fitter->fit(scope, basis, series, fitter->settings);
  const bool has_drift = fit.drift != NULL;
  fit.drift = has_drift ? fit.drift : DMD_NEW(scope, double, fit.count);
  dmd_model_adopt(scope, model, series, fitter->common, &fit);
  // A kernel's coefficients are functions of a nonlinear state, whose rates need not hold along one run.
  const size_t change = has_drift ? fit.change : dmd_fill_drift(scope, model, series);
  dmd_warn_of_change(scope, model, dmd_model_has(model, DMD_PART_KERNEL) ? 0 : change);
  // A weak mode's drift is no reason to warn, but is one to try a forecast from the last part.
  holdout->changes = change > 0 || fit.drifts;
  dmd_scratch_rewind(scope, mark);
  dmd_add_power_spectrum(scope, model, series);
  dmd_gather_holdout(scope, holdout);
  dmd_measure_forecasts(scope, model, holdout);
  if (fit.count == 0) {
    dmd_warn(scope,
             "No dynamics were found: the %zu snapshots predict each other no better than noise would, so "
             "there are no modes. Sample more often, or set Rank to fit modes anyway.",
             model->step_count);
  } else if (series->limit != DMD_LIMIT_NONE) {
    warn_of_dropped_energy(scope, model, series);
  }
}

static void help_with_fit(dmd_scope* scope, const dmd_series* series, const void* settings) {
  dmd_holdout* holdout = *(dmd_holdout* const*)settings;
  dmd_start_holdout(scope, holdout, series);
  dmd_gather_holdout(scope, holdout);
}

dmd_status dmd_model_fit(dmd_context* context, dmd_basis* basis, const dmd_fitter* fitter,
                         dmd_model** model) {
  dmd_holdout holdout = {.fitter = fitter};
  const dmd_builder builder = {build_from_fit, &(dmd_holdout*){&holdout}, fitter->common,
                               .distributed = fitter->distributed, .help = help_with_fit};
  const dmd_status status = dmd_model_build(context, basis, &builder, model);
  dmd_holdout_clear(&holdout);
  // The two fits have freed many times their coordinates, and the fields come next.
  if (status == DMD_OK &&
      (*model)->singular_count * (*model)->step_count * sizeof(double) >= DMD_LEAST_MAPPED) {
    dmd_trim_heap();
  }
  return status;
}
