#include "model/model.h"
#include "support/ranks.h"

#include <math.h>
#include <stdlib.h>

typedef struct fit_call {
  dmd_basis* basis;
  const dmd_fitter* fitter;
  dmd_model* model;
  void* bytes;
} fit_call;

static void check_settings(dmd_scope* scope, const dmd_settings* settings) {
  DMD_REQUIRE(scope, settings->rank >= 0 && settings->rank <= DMD_MAX_RANK, DMD_BAD_SETTING,
              "Rank is %d. Set it between 1 and %d, or to 0 for an automatic choice.", settings->rank,
              DMD_MAX_RANK);
  DMD_REQUIRE(scope, settings->delays >= 0 && settings->delays <= DMD_MAX_DELAYS, DMD_BAD_SETTING,
              "Delays is %d. Set it between 1 and %d, or to 0 for an automatic choice.", settings->delays,
              DMD_MAX_DELAYS);
  DMD_REQUIRE(scope, settings->time_step == 0 || (isnormal(settings->time_step) && settings->time_step > 0),
              DMD_BAD_SETTING, "TimeStep is %g. Set it above 0, or to 0 for the data's own times.",
              settings->time_step);
}

static void pass_on(dmd_scope* scope, dmd_status status) {
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", scope->context->message);
}

static void share_model(dmd_scope* scope, fit_call* call) {
  const bool sending = scope->context->ranks.rank == 0;
  size_t size = 0;
  if (sending) {
    pass_on(scope, dmd_model_save(scope->context, call->model, &call->bytes, &size));
  }
  dmd_ranks_broadcast(scope, &size, sizeof size);
  void* bytes = sending ? call->bytes : dmd_allocate(scope, size, 1);
  dmd_ranks_broadcast(scope, bytes, size);
  if (!sending) {
    pass_on(scope, dmd_model_load(scope->context, bytes, size, &call->model));
  }
}

// The norm of all that a mode adds to the snapshots.
static double contribution(const dmd_model* model, size_t mode) {
  return dmd_cnorm(dmd_ccolumns(model->shapes, mode, 1)) * dmd_cnorm(dmd_crows(model->coefficients, mode, 1));
}

static void warn_of_dropped_energy(dmd_scope* scope, const dmd_model* model, const dmd_series* series) {
  // A dropped direction was no stronger than those kept. They are at least the first half of the coordinates,
  // whose rest may come from the latest snapshots alone.
  const double strongest_dropped =
      fmin(sqrt(series->dropped_energy), model->singular_values[(model->singular_count - 1) / 2]);
  const double safe_ratio = 2;
  for (size_t i = 0; i < model->count; i++) {
    if (contribution(model, i) < safe_ratio * strongest_dropped) {
      dmd_warn(scope,
               "To stay within its memory, the basis dropped %.3g%% of the energy. Mode %zu and weaker ones "
               "are hardly stronger than what was dropped. Raise MemoryLimit or Directions to resolve them, "
               "or lower Rank to leave them out.",
               100 * model->dropped_share, i + 1);
      return;
    }
  }
}

static void fit_model(dmd_scope* scope, void* arguments) {
  fit_call* call = arguments;
  const dmd_fitter* fitter = call->fitter;
  const dmd_ranks* ranks = &scope->context->ranks;
  check_settings(scope, fitter->common);
  const dmd_series* series = dmd_basis_series(scope, call->basis, fitter->common);
  if (fitter->distributed || ranks->rank == 0) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_fit fit = fitter->fit(scope, call->basis, series, fitter->settings);
    dmd_model_assemble(scope, dmd_model_create(scope, &call->model), dmd_basis_layout(call->basis), series,
                       &fit);
    call->model->retimed = fitter->common->time_step > 0;
    dmd_scratch_rewind(scope, mark);
  }
  if (!fitter->distributed && ranks->size > 1) {
    share_model(scope, call);
  }
  call->model->liftable = true;
  if (call->model->count == 0) {
    dmd_warn(scope,
             "No dynamics were found: the %zu snapshots predict each other no better than noise would, so "
             "there are no modes. Sample more often, or set Rank to fit modes anyway.",
             call->model->step_count);
  } else if (series->limited) {
    warn_of_dropped_energy(scope, call->model, series);
  }
}

dmd_status dmd_model_fit(dmd_context* context, dmd_basis* basis, const dmd_fitter* fitter,
                         dmd_model** model) {
  fit_call call = {.basis = basis, .fitter = fitter};
  const dmd_status status = dmd_run_collective(context, fit_model, &call);
  free(call.bytes);
  if (status != DMD_OK) {
    dmd_model_destroy(call.model);
    call.model = NULL;
  }
  *model = call.model;
  return status;
}
