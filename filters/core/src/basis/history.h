// How a store's directions make up the snapshots that they replaced.
//
// With C the history as a matrix, (snapshots - reference) = [directions | stored snapshots] C, and C's rows
// are orthonormal. It is kept as the chain of rotations that made it: multiplying them out as they come would
// take time quadratic in the steps.
#ifndef DMD_BASIS_HISTORY_H
#define DMD_BASIS_HISTORY_H

#include "support/matrix.h"

// All zeros is an empty history.
typedef struct dmd_history {
  dmd_arena memory;
  // Each is new directions x (the directions before it + the snapshots that it took in).
  dmd_matrix* rotations;
  size_t count, room;
  size_t steps;
} dmd_history;

void dmd_history_append(dmd_scope* scope, dmd_history* history, dmd_matrix rotation);

// rows C: from one column per direction and stored snapshot to one for each of the last `steps` steps.
dmd_matrix dmd_history_expand(dmd_scope* scope, const dmd_history* history, dmd_matrix rows, size_t steps);

// C weights, with one row of weights for each of the last steps.
dmd_matrix dmd_history_contract(dmd_scope* scope, const dmd_history* history, size_t snapshots,
                                dmd_matrix weights);

#endif
