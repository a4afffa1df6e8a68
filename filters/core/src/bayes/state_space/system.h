// All the blocks of a series, and their fit.
#ifndef DMD_BAYES_STATE_SPACE_SYSTEM_H
#define DMD_BAYES_STATE_SPACE_SYSTEM_H

#include "bayes/state_space/curvature.h"
#include "bayes/state_space/start.h"

typedef struct dmd_system {
  dmd_mode_block* blocks;
  size_t block_count;
  dmd_sources sources;
  size_t delays; // the snapshots that it takes to tell all the states
} dmd_system;

// Groups the start's modes, gives each group its observations and its priors, and fits each once.
dmd_system dmd_build_system(dmd_scope* scope, const dmd_series* series, const dmd_channels* channels,
                            const dmd_start* start);

// Fits each block, and leaves its leaks as they are.
void dmd_fit_blocks(dmd_scope* scope, dmd_system* system);

// Fits the blocks and their leaks in turn, and drops their offsets if the series has none.
void dmd_refine_system(dmd_scope* scope, dmd_system* system, double last_progress);

// Of a block's one-step predictions, in the snapshots' unit, over the steps with a past of `age` in their
// run.
double dmd_prediction_squares(dmd_scope* scope, const dmd_mode_block* block, size_t age);

// A filter with the block's best parameters in every lane.
dmd_kalman* dmd_best_filter(dmd_scope* scope, const dmd_mode_block* block);

// Sets a block's observations from the other blocks' states.
void dmd_observe_block(dmd_mode_block* block, const dmd_sources* sources);

#endif
