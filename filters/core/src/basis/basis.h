#ifndef DMD_BASIS_BASIS_H
#define DMD_BASIS_BASIS_H

#include "basis/coordinates.h"
#include "basis/fingerprint.h"
#include "basis/gaps.h"
#include "basis/gram.h"
#include "basis/series.h"
#include "basis/timeline.h"
#include "support/threads.h"

// A series, and what a lift needs beside it.
typedef struct dmd_series_source {
  dmd_series series;
  dmd_arena memory; // holds all of this
  atomic_size_t references;
  dmd_settings settings;
  dmd_selection selection;
  uint64_t run;            // of the basis
  size_t appended;         // by then
  double** weight_factors; // per array: what turns the stored weights into the fit's, one or one per channel
} dmd_series_source;

// What the basis knows of its checkpoints.
typedef struct dmd_restart {
  uint64_t run;        // a random number, which a restart takes over
  bool from_version_1; // whose files have no such number
  bool replaying;      // restored, and not appended to since
  size_t replayed, confirmed;
  double last_replayed;
  const char* path;    // that was restored
  const char* refusal; // once the steps have shown the checkpoint to be another run's
  bool warned;
} dmd_restart;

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
  dmd_fingerprint* fingerprints; // per stamp and array, while the number of steps is open
  size_t fingerprint_room;
  dmd_restart restart;
  size_t empty_array; // that had no data in the last snapshot left out
  bool broken;        // a failure struck while the store was being rewritten

  // Inner products are summed in the background while the host reads on.
  dmd_job job;
  dmd_arena job_memory;
  dmd_gram_pass* passes; // one per array while the job runs, or NULL

  const dmd_series* series; // the last one, until the next snapshot; or NULL
  bool solving;
};

// The steps that a solve uses.
static inline size_t dmd_basis_window(const dmd_basis* basis) {
  const size_t window = basis->settings.window_steps;
  return window > 0 ? dmd_min(window, basis->stamp_count) : basis->stamp_count;
}

static inline dmd_recent_steps dmd_basis_steps(const dmd_basis* basis) {
  return (dmd_recent_steps){basis->stamps, basis->stamp_count, false};
}

// Waits for the background work. Needed before anything that it reads may change.
void dmd_basis_wait(dmd_scope* scope, dmd_basis* basis);

void dmd_basis_reserve_stamps(dmd_scope* scope, dmd_basis* basis, size_t count);

// Fails if steps that were replayed have not shown the checkpoint to be of this run. `final` when no more
// will come.
void dmd_basis_require_confirmed(dmd_scope* scope, dmd_basis* basis, bool final);

void dmd_basis_forget_solve(dmd_basis* basis);
void dmd_basis_require_intact(dmd_scope* scope, const dmd_basis* basis);

#endif
