#include "analysis/shape.h"

#include "input/columns.h"

#include <string.h>

#define RESAMPLE " The mesh must stay the same: resample the series onto one mesh, or narrow TimeWindow."

static bool is_fitted(const dmd_array_set* selection, dmd_association association) {
  bool fitted = false;
  for (size_t a = 0; a < selection->count; a++) {
    fitted |= selection->arrays[a].association == association;
  }
  return fitted;
}

static dmd_data keep_structure(dmd_scope* scope, dmd_arena* arena, const dmd_array_set* selection,
                               const dmd_data* first) {
  dmd_data_array* ids = dmd_arena_allocate(scope, arena, first->array_count, sizeof *ids);
  dmd_data kept = {.blocks =
                       dmd_arena_copy(scope, arena, first->blocks, first->block_count, sizeof *first->blocks),
                   .block_count = first->block_count,
                   .arrays = ids};
  for (size_t a = 0; a < first->array_count; a++) {
    const dmd_data_array* array = &first->arrays[a];
    if (array->attribute == DMD_ATTRIBUTE_GLOBAL_IDS && array->values != NULL &&
        is_fitted(selection, array->association)) {
      dmd_data_array* copy = &ids[kept.array_count++];
      *copy = dmd_copy_description(scope, arena, array);
      copy->block = array->block;
      copy->tuples = array->tuples;
      copy->values = dmd_arena_copy(scope, arena, array->values, dmd_array_bytes(array), 1);
    }
  }
  return kept;
}

dmd_shape dmd_shape_of(dmd_scope* scope, dmd_arena* arena, const dmd_array_set* selection,
                       const dmd_data* first) {
  dmd_shape shape = {.selection = *selection,
                     .first = keep_structure(scope, arena, selection, first),
                     .places = dmd_arena_allocate(scope, arena, first->array_count, sizeof(dmd_place))};
  const dmd_array_index index = dmd_index_arrays(scope, first);
  for (size_t a = 0; a < selection->count; a++) {
    const dmd_data_array* array = &selection->arrays[a];
    for (size_t block = 0; block < first->block_count; block++) {
      if (dmd_element_count(first, block, array->association) > 0 &&
          dmd_look_up(&index, array->association, array->name, block) != NULL) {
        shape.places[shape.place_count++] = (dmd_place){a, block};
      }
    }
  }
  return shape;
}

static size_t place_tuples(const dmd_shape* shape, size_t place) {
  const dmd_place at = shape->places[place];
  return dmd_element_count(&shape->first, at.block, shape->selection.arrays[at.array].association);
}

static void check_blocks(dmd_scope* scope, const dmd_data* first, const dmd_data* step, const char* name) {
  size_t before = 0;
  size_t now = 0;
  bool same = true;
  for (size_t block = 0; block < first->block_count || block < step->block_count; block++) {
    before += dmd_block_is_filled(first, block);
    now += dmd_block_is_filled(step, block);
    same &= before == now;
  }
  DMD_REQUIRE(scope, same || now > 0, DMD_BAD_INPUT,
              "The input is empty at %s. Check that step's file, or narrow TimeWindow.", name);
  DMD_REQUIRE(scope, same, DMD_BAD_INPUT,
              "The blocks change at %s: %zu hold data where %zu%s did at the first step." RESAMPLE, name, now,
              before, now == before ? " others" : "");
}

static void check_ids(dmd_scope* scope, const dmd_data* first, const dmd_array_index* index,
                      const char* name) {
  for (size_t a = 0; a < first->array_count; a++) {
    const dmd_data_array* before = &first->arrays[a];
    const dmd_data_array* now = dmd_look_up(index, before->association, before->name, before->block);
    const size_t bytes = dmd_array_bytes(before);
    DMD_REQUIRE(scope,
                now == NULL || now->values == NULL || now->type != before->type ||
                    dmd_array_bytes(now) != bytes || memcmp(now->values, before->values, bytes) == 0,
                DMD_BAD_INPUT, "The %ss cannot be followed: their global ids change at %s." RESAMPLE,
                dmd_element_name(before->association), name);
  }
}

