// Where a timeline allows windows of consecutive steps.
#ifndef DMD_PAIRS_PAIRS_H
#define DMD_PAIRS_PAIRS_H

#include "basis/series.h"

typedef struct dmd_starts {
  size_t* at;
  size_t count;
} dmd_starts;

// Fails, naming the methods to use instead, unless the evenly spaced pairs are enough to stand for the
// series.
void dmd_require_pairs(dmd_scope* scope, const dmd_timeline* timeline);

// The steps at which `length` consecutive steps begin.
dmd_starts dmd_window_starts(dmd_scope* scope, const dmd_timeline* timeline, size_t length);

// The same for a state and its successor. Fails if there is none.
dmd_starts dmd_pair_starts(dmd_scope* scope, const dmd_timeline* timeline, size_t delays);

// Column j of `windows` becomes the columns from starts[j] on, stacked, as many as fit.
void dmd_gather_windows(dmd_matrix windows, dmd_matrix coordinates, const size_t* starts);

// States before and after one time step: `delays` consecutive columns stacked, the oldest on top.
// No state or pair spans two runs or a lost step.
typedef struct dmd_pairs {
  dmd_matrix x, y;
  size_t* steps; // of each x's top block
} dmd_pairs;

// Fails, naming the methods to use instead, if the steps are too uneven for pairs.
dmd_pairs dmd_stack_pairs(dmd_scope* scope, dmd_matrix coordinates, const dmd_timeline* timeline,
                          size_t delays);

#endif
