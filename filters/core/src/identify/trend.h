// The record is cut into blocks, and each gives a rate by one-step regression. If the rate holds, their
// errors are independent, so their scatter is the measure for a step or a ramp through them.
#ifndef DMD_IDENTIFY_TREND_H
#define DMD_IDENTIFY_TREND_H

#include "identify/clock.h"

enum { DMD_MOST_BLOCKS = 32, DMD_FEWEST_BLOCKS = 8, DMD_STEPS_PER_BLOCK = 3 };

// Of the energy, in a mode or a part of the record whose drift is a change of the dynamics.
static const double DMD_TELLING_SHARE = 0.01;

typedef struct dmd_trend {
  double complex shift;    // of the rate, from before the split to after it
  double explained, total; // weighted sums of squares
  double complex lean;     // the sum of the complex squares that are not explained
  size_t step;
} dmd_trend;

typedef struct dmd_block_rates {
  size_t count;
  double complex scores[DMD_MOST_BLOCKS];
  double weights[DMD_MOST_BLOCKS];
} dmd_block_rates;

dmd_block_rates dmd_score_blocks(dmd_scope* scope, const dmd_clock* clock, dmd_exponent exponent,
                                 const double complex* values);

// The step or the ramp that explains most.
dmd_trend dmd_trend_of(const dmd_block_rates* own, size_t steps);

// In deviations, if the blocks amount to so many independent ones.
double dmd_drift_of(const dmd_trend* found, double independent);

#endif
