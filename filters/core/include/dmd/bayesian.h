#ifndef DMD_BAYESIAN_H
#define DMD_BAYESIAN_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dmd_bayesian_model { DMD_MODEL_STATE_SPACE, DMD_MODEL_PAIRED } dmd_bayesian_model;

typedef enum dmd_mode_prior { DMD_PRIOR_PER_MODE, DMD_PRIOR_PER_POINT, DMD_PRIOR_SPARSE } dmd_mode_prior;

enum { DMD_MIN_DRAWS = 8, DMD_MAX_DRAWS = 1000000, DMD_MAX_CHAINS = 64, DMD_MAX_BURN_IN = 1000000 };

// For the paired model. The entries of the per-point priors are values x delays x rank x chains, on one rank.
enum { DMD_MAX_PAIRED_RANK = 200, DMD_MAX_POINT_ENTRIES = 200000000 };

// All zeros gives the defaults.
typedef struct dmd_bayesian_settings {
  dmd_settings common;
  dmd_bayesian_model model;
  int draws; // of all chains together; 0 = until the diagnostics pass
  uint64_t seed;
  // The rest is for the paired model.
  dmd_mode_prior prior;
  int chains;  // 0 = 4
  int burn_in; // sweeps that each chain discards; 0 = automatic
  // Of the inverse gamma priors on variances, for data scaled to unit RMS. 0 = automatic.
  double prior_shape;
  double prior_rate;
  dmd_reserved reserved;
} dmd_bayesian_settings;

// Collective.
DMD_API dmd_status dmd_fit_bayesian(dmd_context* context, dmd_basis* basis,
                                    const dmd_bayesian_settings* settings, dmd_model** model);

#ifdef __cplusplus
}
#endif

#endif
