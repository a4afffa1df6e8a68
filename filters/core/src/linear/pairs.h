// Where a timeline allows windows of consecutive steps.
#ifndef DMD_LINEAR_PAIRS_H
#define DMD_LINEAR_PAIRS_H

#include "linear/linear.h"

typedef struct dmd_steps {
  size_t* at;
  size_t count;
} dmd_steps;

// Whether the evenly spaced pairs are enough to stand for the series.
bool dmd_is_nearly_even(const dmd_timeline* timeline);

// Fails, naming the methods to use instead, unless they are.
void dmd_require_pairs(dmd_scope* scope, const dmd_timeline* timeline);

// The steps at which `length` consecutive steps begin.
dmd_steps dmd_window_starts(dmd_scope* scope, const dmd_timeline* timeline, size_t length);

// The same for a state and its successor. Fails if there is none.
dmd_steps dmd_pair_starts(dmd_scope* scope, const dmd_timeline* timeline, size_t delays);

// Column j of `windows` becomes the columns from starts[j] on, stacked, as many as fit.
void dmd_gather_windows(dmd_matrix windows, dmd_matrix coordinates, const size_t* starts);

#endif
