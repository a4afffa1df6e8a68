// What a series under a known forcing holds. docs/methods/control.md has the idea.
#ifndef DMD_CONTROL_CONTROL_H
#define DMD_CONTROL_CONTROL_H

#include "identify/structure.h"

// The modes that settings->forcing moves, and those that dmd_identify finds in the rest. Without a forcing,
// the rest is all.
dmd_structure dmd_identify_forced(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings);

#endif
