// The property Stable.
#ifndef DMD_MODEL_STABLE_H
#define DMD_MODEL_STABLE_H

#include "model/fit.h"

// Moves each eigenvalue and draw that lies outside the unit circle to the nearest point on it.
void dmd_stabilize(dmd_fit* fit);

#endif
