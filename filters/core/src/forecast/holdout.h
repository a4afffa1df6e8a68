// A second fit, which has not seen the record's last steps. It runs beside the first where it can.
#ifndef DMD_FORECAST_HOLDOUT_H
#define DMD_FORECAST_HOLDOUT_H

#include "model/model.h"
#include "support/threads.h"

enum { DMD_HELD_OUT_SHARE = 4 };

// All zeros but for the fitter, until it is started.
typedef struct dmd_holdout {
  const dmd_fitter* fitter;
  const dmd_series* series;
  dmd_model* model;
  size_t first_step, held_out_steps; // the earlier fit has those between
  dmd_model* earlier;                // NULL if they are too few or too plain to fit
  dmd_matrix to_whole;               // from its coordinates to the series's
  bool changes;                      // the dynamics do, during the record
  dmd_job job;
  void* saved; // `earlier`, on its way to rank 0
} dmd_holdout;

// Fits those steps as a series of their own, and returns what takes their coordinates to the series's. The
// model is stored in `owner` before anything can fail.
dmd_matrix dmd_fit_part(dmd_scope* scope, const dmd_series* series, size_t first, size_t count,
                        const dmd_fitter* fitter, dmd_model** owner);

// Runs a fit quietly. If it fails, the model in `owner` is destroyed, and only an abort or a lack of memory
// is passed on.
void dmd_try_fit(dmd_scope* scope, dmd_body* fit, void* arguments, dmd_model** owner);

// Before the first fit, on the steps that a model of low order would leave.
void dmd_start_holdout(dmd_scope* scope, dmd_holdout* self, const dmd_series* series);

// Collective. Brings that fit to rank 0, if another rank made it.
void dmd_gather_holdout(dmd_scope* scope, dmd_holdout* self);

// Makes another fit if the model calls for other steps. Otherwise `job` is still to be finished.
void dmd_revise_holdout(dmd_scope* scope, dmd_holdout* self, dmd_model* model);

void dmd_holdout_clear(dmd_holdout* self);

// For an inner scope that gives no warnings and shows no progress, but can be stopped.
dmd_context dmd_quiet_context(const dmd_scope* scope);

#endif
