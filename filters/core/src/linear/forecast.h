// How well Exact DMD of each rank forecasts a series, for one number of delays.
#ifndef DMD_LINEAR_FORECAST_H
#define DMD_LINEAR_FORECAST_H

#include "linear/pairs.h"
#include "support/decompose.h"

enum { DMD_MAX_HORIZONS = 9 };

typedef struct dmd_horizon {
  size_t steps;       // ahead: a power of two
  dmd_matrix states;  // in the left singular vectors of X
  dmd_matrix targets; // the scored rows, `steps` after each state's newest snapshot
} dmd_horizon;

typedef struct dmd_forecaster {
  size_t pair_count; // those used, which on a long series are a sample
  dmd_svd svd;       // of X
  size_t most_rank;
  dmd_matrix map;     // U^T Y V S^-1, whose leading blocks are the maps of lower rank
  dmd_matrix outputs; // the rows of U that hold the scored rows of the newest snapshot
  dmd_horizon horizons[DMD_MAX_HORIZONS];
  size_t horizon_count;
} dmd_forecaster;

typedef struct dmd_forecast_plan {
  dmd_matrix coordinates; // the rows to stack
  const dmd_timeline* timeline;
  size_t scored_rows;
  size_t delays;
  size_t most_rank;
  double tolerance; // weaker directions of X are not used
} dmd_forecast_plan;

dmd_forecaster dmd_forecaster_create(dmd_scope* scope, const dmd_forecast_plan* plan);

// RMS errors, scored rows x horizons. Rank 0 forecasts zero.
dmd_matrix dmd_forecast_errors(dmd_scope* scope, const dmd_forecaster* forecaster, size_t rank);

#endif
