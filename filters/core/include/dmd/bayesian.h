#ifndef DMD_BAYESIAN_H
#define DMD_BAYESIAN_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dmd_bayesian_model { DMD_MODEL_STATE_SPACE, DMD_MODEL_PAIRED } dmd_bayesian_model;

typedef enum dmd_mode_prior { DMD_PRIOR_PER_MODE, DMD_PRIOR_PER_POINT, DMD_PRIOR_SPARSE } dmd_mode_prior;

// All zeros gives the defaults.
typedef struct dmd_bayesian_settings {
  dmd_settings common;
  dmd_bayesian_model model;
  int draws; // 0 = until the diagnostics pass
  uint64_t seed;
  // The rest is for the paired model.
  dmd_mode_prior prior;
  int chains;
  int burn_in;
  double prior_shape;
  double prior_rate;
} dmd_bayesian_settings;

// Collective.
dmd_status dmd_fit_bayesian(dmd_context* context, dmd_basis* basis, const dmd_bayesian_settings* settings,
                            dmd_model** model);

#ifdef __cplusplus
}
#endif

#endif
