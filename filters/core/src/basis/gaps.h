// Values missing at some steps. The store keeps its gaps, and a tile's are filled each time it is loaded.
#ifndef DMD_BASIS_GAPS_H
#define DMD_BASIS_GAPS_H

#include "basis/completion.h"
#include "basis/sketch.h"

// The last steps that a sketch has taken.
typedef struct dmd_recent_steps {
  dmd_stamp* stamps;
  size_t count;
  bool going_on; // another is about to be taken
} dmd_recent_steps;

// Collective. Sets the solve's filling and factor, and gives steps that have too few values their verdict.
// If `wary`, it returns false and sets nothing where values seem to be wild, which would take long to fit.
bool dmd_factor_with_gaps(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps, bool wary);

// Collective. Enough rows to learn the functions of time from, given the share of gaps. Channels are brought
// to one size.
dmd_gappy_rows dmd_gaps_sample(dmd_scope* scope, const dmd_sketch* sketch, double gap_share);

// Collective. Makes the absences final once a compression has stored the filling of that many snapshots. Rows
// with too few values to be filled from lose their directions, and stay gaps until later steps decide their
// past.
void dmd_gaps_settle(dmd_scope* scope, dmd_sketch* sketch, size_t snapshots);

#endif
