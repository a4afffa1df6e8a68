// The held-out steps judge an earlier fit. This carries their evidence over to the whole one.
#ifndef DMD_FORECAST_DOUBT_H
#define DMD_FORECAST_DOUBT_H

#include "forecast/blend.h"

// What stands in for each of the whole fit's ways, as shares of the earlier fit's.
typedef struct dmd_stand_ins {
  double of[DMD_WAY_COUNT][DMD_WAY_COUNT];
} dmd_stand_ins;

// Each way stands in for its namesake.
dmd_stand_ins dmd_namesakes(void);

// A wild earlier fit does not condemn a tame whole one. Where its modes did worse than the baseline, they are
// drawn towards that until they stray no further than the whole fit's outlook does.
dmd_stand_ins dmd_tame(dmd_scope* scope, const dmd_misses* whole, const double* baseline,
                       dmd_evidence* held_out);

void dmd_translate_shares(const dmd_stand_ins* stand_ins, const double* shares, double* earlier_shares);

// Counts the modes' mean square as one standard error more, lest luck choose them over the baseline
// (Breiman's rule). The error is a share of it.
void dmd_add_standard_error(dmd_evidence* held_out, double error);

// The test says nothing of a mode that only the whole fit has. So what the two fits' outlooks differ by
// counts as a further miss of the modes.
void dmd_add_disagreement(dmd_scope* scope, const dmd_misses* whole, const dmd_misses* earlier,
                          const double* baseline, dmd_evidence* held_out);

#endif
