#include "analysis/data.h"

#include "basis/values.h"
#include "support/ranks.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

const dmd_data_array* dmd_data_find(const dmd_data* data, const char* name) {
  for (size_t a = 0; data != NULL && a < data->array_count; a++) {
    if (strcmp(data->arrays[a].name, name) == 0) {
      return &data->arrays[a];
    }
  }
  return NULL;
}

const dmd_data_array* dmd_find_field_data(const dmd_data* data, const char* name) {
  for (size_t a = 0; a < data->array_count; a++) {
    if (data->arrays[a].association == DMD_ON_NOTHING && strcmp(data->arrays[a].name, name) == 0) {
      return &data->arrays[a];
    }
  }
  return NULL;
}

// Collective. The bytes of the last rank that has some, or NULL.
static const void* agreed_bytes(dmd_scope* scope, const void* bytes, size_t size) {
  double holder = bytes != NULL ? scope->context->ranks.rank : -1;
  dmd_ranks_maximum(scope, &holder, 1);
  return holder >= 0 ? dmd_bytes_of_rank(scope, (int)holder, bytes, &size) : NULL;
}

dmd_data_array dmd_agreed_array(dmd_scope* scope, const dmd_data* data, const char* name) {
  const dmd_data_array* own = dmd_find_field_data(data, name);
  own = own != NULL && own->values != NULL ? own : NULL;
  const dmd_data_array* agreed = agreed_bytes(scope, own, sizeof *own);
  if (agreed == NULL) {
    return (dmd_data_array){0};
  }
  return (dmd_data_array){.name = name,
                          .association = DMD_ON_NOTHING,
                          .tuples = agreed->tuples,
                          .components = agreed->components,
                          .type = agreed->type,
                          .values = agreed_bytes(scope, own != NULL ? own->values : NULL,
                                                 own != NULL ? dmd_array_bytes(own) : 0)};
}

const char* dmd_agreed_text(dmd_scope* scope, const dmd_data* data, const char* name) {
  const dmd_data_array* own = dmd_find_field_data(data, name);
  const char* text = own != NULL && own->texts != NULL && own->tuples > 0 ? own->texts[0] : NULL;
  return agreed_bytes(scope, text, text != NULL ? strlen(text) + 1 : 0);
}

const char* dmd_element_name(dmd_association association) {
  return association == DMD_ON_POINTS ? "point" : association == DMD_ON_CELLS ? "cell" : "row";
}

size_t dmd_array_bytes(const dmd_data_array* array) {
  static const size_t sizes[] = {
      [DMD_FLOAT32] = 4, [DMD_FLOAT64] = 8, [DMD_INT8] = 1,   [DMD_UINT8] = 1, [DMD_INT16] = 2,
      [DMD_UINT16] = 2,  [DMD_INT32] = 4,   [DMD_UINT32] = 4, [DMD_INT64] = 8, [DMD_UINT64] = 8};
  return array->tuples * array->components * sizes[array->type];
}

size_t dmd_element_count(const dmd_data* data, size_t block, dmd_association association) {
  return block < data->block_count && association < DMD_ON_NOTHING ? data->blocks[block].sizes[association]
                                                                   : 0;
}

bool dmd_block_is_filled(const dmd_data* data, size_t block) {
  return dmd_element_count(data, block, DMD_ON_POINTS) > 0 ||
         dmd_element_count(data, block, DMD_ON_CELLS) > 0 || dmd_element_count(data, block, DMD_ON_ROWS) > 0;
}

int dmd_compare_arrays(const dmd_data_array* a, const dmd_data_array* b) {
  return a->association != b->association ? (int)a->association - (int)b->association
                                          : strcmp(a->name, b->name);
}

static int by_place(const void* first, const void* second) {
  const dmd_data_array* a = *(const dmd_data_array* const*)first;
  const dmd_data_array* b = *(const dmd_data_array* const*)second;
  const int order = dmd_compare_arrays(a, b);
  return order != 0 ? order : (a->block > b->block) - (a->block < b->block);
}

dmd_array_index dmd_index_arrays(dmd_scope* scope, const dmd_data* data) {
  dmd_array_index index = {DMD_NEW(scope, const dmd_data_array*, data->array_count), 0};
  for (size_t a = 0; a < data->array_count; a++) {
    index.arrays[index.count] = &data->arrays[a];
    index.count += data->arrays[a].association != DMD_ON_NOTHING;
  }
  qsort(index.arrays, index.count, sizeof(const dmd_data_array*), by_place);
  return index;
}

const dmd_data_array* dmd_look_up(const dmd_array_index* index, dmd_association association, const char* name,
                                  size_t block) {
  const dmd_data_array* key = &(dmd_data_array){.name = name, .association = association, .block = block};
  const dmd_data_array** found =
      bsearch(&key, index->arrays, index->count, sizeof(const dmd_data_array*), by_place);
  return found != NULL ? *found : NULL;
}

const char* const* dmd_copy_texts(dmd_scope* scope, dmd_arena* arena, const char* const* texts,
                                  size_t count) {
  if (texts == NULL) {
    return NULL;
  }
  size_t bytes = count * sizeof(char*);
  for (size_t i = 0; i < count; i++) {
    bytes += strlen(texts[i]) + 1;
  }
  const char** copies = dmd_arena_reserve(scope, arena, bytes, 1);
  char* next = (char*)(copies + count);
  for (size_t i = 0; i < count; i++) {
    const size_t size = strlen(texts[i]) + 1;
    copies[i] = memcpy(next, texts[i], size);
    next += size;
  }
  return copies;
}

dmd_data_array dmd_copy_description(dmd_scope* scope, dmd_arena* arena, const dmd_data_array* array) {
  return (dmd_data_array){.name = dmd_format(scope, arena, "%s", array->name),
                          .association = array->association,
                          .components = array->components,
                          .type = array->type,
                          .component_names =
                              dmd_copy_texts(scope, arena, array->component_names, array->components)};
}

double* dmd_copy_doubles(dmd_scope* scope, dmd_arena* arena, const dmd_data_array* array) {
  const size_t count = array->tuples * array->components;
  double* copy = dmd_arena_reserve(scope, arena, count, sizeof(double));
  dmd_convert_values(copy, &(dmd_values){.data = array->values, .type = array->type}, 0, count);
  return copy;
}

// What lies before counted values. Its size keeps them aligned for vector loads.
typedef struct counter {
  alignas(64) atomic_size_t references;
  dmd_arena arena;
} counter;

void* dmd_values_create(dmd_scope* scope, size_t count, size_t size) {
  dmd_arena arena = {0};
  counter* self = dmd_arena_reserve(scope, &arena, count + sizeof(counter) / size + 1, size);
  atomic_init(&self->references, 1);
  self->arena = arena;
  return self + 1;
}

void dmd_values_retain(const void* values) {
  if (values != NULL) {
    atomic_fetch_add(&((counter*)values - 1)->references, 1);
  }
}

void dmd_values_release(const void* values) {
  if (values != NULL && atomic_fetch_sub(&((counter*)values - 1)->references, 1) == 1) {
    dmd_arena_release(&((counter*)values - 1)->arena);
  }
}
