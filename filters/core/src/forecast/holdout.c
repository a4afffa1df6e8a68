#include "forecast/holdout.h"

#include "model/build.h"
#include "support/ranks.h"

#include <stdlib.h>

// Up to so many steps, a fit costs too little to be worth shortening.
enum { CHEAP_STEPS = 1500, FEWEST_HELD_OUT = 2 };

// A quarter of the steps is held out, but no more than half of those that the model's own order leaves to
// spare. Of a long record only the last third takes part, unless the method is a kernel's, which has no
// search to repeat and needs every state.
static dmd_holdout plan(const dmd_holdout* self, size_t needed, bool is_kernel) {
  const size_t all = self->series->coordinates.columns;
  const size_t used = is_kernel ? all : dmd_min(all, dmd_max(all / 3, dmd_max(CHEAP_STEPS, 4 * needed)));
  return (dmd_holdout){.fitter = self->fitter,
                       .series = self->series,
                       .changes = self->changes,
                       .first_step = all - used,
                       .held_out_steps =
                           dmd_min(used / DMD_HELD_OUT_SHARE, (used - dmd_min(needed, used)) / 2)};
}

dmd_matrix dmd_fit_part(dmd_scope* scope, const dmd_series* series, size_t first, size_t count,
                        const dmd_fitter* fitter, dmd_model** owner) {
  const dmd_series cut = dmd_series_cut(scope, series, first, count);
  dmd_fit fit = (fitter->refit != NULL ? fitter->refit : fitter->fit)(scope, NULL, &cut, fitter->settings);
  dmd_model* model = dmd_model_create(scope, owner);
  dmd_model_describe_series(scope, model, &cut);
  dmd_model_adopt(scope, model, &cut, fitter->common, &fit);
  return dmd_keep(scope, &model->arena, cut.to_whole);
}

static void fit_earlier(dmd_scope* scope, void* arguments) {
  dmd_holdout* self = arguments;
  const size_t steps = self->series->coordinates.columns - self->first_step - self->held_out_steps;
  self->to_whole = dmd_fit_part(scope, self->series, self->first_step, steps, self->fitter, &self->earlier);
}

static bool is_wanted(void* user, double fraction) {
  (void)fraction;
  const dmd_context* host = user;
  return host->progress == NULL || host->progress(host->user, 1);
}

dmd_context dmd_quiet_context(const dmd_scope* scope) {
  return (dmd_context){.threads = scope->threads, .user = scope->context, .progress = is_wanted};
}

void dmd_try_fit(dmd_scope* scope, dmd_body* fit, void* arguments, dmd_model** owner) {
  dmd_context quiet = dmd_quiet_context(scope);
  const dmd_status status = dmd_run(&quiet, fit, arguments);
  if (status != DMD_OK) {
    dmd_model_destroy(*owner);
    *owner = NULL;
  }
  DMD_REQUIRE(scope, status != DMD_ABORTED && status != DMD_NO_MEMORY, status, "%s", quiet.message);
}

static void try_earlier(dmd_scope* scope, size_t task, void* arguments) {
  (void)task;
  dmd_holdout* self = arguments;
  if (self->held_out_steps >= FEWEST_HELD_OUT) {
    dmd_try_fit(scope, fit_earlier, self, &self->earlier);
  }
}

// While rank 0 makes the first fit alone, rank 1 has nothing else to do.
static bool is_for_rank_1(const dmd_scope* scope, const dmd_fitter* fitter) {
  return scope->context->ranks.size > 1 && !fitter->distributed && !fitter->refit_needs_fit;
}

// A fit holds about six copies of the coordinates, which may be no small thing beside the snapshots.
static bool has_room_for_two(const dmd_series* series) {
  enum { FEW_ENTRIES = 1 << 19, VALUES_PER_ROW = 64 };
  const dmd_matrix coordinates = series->coordinates;
  return coordinates.rows * coordinates.columns <= FEW_ENTRIES ||
         VALUES_PER_ROW * coordinates.rows <= series->value_count;
}

void dmd_start_holdout(dmd_scope* scope, dmd_holdout* self, const dmd_series* series) {
  self->series = series;
  const bool for_rank_1 = is_for_rank_1(scope, self->fitter);
  if (self->fitter->refit_needs_fit || !(for_rank_1 || has_room_for_two(series))) {
    return;
  }
  *self = plan(self, 0, false);
  if (!for_rank_1) {
    dmd_job_start(scope, &self->job, 1, try_earlier, self);
  } else if (scope->context->ranks.rank == 1) {
    try_earlier(scope, 0, self);
  }
}

static void* of_rank_1(dmd_scope* scope, const void* bytes, size_t size) {
  const void* copy = dmd_bytes_of_rank(scope, 1, bytes, &size);
  return size > 0 ? (void*)copy : NULL;
}

void dmd_gather_holdout(dmd_scope* scope, dmd_holdout* self) {
  if (!is_for_rank_1(scope, self->fitter)) {
    return;
  }
  dmd_context* context = scope->context;
  const dmd_model* own = self->earlier != NULL ? self->earlier : &(dmd_model){0};
  size_t size = 0;
  if (self->earlier != NULL) {
    dmd_pass_local(scope, context, dmd_model_save(context, own, &self->saved, &size));
  }
  const void* saved = dmd_bytes_of_rank(scope, 1, self->saved, &size);
  double* to_whole =
      of_rank_1(scope, self->to_whole.data, self->to_whole.rows * self->to_whole.columns * sizeof(double));
  // A backtest needs these two, which a saved model lacks.
  const bool own_coefficients = dmd_ranks_any(scope, own->own_coefficients);
  double complex* filtered =
      of_rank_1(scope, own->filtered.data, own->filtered.rows * own->filtered.columns * sizeof *filtered);
  if (context->ranks.rank == 0 && size > 0) {
    dmd_pass_local(scope, context, dmd_model_load(context, saved, size, &self->earlier));
    dmd_model* earlier = self->earlier;
    earlier->own_coefficients = own_coefficients;
    earlier->filtered = dmd_cmatrix_view(filtered, earlier->expansion.count, earlier->step_count);
    self->to_whole = dmd_matrix_view(to_whole, self->series->coordinates.rows, earlier->singular_count);
  }
}

void dmd_revise_holdout(dmd_scope* scope, dmd_holdout* self, dmd_model* model) {
  const bool is_kernel = dmd_model_has(model, DMD_PART_KERNEL);
  // A kernel's rank counts features, of which it takes fewer from fewer steps.
  const dmd_holdout wanted =
      plan(self, dmd_model_delays(model) + (is_kernel ? 0 : dmd_model_rank(model)), is_kernel);
  if (wanted.first_step != self->first_step || wanted.held_out_steps != self->held_out_steps) {
    dmd_holdout_clear(self);
    *self = wanted;
    try_earlier(scope, 0, self);
  }
  self->model = model;
}

void dmd_holdout_clear(dmd_holdout* self) {
  dmd_job_cancel(&self->job);
  dmd_model_destroy(self->earlier);
  self->earlier = NULL;
  free(self->saved);
  self->saved = NULL;
}
