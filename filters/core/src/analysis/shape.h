// Where the values of a snapshot lie in a step, which every later step must match.
#ifndef DMD_ANALYSIS_SHAPE_H
#define DMD_ANALYSIS_SHAPE_H

#include "analysis/selection.h"

// One array in one block.
typedef struct dmd_place {
  size_t array;
  size_t block;
} dmd_place;

typedef struct dmd_shape {
  dmd_array_set selection;
  dmd_data first;    // its blocks, and of its arrays only the global ids
  dmd_place* places; // by array, then by block: the pieces of the basis
  size_t place_count;
} dmd_shape;

// The selection is described, and must outlive the shape.
dmd_shape dmd_shape_of(dmd_scope* scope, dmd_arena* arena, const dmd_array_set* selection,
                       const dmd_data* first);

// The step's array at each place, with numbers, in scratch memory. Fails if the step does not match the
// first.
dmd_data_array* dmd_gather(dmd_scope* scope, const dmd_shape* shape, const dmd_data* step, const char* name);

// For dmd_basis_append and dmd_basis_create, from what was gathered. Both are scratch.
dmd_values* dmd_gathered_values(dmd_scope* scope, const dmd_data_array* gathered, size_t count);
dmd_layout dmd_gathered_layout(dmd_scope* scope, const dmd_shape* shape, const dmd_data_array* gathered);

#endif
