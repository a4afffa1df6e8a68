// From time stamps as files give them to the steps that were taken.
#ifndef DMD_BASIS_TIMELINE_H
#define DMD_BASIS_TIMELINE_H

#include "basis/series.h"

typedef struct dmd_stamp {
  double time;
  size_t run;
  size_t ordinal; // among all the snapshots offered
} dmd_stamp;

// A `time_step` above 0 replaces the stamps' spacing.
dmd_timeline dmd_timeline_of(dmd_scope* scope, dmd_arena* arena, const dmd_stamp* stamps, size_t count,
                             double time_step);

#endif
