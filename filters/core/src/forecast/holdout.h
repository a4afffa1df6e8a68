// A second fit, which has not seen the record's last steps.
#ifndef DMD_FORECAST_HOLDOUT_H
#define DMD_FORECAST_HOLDOUT_H

#include "model/model.h"

enum { DMD_HELD_OUT_SHARE = 4 };

typedef struct dmd_holdout {
  dmd_model* model;
  const dmd_series* series;
  const dmd_fitter* fitter;
  size_t first_step, held_out_steps; // the earlier fit has those between
  dmd_model* earlier;                // the caller destroys it
  dmd_matrix to_whole;               // from its coordinates to the series's
} dmd_holdout;

dmd_holdout dmd_plan_holdout(dmd_model* model, const dmd_series* series, const dmd_fitter* fitter);

// For dmd_run, on a dmd_holdout.
void dmd_fit_earlier(dmd_scope* scope, void* arguments);

#endif
