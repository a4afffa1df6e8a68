// The search for wild values in a sketch of many rows, value by value.
#ifndef DMD_BASIS_WILD_VALUES_H
#define DMD_BASIS_WILD_VALUES_H

#include "basis/misfits.h"
#include "basis/sketch.h"

// What one search leaves for the next. It starts as zeros.
typedef struct dmd_wild_search {
  dmd_expectation expectation; // only its sizes last
  dmd_census census;           // of the sample
  bool common;                 // the sample has enough of them
} dmd_wild_search;

// Collective. Searches by a robust fit, and returns whether there are any.
bool dmd_hide_wild_values(dmd_scope* scope, dmd_sketch* sketch, dmd_wild_search* search);

// Collective. Whether the fit that fills what was hidden is much closer than the last search's.
bool dmd_fill_is_closer(dmd_scope* scope, const dmd_sketch* sketch, const dmd_wild_search* search);

// Collective. Searches again, and returns whether there are more.
bool dmd_hide_finer_values(dmd_scope* scope, dmd_sketch* sketch, dmd_wild_search* search);

// The store must allow hiding.
void dmd_hide_value(const dmd_sketch* sketch, size_t row, size_t snapshot, double excess,
                    dmd_wild_values* tally);

// Adds the count, and keeps the worse value.
void dmd_add_wild_values(dmd_wild_values* sum, const dmd_wild_values* more);

#endif
