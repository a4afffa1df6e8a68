// The mean of components that move, which their own slow modes can mimic.
#ifndef DMD_IDENTIFY_CENTRING_H
#define DMD_IDENTIFY_CENTRING_H

#include "identify/components.h"

// Whether they have one. The moving ones are left about the point that they tend to.
bool dmd_centre_components(dmd_scope* scope, const dmd_record* record, const dmd_components* found);

#endif
