#include "forecast/holdout.h"

#include "model/build.h"

// Up to so many steps, a fit costs too little to be worth shortening.
enum { CHEAP_STEPS = 1500 };

// A quarter of the steps is held out, but no more than half of those that the model's own order leaves to
// spare. Of a long record only the last third takes part, unless the method is a kernel's, which has no
// search to repeat and needs every state.
dmd_holdout dmd_plan_holdout(dmd_model* model, const dmd_series* series, const dmd_fitter* fitter) {
  const bool is_kernel = dmd_model_has(model, DMD_PART_KERNEL);
  const size_t all = model->step_count;
  // A kernel's rank counts features, of which it takes fewer from fewer steps.
  const size_t needed = dmd_model_delays(model) + (is_kernel ? 0 : dmd_model_rank(model));
  const size_t used = is_kernel ? all : dmd_min(all, dmd_max(all / 3, dmd_max(CHEAP_STEPS, 4 * needed)));
  return (dmd_holdout){model,
                       series,
                       fitter,
                       all - used,
                       dmd_min(used / DMD_HELD_OUT_SHARE, (used - dmd_min(needed, used)) / 2),
                       .earlier = NULL};
}

void dmd_fit_earlier(dmd_scope* scope, void* arguments) {
  dmd_holdout* self = arguments;
  const dmd_fitter* fitter = self->fitter;
  const dmd_series cut = dmd_series_cut(scope, self->series, self->first_step,
                                        self->model->step_count - self->first_step - self->held_out_steps);
  dmd_fit fit = (fitter->refit != NULL ? fitter->refit : fitter->fit)(scope, NULL, &cut, fitter->settings);
  dmd_model* model = dmd_model_create(scope, &self->earlier);
  dmd_model_describe_series(scope, model, &cut);
  dmd_model_adopt(scope, model, &cut, fitter->common, &fit);
  self->to_whole = dmd_keep(scope, &model->arena, cut.to_whole);
}
