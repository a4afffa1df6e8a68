// The peaks of a block's posterior: one for each split between the two kinds of noise.
#ifndef DMD_BAYES_STATE_SPACE_PEAKS_H
#define DMD_BAYES_STATE_SPACE_PEAKS_H

#include "bayes/state_space/block.h"

// Finds all that matter, starting from the parameters of the best one, and marks the new best.
void dmd_find_peaks(dmd_scope* scope, dmd_mode_block* block);

#endif
