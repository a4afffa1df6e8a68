// From time stamps as files give them to the steps that were taken.
#ifndef DMD_BASIS_TIMELINE_H
#define DMD_BASIS_TIMELINE_H

#include "support/matrix.h"

// When the m steps were taken.
typedef struct dmd_timeline {
  const double* times;  // rising within each run; exactly even where the stamps are even but for rounding
  const double* stamps; // the times as the host gave them, unless a time step replaced them
  size_t run_count;
  const size_t* run_starts; // run_count + 1; the last is m
  const size_t* run_labels; // as given to dmd_basis_append
  double time_step;         // of the grid, or the mean step if there is no grid
  bool on_grid;             // every step is a whole number of time steps
  bool even;                // every step is one time step
  const bool* follows;      // m: step j + 1 is one time step after step j, in its run; all false off the grid
  size_t pair_count;        // how many of `follows` are true
  const double* given;      // the times as the host gave them
} dmd_timeline;

// Why a step that was taken is left out after all.
typedef enum dmd_verdict { DMD_STEP_USED, DMD_STEP_SPARSE, DMD_STEP_WILD, DMD_STEP_EMPTY } dmd_verdict;

typedef struct dmd_stamp {
  double time;
  size_t run;
  size_t ordinal; // among all the snapshots offered
  // As far as compressions have made it final.
  dmd_verdict verdict;
} dmd_stamp;

// A `time_step` above 0 replaces the stamps' spacing. Steps that were lost from a grid stay lost.
dmd_timeline dmd_timeline_of(dmd_scope* scope, dmd_arena* arena, const dmd_stamp* stamps, size_t count,
                             double time_step);

// Some of the steps, in rising order.
dmd_timeline dmd_timeline_select(dmd_scope* scope, dmd_arena* arena, const dmd_timeline* timeline,
                                 const size_t* steps, size_t count);

#endif
