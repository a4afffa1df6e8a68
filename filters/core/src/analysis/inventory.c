#include "analysis/inventory.h"

#include "basis/values.h"
#include "input/columns.h"
#include "support/ranks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

typedef dmd_inventory_entry entry;

static int by_name(const void* a, const void* b) {
  return dmd_compare_arrays(&((const entry*)a)->array, &((const entry*)b)->array);
}

static int by_name_and_arrival(const void* a, const void* b) {
  const int order = by_name(a, b);
  return order != 0 ? order : ((const entry*)a)->arrival < ((const entry*)b)->arrival ? -1 : 1;
}

const entry* dmd_find_entry(const dmd_inventory* inventory, const dmd_data_array* array) {
  return bsearch(&(entry){.array = *array}, inventory->entries, inventory->count, sizeof(entry), by_name);
}

static void judge_values(dmd_scope* scope, const dmd_data_array* array, entry* self) {
  self->fingerprint = (uint32_t)crc32_z(0, array->values, dmd_array_bytes(array));
  const dmd_values values = {.data = array->values, .type = array->type};
  double* components = DMD_NEW(scope, double, array->components);
  // A sample is enough to tell a field from a constant or a label.
  for (size_t tuple = 0; tuple < array->tuples; tuple += (array->tuples / 4096) | 1) {
    dmd_convert_values(components, &values, tuple * array->components, array->components);
    double sum = 0;
    for (size_t c = 0; c < array->components; c++) {
      self->fractional |= components[c] > floor(components[c]);
      sum += components[c];
    }
    self->low = fmin(self->low, sum);
    self->high = fmax(self->high, sum);
  }
}

static entry entry_of(dmd_scope* scope, const dmd_data_array* array, size_t position, bool for_default) {
  entry self = {.array = *array,
                .position = position,
                .numeric =
                    array->values != NULL || (array->association == DMD_ON_ROWS && dmd_looks_numeric(array)),
                .active = array->attribute == DMD_ATTRIBUTE_ACTIVE,
                .auxiliary = array->attribute > DMD_ATTRIBUTE_ACTIVE,
                .low = INFINITY,
                .high = -INFINITY};
  if (array->values == NULL) {
    self.array.type = DMD_FLOAT64;
  } else if (for_default) {
    judge_values(scope, array, &self);
  }
  return self;
}

static void join(entry* known, const entry* other) {
  known->fingerprint += other->fingerprint;
  known->array.type = known->array.type == other->array.type ? other->array.type : DMD_FLOAT64;
  known->position = known->position < other->position ? known->position : other->position;
  known->numeric &= other->numeric;
  known->active |= other->active;
  known->auxiliary |= other->auxiliary;
  known->fractional |= other->fractional;
  known->uneven |= other->uneven || known->array.components != other->array.components;
  known->low = fmin(known->low, other->low);
  known->high = fmax(known->high, other->high);
}

// Sorts the entries, and leaves one of each name.
static void join_namesakes(dmd_inventory* self) {
  for (size_t i = 0; i < self->count; i++) {
    self->entries[i].arrival = i;
  }
  qsort(self->entries, self->count, sizeof(entry), by_name_and_arrival);
  size_t kept = 0;
  for (size_t i = 0; i < self->count; i++) {
    if (kept > 0 && by_name(&self->entries[kept - 1], &self->entries[i]) == 0) {
      join(&self->entries[kept - 1], &self->entries[i]);
    } else {
      self->entries[kept++] = self->entries[i];
    }
  }
  self->count = kept;
}

static size_t component_name_count(const entry* self) {
  return self->array.component_names != NULL ? self->array.components : 0;
}

// The texts of all entries, one after another. Without a target it only counts their bytes.
static size_t pack_texts(const dmd_inventory* self, char* target) {
  size_t size = 0;
  for (const entry* item = self->entries; item < self->entries + self->count; item++) {
    for (size_t k = 0; k <= component_name_count(item); k++) {
      const char* text = k == 0 ? item->array.name : item->array.component_names[k - 1];
      if (target != NULL) {
        memcpy(target + size, text, strlen(text) + 1);
      }
      size += strlen(text) + 1;
    }
  }
  return size;
}

static void unpack_texts(dmd_scope* scope, entry* entries, size_t count, const char* texts) {
  for (entry* item = entries; item < entries + count; item++) {
    const size_t names = component_name_count(item);
    const char** list = DMD_NEW(scope, const char*, names + 1);
    for (size_t k = 0; k <= names; k++, texts += strlen(texts) + 1) {
      list[k] = texts;
    }
    item->array.name = list[0];
    item->array.component_names = names > 0 ? list + 1 : NULL;
  }
}

