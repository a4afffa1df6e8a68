// The search for wild values in a sketch of few rows, along time.
#ifndef DMD_BASIS_WILD_CHANNELS_H
#define DMD_BASIS_WILD_CHANNELS_H

#include "basis/gaps.h"

// Collective. Returns whether there are any.
bool dmd_hide_in_channels(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps);

#endif
