// What the other channels of a step say about a value that stands out in time.
#ifndef DMD_BASIS_CONSENSUS_H
#define DMD_BASIS_CONSENSUS_H

#include "support/matrix.h"

// Both are channels x steps, and gaps are NaN. `sizes` holds each suspect's error in its channel's
// unit, and 0 elsewhere. Those that the other channels bear out are set to 0.
void dmd_acquit_by_other_channels(dmd_scope* scope, dmd_matrix values, dmd_matrix sizes);

#endif
