// Which arrays to decompose: those that the user names, or else the likeliest.
#ifndef DMD_ANALYSIS_SELECTION_H
#define DMD_ANALYSIS_SELECTION_H

#include "analysis/inventory.h"

// "PointArrays", "CellArrays" or "Columns".
const char* dmd_selecting_property(dmd_association association);

// What PointArrays, CellArrays and Columns name.
dmd_array_set dmd_named_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_properties* properties);

// The selection, and the arrays that say where it holds data and how much it weighs. Each comes once.
dmd_array_set dmd_needed_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_array_set* selection,
                                const dmd_properties* properties);

// One array of a mesh, best one that has changed since the `earlier` step, which may be NULL. Of a table, the
// numeric columns.
dmd_array_set dmd_default_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_inventory* inventory,
                                 const dmd_inventory* earlier, const dmd_properties* properties);

#endif
