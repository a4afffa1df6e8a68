// The mix of the ways to forecast that did best on the record.
#ifndef DMD_FORECAST_BLEND_H
#define DMD_FORECAST_BLEND_H

#include "forecast/backtest.h"

// The mean inner products of the ways' misses. All zeros is no evidence.
typedef struct dmd_evidence {
  double products[DMD_WAY_COUNT][DMD_WAY_COUNT];
  bool has[DMD_WAY_COUNT];
} dmd_evidence;

// `floor` is a mean square that every miss has beside its coordinates.
dmd_evidence dmd_weigh_misses(const dmd_misses* misses, double floor);

double dmd_mean_square(const dmd_evidence* evidence, const double* shares);

// Shares that are not negative and add up to 1.
void dmd_choose_shares(const dmd_evidence* fitted, const dmd_evidence* held_out, double* shares);

dmd_matrix dmd_blend_misses(dmd_scope* scope, const dmd_misses* misses, const double* shares);

#endif