static dmd_inventory join_ranks(dmd_scope* scope, const dmd_inventory* own) {
  const size_t own_size = pack_texts(own, NULL);
  char* own_texts = dmd_allocate(scope, own_size, 1);
  pack_texts(own, own_texts);
  dmd_inventory all = {DMD_NEW(scope, entry, 0), 0};
  for (int rank = 0; rank < scope->context->ranks.size; rank++) {
    size_t size = own->count * sizeof(entry);
    const entry* added = dmd_bytes_of_rank(scope, rank, own->entries, &size);
    const size_t count = size / sizeof(entry);
    entry* entries = DMD_NEW(scope, entry, all.count + count);
    memcpy(entries, all.entries, all.count * sizeof(entry));
    memcpy(entries + all.count, added, size);
    size = own_size;
    unpack_texts(scope, entries + all.count, count, dmd_bytes_of_rank(scope, rank, own_texts, &size));
    all = (dmd_inventory){entries, all.count + count};
    join_namesakes(&all);
  }
  return all;
}

dmd_inventory dmd_take_inventory(dmd_scope* scope, dmd_arena* arena, const dmd_data* step, bool for_default) {
  dmd_inventory self = {DMD_NEW(scope, entry, step->array_count), 0};
  size_t* positions = DMD_NEW(scope, size_t, step->block_count * DMD_ON_NOTHING);
  for (size_t a = 0; a < step->array_count; a++) {
    const dmd_data_array* array = &step->arrays[a];
    if (array->name[0] != '\0' && dmd_element_count(step, array->block, array->association) > 0) {
      const size_t position = positions[array->block * DMD_ON_NOTHING + array->association]++;
      self.entries[self.count++] = entry_of(scope, array, position, for_default);
    }
  }
  join_namesakes(&self);
  if (scope->context->ranks.size > 1) {
    self = join_ranks(scope, &self);
  }
  self.entries = dmd_arena_copy(scope, arena, self.entries, self.count, sizeof(entry));
  for (size_t i = 0; i < self.count; i++) {
    self.entries[i].array = dmd_copy_description(scope, arena, &self.entries[i].array);
  }
  return self;
}

const char* dmd_absent_array(const dmd_inventory* inventory, const dmd_array_set* selection) {
  for (size_t a = 0; a < selection->count; a++) {
    if (dmd_find_entry(inventory, &selection->arrays[a]) == NULL) {
      return selection->arrays[a].name;
    }
  }
  return NULL;
}

static const char* listing(dmd_scope* scope, const dmd_inventory* inventory) {
  enum { LONGEST = 400 };
  const char* names = inventory->count > 0 ? "" : "none";
  for (size_t i = 0; i < inventory->count; i++) {
    if (strlen(names) > LONGEST) {
      return dmd_format(scope, &scope->scratch, "%s and more", names);
    }
    const dmd_data_array* array = &inventory->entries[i].array;
    names = dmd_format(scope, &scope->scratch, "%s%s\"%s\" (%ss)", names, i > 0 ? ", " : "", array->name,
                       dmd_element_name(array->association));
  }
  return names;
}

static void require_helper(dmd_scope* scope, const dmd_inventory* inventory, const dmd_properties* properties,
                           const char* property, const char* step) {
  const char* name = dmd_text(properties, property);
  bool found = name[0] == '\0';
  for (size_t i = 0; i < inventory->count; i++) {
    found |= strcmp(inventory->entries[i].array.name, name) == 0;
  }
  DMD_REQUIRE(scope, found, DMD_BAD_SETTING, "%s \"%s\" is absent at %s. The arrays there are: %s.", property,
              name, step, listing(scope, inventory));
}

void dmd_describe_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_inventory* inventory,
                         const dmd_properties* properties, const char* step, dmd_array_set* selection) {
  require_helper(scope, inventory, properties, "MaskArray", step);
  require_helper(scope, inventory, properties, "WeightArray", step);
  DMD_REQUIRE(scope, selection->count > 0, DMD_BAD_INPUT,
              "There is no numeric array to decompose at %s. The arrays there are: %s.", step,
              listing(scope, inventory));
  for (dmd_data_array* array = selection->arrays; array < selection->arrays + selection->count; array++) {
    const entry* found = dmd_find_entry(inventory, array);
    const char* element = dmd_element_name(array->association);
    DMD_REQUIRE(scope, found != NULL, DMD_BAD_INPUT,
                "The %s array \"%s\" is absent at %s. The arrays there are: %s.", element, array->name, step,
                listing(scope, inventory));
    DMD_REQUIRE(scope, found->numeric, DMD_BAD_INPUT,
                "The %s array \"%s\" does not hold numbers. Select another.", element, array->name);
    DMD_REQUIRE(
        scope, !found->uneven, DMD_BAD_INPUT,
        "The %s array \"%s\" has more components in some blocks than in others at %s. Extract the blocks "
        "that agree.",
        element, array->name, step);
    *array = dmd_copy_description(scope, arena, &found->array);
  }
}
