#ifndef DMD_BASIS_BASIS_H
#define DMD_BASIS_BASIS_H

#include "basis/gram.h"
#include "basis/series.h"
#include "basis/timeline.h"
#include "support/threads.h"

struct dmd_basis {
  dmd_arena memory;
  dmd_layout layout;
  dmd_basis_settings settings;
  dmd_sketch* sketches; // one per array
  size_t* piece_starts; // each piece's first row in its array's store

  size_t appended;   // snapshots offered, those without data included
  size_t step_count; // snapshots taken
  dmd_stamp last;    // of the last one offered
  dmd_stamp* stamps; // of the last stamp_count taken: all, but for a window
  size_t stamp_count, stamp_room;
  size_t empty_array; // that had no data in the last snapshot left out
  bool had_gaps;
  bool broken; // a failure struck while the store was being rewritten

  // Inner products are summed in the background while the host reads on.
  dmd_job job;
  dmd_arena job_memory;
  dmd_gram_pass* passes; // one per array while the job runs, or NULL

  // The last solve, which lasts until the next snapshot.
  dmd_arena solve_memory;
  dmd_arena series_memory;
  dmd_series series; // no coordinates if there is none
  dmd_settings series_settings;
  size_t series_directions;
  bool solving;
};

// The steps that a solve uses.
static inline size_t dmd_basis_window(const dmd_basis* basis) {
  const size_t window = basis->settings.window_steps;
  return window > 0 ? dmd_min(window, basis->stamp_count) : basis->stamp_count;
}

// Waits for the background work. Needed before anything that it reads may change.
void dmd_basis_wait(dmd_scope* scope, dmd_basis* basis);

void dmd_basis_forget_solve(dmd_basis* basis);
void dmd_basis_require_intact(dmd_scope* scope, const dmd_basis* basis);

#endif
