// The slope and the Fisher information of a block's cost.
#ifndef DMD_BAYES_STATE_SPACE_CURVATURE_H
#define DMD_BAYES_STATE_SPACE_CURVATURE_H

#include "bayes/state_space/block.h"

// What the blocks know of each other: all their states at every step.
typedef struct dmd_sources {
  dmd_matrix states;
  dmd_matrix surprises; // the part of each that the steps before could not foretell
} dmd_sources;

// The index among all states of one that is not the block's own.
static inline size_t dmd_other_state(const dmd_mode_block* block, size_t index) {
  return index < block->first_state ? index : index + block->track.states;
}

// Over the block's parameters, and then over its leaks from the other blocks' states, column after column.
typedef struct dmd_curvature {
  dmd_matrix factor; // U: upper triangular, and U^T U is the information
  dmd_matrix slope;  // U^-T gradient
} dmd_curvature;

// NULL sources leave out the leaks.
dmd_curvature dmd_measure_curvature(dmd_scope* scope, const dmd_mode_block* block, const dmd_peak* peak,
                                    const dmd_sources* sources);

// Fisher scoring's step.
dmd_matrix dmd_scoring_step(dmd_scope* scope, const dmd_curvature* curvature);

#endif
