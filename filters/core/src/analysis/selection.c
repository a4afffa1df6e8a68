#include "analysis/selection.h"

#include "input/coverage.h"
#include "input/names.h"

#include <stdlib.h>
#include <string.h>

typedef dmd_inventory_entry entry;

const char* dmd_selecting_property(dmd_association association) {
  return association == DMD_ON_POINTS  ? "PointArrays"
         : association == DMD_ON_CELLS ? "CellArrays"
                                       : "Columns";
}

dmd_array_set dmd_named_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_properties* properties) {
  dmd_setting lists[DMD_ON_NOTHING];
  for (dmd_association association = 0; association < DMD_ON_NOTHING; association++) {
    lists[association] = dmd_get(properties, dmd_selecting_property(association));
  }
  const size_t most = lists[0].count + lists[1].count + lists[2].count;
  dmd_array_set selection = {dmd_arena_allocate(scope, arena, most, sizeof(dmd_data_array)), 0};
  for (dmd_association association = 0; association < DMD_ON_NOTHING; association++) {
    for (size_t i = 0; i < lists[association].count; i++) {
      const dmd_data_array named = {.name = lists[association].texts[i], .association = association};
      size_t known = 0;
      while (known < selection.count && dmd_compare_arrays(&selection.arrays[known], &named) != 0) {
        known++;
      }
      if (known == selection.count) {
        selection.arrays[selection.count++] = dmd_copy_description(scope, arena, &named);
      }
    }
  }
  return selection;
}

dmd_array_set dmd_needed_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_array_set* selection,
                                const dmd_properties* properties) {
  const char* helpers[] = {DMD_GHOST_ARRAY, DMD_VALID_ARRAY, dmd_text(properties, "MaskArray"),
                           dmd_text(properties, "WeightArray")};
  const size_t count = sizeof helpers / sizeof *helpers * DMD_ON_NOTHING;
  dmd_array_set needed = {dmd_arena_allocate(scope, arena, selection->count + count, sizeof(dmd_data_array)),
                          selection->count};
  memcpy(needed.arrays, selection->arrays, selection->count * sizeof(dmd_data_array));
  for (size_t i = 0; i < count; i++) {
    const dmd_data_array helper = {.name = helpers[i / DMD_ON_NOTHING], .association = i % DMD_ON_NOTHING};
    bool known = helper.name[0] == '\0';
    for (size_t a = 0; a < needed.count; a++) {
      known |= dmd_compare_arrays(&needed.arrays[a], &helper) == 0;
    }
    if (!known) {
      needed.arrays[needed.count++] = dmd_copy_description(scope, arena, &helper);
    }
  }
  return needed;
}

static bool names_bookkeeping(const char* name) {
  return strncmp(name, "avt", 3) == 0 ||
         dmd_has_word(name,
                      "id ids index mask ghost ghosts normal normals material region zone block rank proc "
                      "processor partition iblank flag flags tcoords coordinates coords");
}

// The tests are bits, the weightiest first.
static unsigned merit(const entry* self, const dmd_inventory* earlier) {
  const dmd_data_array* array = &self->array;
  const entry* before = earlier != NULL ? dmd_find_entry(earlier, array) : NULL;
  const bool velocity = strcmp(array->name, "U") == 0 || strcmp(array->name, "u") == 0 ||
                        dmd_has_word(array->name, "velocity vel");
  const bool varies = self->low < self->high;
  const bool tests[] = {!self->auxiliary,
                        before == NULL || before->fingerprint != self->fingerprint,
                        !names_bookkeeping(array->name),
                        velocity,
                        velocity && array->components > 1,
                        varies && self->fractional,
                        array->type == DMD_FLOAT32 || array->type == DMD_FLOAT64,
                        self->active,
                        varies,
                        array->association == DMD_ON_POINTS};
  unsigned bits = 0;
  for (size_t i = 0; i < sizeof tests / sizeof *tests; i++) {
    bits = 2 * bits + tests[i];
  }
  return bits;
}

static bool has_other_role(const char* name, const dmd_properties* properties) {
  const char* roles[] = {"MaskArray", "WeightArray", "TimeColumn", "RunColumn"};
  bool taken = strncmp(name, "vtk", 3) == 0;
  for (size_t i = 0; i < sizeof roles / sizeof *roles; i++) {
    taken |= strcmp(name, dmd_text(properties, roles[i])) == 0;
  }
  return taken;
}

static int by_position(const void* a, const void* b) {
  const size_t first = ((const entry*)a)->position;
  const size_t second = ((const entry*)b)->position;
  return first != second ? (first > second) - (first < second)
                         : dmd_compare_arrays(&((const entry*)a)->array, &((const entry*)b)->array);
}

dmd_array_set dmd_default_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_inventory* inventory,
                                 const dmd_inventory* earlier, const dmd_properties* properties) {
  entry* entries =
      dmd_arena_copy(scope, &scope->scratch, inventory->entries, inventory->count, sizeof(entry));
  qsort(entries, inventory->count, sizeof(entry), by_position);
  dmd_array_set selection = {dmd_arena_allocate(scope, arena, inventory->count, sizeof(dmd_data_array)), 0};
  const entry* best = NULL;
  for (const entry* item = entries; item < entries + inventory->count; item++) {
    if (!item->numeric || has_other_role(item->array.name, properties)) {
      continue;
    }
    if (item->array.association != DMD_ON_ROWS) {
      best = best == NULL || merit(item, earlier) > merit(best, earlier) ? item : best;
    } else if (!item->auxiliary && !dmd_names_time(item->array.name)) {
      selection.arrays[selection.count++] = dmd_copy_description(scope, arena, &item->array);
    }
  }
  if (best != NULL) {
    selection.arrays[0] = dmd_copy_description(scope, arena, &best->array);
    selection.count = 1;
  }
  return selection;
}
