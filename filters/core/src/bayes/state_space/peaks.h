// The peaks of a block's posterior: one for each split between the two kinds of noise.
#ifndef DMD_BAYES_STATE_SPACE_PEAKS_H
#define DMD_BAYES_STATE_SPACE_PEAKS_H

#include "bayes/state_space/block.h"

// Starts from the parameters of the best peak, and marks the new best. Only the draws need a thorough search.
void dmd_find_peaks(dmd_scope* scope, dmd_mode_block* block, bool thorough);

#endif
