// How many numbers carry the past into the future.
#ifndef DMD_LINEAR_STATE_SIZE_H
#define DMD_LINEAR_STATE_SIZE_H

#include "linear/pairs.h"

// Counts the canonical correlations between `delays` snapshots and the next `delays` that chance does not
// explain (Akaike 1975). SIZE_MAX if there are too few steps to tell.
size_t dmd_state_size(dmd_scope* scope, dmd_matrix coordinates, const dmd_timeline* timeline, size_t delays);

#endif
