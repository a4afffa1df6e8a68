// The rule for outliers, where they are judged along time.
#ifndef DMD_BASIS_STEP_RULE_H
#define DMD_BASIS_STEP_RULE_H

#include "basis/gaps.h"
#include "basis/spikes.h"

// The stamp of one of the last `count` steps, or NULL if a window has forgotten it.
const dmd_stamp* dmd_stamp_of(dmd_recent_steps steps, size_t index, size_t count);

// Sets `missing` for those of the last `count` steps whose run is too short to be judged.
void dmd_ignore_short_runs(dmd_recent_steps steps, size_t count, bool* missing);

// Per step, the severity of the worst misfit of each kind among the channels.
// Channels may move together, so a step is one case.
typedef struct dmd_worst_misfits {
  double *alone, *accompanied, *lasting;
} dmd_worst_misfits;

dmd_worst_misfits dmd_no_misfits(dmd_scope* scope, size_t steps);

// Returns whether any may be wild.
bool dmd_add_worst(dmd_worst_misfits worst, dmd_misfits channel);

dmd_outlier_rule dmd_rule_for_steps(dmd_worst_misfits worst, size_t steps);

// Its column is one of the last `count` steps.
bool dmd_is_wild_step(const dmd_outlier_rule* rule, const dmd_misfit* misfit, dmd_recent_steps steps,
                      size_t count);

#endif
