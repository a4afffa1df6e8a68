// The simplest forced system that a record calls for.
#ifndef DMD_CONTROL_ORDER_H
#define DMD_CONTROL_ORDER_H

#include "control/likelihood.h"

// The cost of a fit grows with the cube of the states times the channels and runs.
enum { DMD_MOST_FORCED_STATES = 48, DMD_MOST_FORCED_PARAMETERS = 3000 };

typedef struct dmd_forced_fit {
  dmd_system system;
  dmd_colour colour;
} dmd_forced_fit;

dmd_forced_fit dmd_find_system(dmd_scope* scope, const dmd_forced_record* record);

#endif
