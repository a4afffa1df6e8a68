#ifndef DMD_LINEAR_H
#define DMD_LINEAR_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dmd_method {
  DMD_METHOD_AUTOMATIC,
  DMD_METHOD_EXACT,
  DMD_METHOD_TOTAL_LEAST_SQUARES,
  DMD_METHOD_OPTIMAL_LOW_RANK,
  DMD_METHOD_OPTIMIZED
} dmd_method;

// All zeros gives the defaults.
typedef struct dmd_linear_settings {
  dmd_settings common;
  dmd_method method;
  double sparsity; // 0 = off
  dmd_reserved reserved;
} dmd_linear_settings;

// Collective.
DMD_API dmd_status dmd_fit_linear(dmd_context* context, dmd_basis* basis, const dmd_linear_settings* settings,
                                  dmd_model** model);

#ifdef __cplusplus
}
#endif

#endif
