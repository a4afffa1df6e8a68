// The arrays of a step on all blocks and ranks, and which of them to decompose.
#ifndef DMD_ANALYSIS_INVENTORY_H
#define DMD_ANALYSIS_INVENTORY_H

#include "analysis/data.h"
#include "analysis/values.h"

// Arrays by name and association.
typedef struct dmd_selection {
  dmd_data_array* arrays;
  size_t count;
} dmd_selection;

// "PointArrays", "CellArrays" or "Columns".
const char* dmd_selecting_property(dmd_association association);

// What PointArrays, CellArrays and Columns name.
dmd_selection dmd_named_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_properties* properties);

// The selection, and the arrays that say where it holds data and how much it weighs. Each comes once.
dmd_selection dmd_needed_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_selection* selection,
                                const dmd_properties* properties);

typedef struct dmd_inventory {
  struct dmd_inventory_entry* entries;
  size_t count;
} dmd_inventory;

// Collective. Values are looked at only `for_default`.
dmd_inventory dmd_take_inventory(dmd_scope* scope, dmd_arena* arena, const dmd_data* step, bool for_default);

// One array of a mesh, best one that has changed since the `earlier` step, which may be NULL. Of a table, the
// numeric columns.
dmd_selection dmd_default_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_inventory* inventory,
                                 const dmd_inventory* earlier, const dmd_properties* properties);

// The first name that is not there, or NULL.
const char* dmd_absent_array(const dmd_inventory* inventory, const dmd_selection* selection);

// Gives the selection its components and types. Fails if it cannot be decomposed.
void dmd_describe_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_inventory* inventory,
                         const dmd_properties* properties, const char* step, dmd_selection* selection);

#endif
