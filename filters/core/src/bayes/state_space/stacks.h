// Covariances of consecutive steps, stacked.
#ifndef DMD_BAYES_STATE_SPACE_STACKS_H
#define DMD_BAYES_STATE_SPACE_STACKS_H

#include "basis/series.h"

typedef struct dmd_stacks {
  size_t* firsts; // steps
  size_t count;
  size_t length;
} dmd_stacks;

// None spans two runs, or a lost step unless most steps are lost. Uneven steps count as even, which adds
// noise to the dynamics and leaves the modes' shapes as they are. A long series gives an evenly spread
// sample.
dmd_stacks dmd_list_stacks(dmd_scope* scope, const dmd_timeline* timeline, size_t length);

// Of the stacks of `values` about their mean, the oldest step on top.
dmd_matrix dmd_stack_covariance(dmd_scope* scope, dmd_matrix values, const dmd_stacks* stacks);

#endif