// Only for a message, since a step may have thousands of pieces.
static const char* name_piece(dmd_scope* scope, const dmd_shape* shape, dmd_place at) {
  const dmd_data_array* array = &shape->selection.arrays[at.array];
  return dmd_format(
      scope, &scope->scratch, "The %s array \"%s\"%s", dmd_element_name(array->association), array->name,
      shape->first.block_count > 1 ? dmd_format(scope, &scope->scratch, " of block %zu", at.block) : "");
}

static dmd_data_array gather_piece(dmd_scope* scope, const dmd_shape* shape, size_t place,
                                   const dmd_data* step, const dmd_array_index* index, const char* name) {
  const dmd_place at = shape->places[place];
  const dmd_data_array* wanted = &shape->selection.arrays[at.array];
  const char* element = dmd_element_name(wanted->association);
  const size_t tuples = place_tuples(shape, place);
  const size_t count = dmd_element_count(step, at.block, wanted->association);
  DMD_REQUIRE(scope, count == tuples, DMD_BAD_INPUT,
              "%s cannot be followed: the %s count changes from %zu to %zu at %s." RESAMPLE,
              name_piece(scope, shape, at), element, tuples, count, name);
  const dmd_data_array* found = dmd_look_up(index, wanted->association, wanted->name, at.block);
  DMD_REQUIRE(scope, found != NULL, DMD_BAD_INPUT,
              "%s is absent at %s. Select an array that every step has, or narrow TimeWindow.",
              name_piece(scope, shape, at), name);
  dmd_data_array array = *found;
  if (array.values == NULL && array.texts != NULL && array.association == DMD_ON_ROWS) {
    array.values =
        dmd_column_numbers(scope, found, 0, count, dmd_format(scope, &scope->scratch, " at %s", name));
    array.type = DMD_FLOAT64;
    array.tuples = count;
    array.components = 1;
  }
  DMD_REQUIRE(scope, array.values != NULL, DMD_BAD_INPUT, "%s does not hold numbers at %s.",
              name_piece(scope, shape, at), name);
  DMD_REQUIRE(scope, array.components == wanted->components, DMD_BAD_INPUT,
              "%s changes from %zu to %zu components at %s. Narrow TimeWindow to steps that agree.",
              name_piece(scope, shape, at), wanted->components, array.components, name);
  DMD_REQUIRE(scope, array.tuples == count, DMD_BAD_INPUT,
              "%s has %zu values for %zu %ss at %s. Check that step's file.", name_piece(scope, shape, at),
              array.tuples, count, element, name);
  return array;
}

dmd_data_array* dmd_gather(dmd_scope* scope, const dmd_shape* shape, const dmd_data* step, const char* name) {
  check_blocks(scope, &shape->first, step, name);
  const dmd_array_index index = dmd_index_arrays(scope, step);
  dmd_data_array* gathered = DMD_NEW(scope, dmd_data_array, shape->place_count);
  for (size_t place = 0; place < shape->place_count; place++) {
    gathered[place] = gather_piece(scope, shape, place, step, &index, name);
  }
  check_ids(scope, &shape->first, &index, name);
  return gathered;
}

dmd_values* dmd_gathered_values(dmd_scope* scope, const dmd_data_array* gathered, size_t count) {
  dmd_values* values = DMD_NEW(scope, dmd_values, count);
  for (size_t p = 0; p < count; p++) {
    values[p] =
        (dmd_values){.data = gathered[p].values, .type = gathered[p].type, .valid = gathered[p].valid};
  }
  return values;
}

dmd_layout dmd_gathered_layout(dmd_scope* scope, const dmd_shape* shape, const dmd_data_array* gathered) {
  dmd_array* arrays = DMD_NEW(scope, dmd_array, shape->selection.count);
  for (size_t a = 0; a < shape->selection.count; a++) {
    const dmd_data_array* array = &shape->selection.arrays[a];
    arrays[a] = (dmd_array){.name = array->name, .components = array->components, .type = array->type};
  }
  dmd_piece* pieces = DMD_NEW(scope, dmd_piece, shape->place_count);
  for (size_t p = 0; p < shape->place_count; p++) {
    pieces[p] = (dmd_piece){.array = shape->places[p].array,
                            .tuples = gathered[p].tuples,
                            .weights = gathered[p].weights,
                            .repeated = gathered[p].repeated};
  }
  return (dmd_layout){.arrays = arrays,
                      .array_count = shape->selection.count,
                      .pieces = pieces,
                      .piece_count = shape->place_count};
}
