// The search for wild values in a sketch of many rows, value by value.
#ifndef DMD_BASIS_WILD_VALUES_H
#define DMD_BASIS_WILD_VALUES_H

#include "basis/sketch.h"

// Collective. Returns whether there are any.
bool dmd_hide_wild_values(dmd_scope* scope, dmd_sketch* sketch);

// The store must allow hiding.
void dmd_hide_value(const dmd_sketch* sketch, size_t row, size_t snapshot, double excess,
                    dmd_wild_values* tally);

// Adds the count, and keeps the worse value.
void dmd_add_wild_values(dmd_wild_values* sum, const dmd_wild_values* more);

#endif
