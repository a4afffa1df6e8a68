// Cross-validation: each quarter of the pairs in turn is forecast by a model of the other three.
#ifndef DMD_KERNEL_VALIDATE_H
#define DMD_KERNEL_VALIDATE_H

#include "kernel/problem.h"

enum { DMD_FOLDS = 4 };

typedef struct dmd_candidate {
  double cut;
  size_t rank;  // 0 = all that are above the cut. A rank keeps its directions even below the cut.
  size_t size;  // the features that it keeps on all the pairs
  double error; // ln(squared error / that of the mean), combined over horizons and folds
} dmd_candidate;

// How a candidate forecasts: by powers of its map, or from its own output, for one step or at all horizons.
typedef enum dmd_forecast_kind { DMD_BY_MODES, DMD_ONE_STEP, DMD_FED_BACK } dmd_forecast_kind;

typedef struct dmd_validation {
  dmd_forecast_kind kind;
  const dmd_kernel_problem* problem;
  const dmd_embedding* embedding;
  size_t delays;
  size_t judged;             // the leading directions whose errors count
  double floor;              // a squared error, over the fluctuation's, that is as good as none
  dmd_candidate* candidates; // those of one cut are adjacent
  size_t candidate_count;
} dmd_validation;

// Fills in the candidates' errors. Returns the error of a perfect forecast.
double dmd_validate(dmd_scope* scope, const dmd_validation* validation);

#endif
