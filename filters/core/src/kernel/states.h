// The states that a kernel is evaluated on: each once, although most belong to two pairs.
#ifndef DMD_KERNEL_STATES_H
#define DMD_KERNEL_STATES_H

#include "pairs/pairs.h"

typedef struct dmd_states {
  dmd_matrix values; // delayed snapshots stacked, the oldest on top
  size_t* steps;     // of each state's top block
  dmd_starts before; // the first state of each pair; the second is the next one
} dmd_states;

// With more than `most_pairs`, takes that many in stretches spread over the series.
dmd_states dmd_collect_states(dmd_scope* scope, dmd_matrix coordinates, const dmd_timeline* timeline,
                              size_t delays, size_t most_pairs);

// The number of pairs with these delays.
size_t dmd_count_pairs(dmd_scope* scope, const dmd_timeline* timeline, size_t delays);

// Column indices.at[j] + shift of a, for each j.
dmd_matrix dmd_pick_columns(dmd_scope* scope, dmd_matrix a, dmd_starts indices, size_t shift);

// Between states that differ; from a sample if there are many.
double dmd_median_distance(dmd_scope* scope, dmd_matrix states);

#endif
