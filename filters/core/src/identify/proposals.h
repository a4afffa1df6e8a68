// Where lines may be. Proposals are generous, since a test follows.
#ifndef DMD_IDENTIFY_PROPOSALS_H
#define DMD_IDENTIFY_PROPOSALS_H

#include "identify/directions.h"

// The eigenvalues that shift the directions of `delays` + 1 stacked steps, as far as those stand out from
// noise (ESPRIT: Roy and Kailath 1989). They are exact where there is no noise, however crowded or damped.
dmd_exponents dmd_propose_by_shift(dmd_scope* scope, const dmd_record* record, size_t delays);

// The eigenvalues of the map from the middle of each step to its slope, in as many directions as the rank
// asks for, or those that are far from negligible. They hold on any stamps that follow the data closely.
dmd_exponents dmd_propose_by_slope(dmd_scope* scope, const dmd_record* record);

size_t dmd_deepest_delays(const dmd_record* record);

// Appends at most `most` peaks of the matched filters that stand above the spectrum around them. If `bold`,
// the first is the highest peak, whatever is around it. A fit has left `freedom` in each channel, and holes
// that lower the spectrum.
void dmd_propose_peaks(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, double freedom, bool bold,
                       size_t most, dmd_exponents* exponents);

// Whether a third of the lapses are about the usual one, as the shift needs.
bool dmd_has_usual_step(const dmd_clock* clock);

// Times that grow by a factor are chosen to show decays, and mislead the matched filters. These start from
// one in each decade.
dmd_exponents dmd_propose_decays(dmd_scope* scope, const dmd_record* record);

#endif
