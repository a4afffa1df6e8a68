// The channels that driven modes are looked for in.
#ifndef DMD_IDENTIFY_COMPONENTS_H
#define DMD_IDENTIFY_COMPONENTS_H

#include "identify/driven.h"
#include "identify/periodogram.h"

// Principal components. Those with a spectrum that is not flat come first, and the negligible ones last.
typedef struct dmd_components {
  dmd_matrix values, means;
  size_t moving, live;
} dmd_components;

dmd_components dmd_components_of(dmd_scope* scope, const dmd_record* record, const dmd_scanner* scanner,
                                 dmd_driven_search search);

// Whether they have a mean. The moving ones are left about the point that they tend to.
bool dmd_centre_components(dmd_scope* scope, const dmd_record* record, const dmd_components* found);

#endif
