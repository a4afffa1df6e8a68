// Looking into a dmd_data, and copying from it.
#ifndef DMD_ANALYSIS_DATA_H
#define DMD_ANALYSIS_DATA_H

#include "dmd/data.h"
#include "support/scope.h"

// The first array of that name in the field data, or NULL.
const dmd_data_array* dmd_find_field_data(const dmd_data* data, const char* name);

// Collective. Field data as some rank has it, since a reader gives none to a rank without a piece of the
// file. Both are scratch. If there is none, the array has no values, and the text is NULL.
dmd_data_array dmd_agreed_array(dmd_scope* scope, const dmd_data* data, const char* name);
const char* dmd_agreed_text(dmd_scope* scope, const dmd_data* data, const char* name);

// "point", "cell" or "row".
const char* dmd_element_name(dmd_association association);

size_t dmd_array_bytes(const dmd_data_array* array);

// The block's points, cells or rows; 0 past the last block.
size_t dmd_element_count(const dmd_data* data, size_t block, dmd_association association);
bool dmd_block_is_filled(const dmd_data* data, size_t block);

// The arrays on a mesh in order of association, name and block, so that a search takes few steps.
typedef struct dmd_array_index {
  const dmd_data_array** arrays;
  size_t count;
} dmd_array_index;

dmd_array_index dmd_index_arrays(dmd_scope* scope, const dmd_data* data);

// Or NULL.
const dmd_data_array* dmd_look_up(const dmd_array_index* index, dmd_association association, const char* name,
                                  size_t block);

// By association, then name.
int dmd_compare_arrays(const dmd_data_array* a, const dmd_data_array* b);

// In one block of the arena. NULL gives NULL.
const char* const* dmd_copy_texts(dmd_scope* scope, dmd_arena* arena, const char* const* texts, size_t count);

// An array's name, association, components and type, without its block or values.
dmd_data_array dmd_copy_description(dmd_scope* scope, dmd_arena* arena, const dmd_data_array* array);

// The values of a numeric array, as doubles in the arena.
double* dmd_copy_doubles(dmd_scope* scope, dmd_arena* arena, const dmd_data_array* array);

// Memory with one counted reference, not zeroed.
void* dmd_values_create(dmd_scope* scope, size_t count, size_t size);

#endif
