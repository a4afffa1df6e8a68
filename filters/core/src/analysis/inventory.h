// The arrays of a step on all blocks and ranks.
#ifndef DMD_ANALYSIS_INVENTORY_H
#define DMD_ANALYSIS_INVENTORY_H

#include "analysis/data.h"
#include "analysis/settings.h"

// Arrays by name and association.
typedef struct dmd_array_set {
  dmd_data_array* arrays;
  size_t count;
} dmd_array_set;

typedef struct dmd_inventory_entry {
  dmd_data_array array; // its description
  size_t position;      // among its block's arrays
  size_t arrival;
  bool numeric;
  bool active;
  bool auxiliary;
  bool fractional;
  bool uneven; // differs between blocks in its number of components
  double low;
  double high;
  uint32_t fingerprint; // of all values
} dmd_inventory_entry;

typedef struct dmd_inventory {
  dmd_inventory_entry* entries;
  size_t count;
} dmd_inventory;

// Collective. Values are looked at only `for_default`.
dmd_inventory dmd_take_inventory(dmd_scope* scope, dmd_arena* arena, const dmd_data* step, bool for_default);

// By name and association, or NULL.
const dmd_inventory_entry* dmd_find_entry(const dmd_inventory* inventory, const dmd_data_array* array);

// The first name that is not there, or NULL.
const char* dmd_absent_array(const dmd_inventory* inventory, const dmd_array_set* selection);

// Gives the selection its components and types. Fails if it cannot be decomposed.
void dmd_describe_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_inventory* inventory,
                         const dmd_properties* properties, const char* step, dmd_array_set* selection);

#endif
