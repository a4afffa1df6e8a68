#include "analysis/stored_modes.h"

#include "analysis/record.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

void dmd_stored_modes_clear(dmd_stored_modes* self) {
  dmd_model_destroy(self->model);
  dmd_arena_release(&self->arena);
  *self = (dmd_stored_modes){0};
}

static bool holds_something(const dmd_data* data) {
  bool holds = dmd_find_field_data(data, DMD_MODEL_ARRAY) != NULL;
  for (size_t block = 0; block < data->block_count; block++) {
    holds |= dmd_block_is_filled(data, block);
  }
  return holds;
}

// Returns the values of a field array, which must be the same wherever it is.
static dmd_data_array only_one(dmd_scope* scope, const dmd_data* data, const char* name) {
  const dmd_data_array agreed = dmd_agreed_array(scope, data, name);
  for (const dmd_data_array* array = data->arrays; array < data->arrays + data->array_count; array++) {
    if (array->association == DMD_ON_NOTHING && array->values != NULL && strcmp(array->name, name) == 0) {
      DMD_REQUIRE(scope,
                  agreed.values != NULL && dmd_array_bytes(array) == dmd_array_bytes(&agreed) &&
                      memcmp(array->values, agreed.values, dmd_array_bytes(array)) == 0,
                  DMD_BAD_INPUT,
                  "The input holds the modes of more than one decomposition. Reconstruct each by itself, and "
                  "group the results.");
    }
  }
  return agreed;
}

static const double* recorded_numbers(dmd_scope* scope, dmd_arena* arena, const dmd_data* data,
                                      const char* name, size_t* count) {
  const dmd_data_array array = dmd_agreed_array(scope, data, name);
  *count = array.tuples * array.components;
  return array.values != NULL ? dmd_copy_doubles(scope, arena, &array) : NULL;
}

// One that is missing, or no number above 0, is 1.
static double recorded_factor(dmd_scope* scope, const dmd_data* data, const char* name) {
  size_t count = 0;
  const double* numbers = recorded_numbers(scope, &scope->scratch, data, name, &count);
  return count > 0 && numbers[0] > 0 && isfinite(numbers[0]) ? numbers[0] : 1;
}

static const char* recorded_text(dmd_scope* scope, dmd_arena* arena, const dmd_data* data, const char* name) {
  const char* text = dmd_agreed_text(scope, data, name);
  return dmd_format(scope, arena, "%s", text != NULL ? text : "");
}

bool dmd_read_record(dmd_scope* scope, dmd_stored_modes* self, dmd_session* session, const dmd_data* data) {
  if (!dmd_ranks_any(scope, holds_something(data))) {
    return false;
  }
  only_one(scope, data, DMD_MODEL_STAMP);
  const dmd_data_array saved = only_one(scope, data, DMD_MODEL_ARRAY);
  DMD_REQUIRE(scope, saved.values != NULL && saved.type == DMD_UINT8, DMD_BAD_INPUT,
              "The input has no model (the field array \"" DMD_MODEL_ARRAY
              "\"). Connect the Modes output of a "
              "decomposition, or a VTK XML file saved from one with its field data.");
  dmd_pass_local(scope, &session->alone,
                 dmd_model_load(&session->alone, saved.values, dmd_array_bytes(&saved), &self->model));
  self->time_column = recorded_text(scope, &self->arena, data, "TimeColumn");
  self->run_column = recorded_text(scope, &self->arena, data, "RunColumn");
  self->time_units = recorded_text(scope, &self->arena, data, "time_units");
  self->calendar = recorded_text(scope, &self->arena, data, "time_calendar");
  self->time_scale = recorded_factor(scope, data, DMD_TIME_SCALE);
  self->stride = (size_t)fmin(ceil(recorded_factor(scope, data, "Stride")), 1e9);
  self->fill_values = recorded_numbers(scope, &self->arena, data, "FillValues", &self->fill_value_count);
  return true;
}

static void find_channels(dmd_scope* scope, dmd_stored_modes* self, const dmd_data* data,
                          const dmd_array_index* index) {
  const dmd_data_array* names = dmd_look_up(index, DMD_ON_ROWS, "Channel", 0);
  DMD_REQUIRE(scope,
              names != NULL && names->texts != NULL && names->tuples > 0 && data->block_count == 1 &&
                  names->tuples == dmd_element_count(data, 0, DMD_ON_ROWS),
              DMD_BAD_INPUT,
              "The model was fitted to a table, but the input is not a table with a text column \"Channel\". "
              "Connect the Modes output as it is.");
  self->channels = dmd_copy_texts(scope, &self->arena, names->texts, names->tuples);
  self->channel_count = names->tuples;
}

// Adds the piece at a place, if any of the fields with these names is there.
static void find_piece(dmd_scope* scope, dmd_stored_modes* self, const dmd_array_index* index,
                       dmd_data_array place, const char* const* names) {
  const size_t count = dmd_model_field_count(self->model);
  const double** fields = NULL;
  for (size_t f = 0; f < count; f++) {
    const dmd_data_array* found = dmd_look_up(index, place.association, names[f], place.block);
    if (found == NULL || found->values == NULL) {
      continue;
    }
    if (fields == NULL) {
      fields = dmd_arena_allocate(scope, &self->arena, count, sizeof(const double*));
      place.components = found->components;
      place.component_names = dmd_copy_texts(scope, &self->arena, found->component_names, found->components);
    }
    DMD_REQUIRE(scope, found->tuples == place.tuples && found->components == place.components, DMD_BAD_INPUT,
                "The array \"%s\" differs in size from the mesh or from the other modes.", found->name);
    const bool in_place = found->type == DMD_FLOAT64 && self->channels == NULL;
    fields[f] = in_place ? found->values : dmd_copy_doubles(scope, &self->arena, found);
  }
  if (fields != NULL) {
    self->places[self->piece_count] = place;
    self->pieces[self->piece_count++] = (dmd_field_piece){
        .name = place.name, .tuples = place.tuples, .components = place.components, .fields = fields};
  }
}

static void find_array(dmd_scope* scope, dmd_stored_modes* self, const dmd_data* data,
                       const dmd_array_index* index, const char* name) {
  const char** names = DMD_NEW(scope, const char*, dmd_model_field_count(self->model));
  for (size_t f = 0; f < dmd_model_field_count(self->model); f++) {
    names[f] = dmd_format(scope, &scope->scratch, "%s_%s", name, dmd_model_field_name(self->model, f));
  }
  dmd_data_array place = {.name = name, .type = DMD_FLOAT64};
  for (place.association = 0; place.association < DMD_ON_NOTHING; place.association++) {
    for (place.block = 0; place.block < data->block_count; place.block++) {
      place.tuples = dmd_element_count(data, place.block, place.association);
      find_piece(scope, self, index, place, names);
    }
  }
}

void dmd_find_fields(dmd_scope* scope, dmd_stored_modes* self, const dmd_data* data) {
  const dmd_model* model = self->model;
  const dmd_array_index index = dmd_index_arrays(scope, data);
  if (dmd_model_has_channels(model)) {
    find_channels(scope, self, data, &index);
  }
  self->blocks = dmd_arena_copy(scope, &self->arena, data->blocks, data->block_count, sizeof *data->blocks);
  self->block_count = data->block_count;
  const size_t most = dmd_model_array_count(model) * data->block_count * DMD_ON_NOTHING;
  self->pieces = dmd_arena_allocate(scope, &self->arena, most, sizeof *self->pieces);
  self->places = dmd_arena_allocate(scope, &self->arena, most, sizeof *self->places);
  for (size_t a = 0; a < dmd_model_array_count(model); a++) {
    // A point array and a cell array may share a name.
    size_t first = 0;
    while (strcmp(dmd_model_array_name(model, first), dmd_model_array_name(model, a)) != 0) {
      first++;
    }
    if (first == a) {
      find_array(scope, self, data, &index, dmd_model_array_name(model, a));
    }
  }
  DMD_REQUIRE(
      scope, dmd_ranks_any(scope, self->piece_count > 0), DMD_BAD_INPUT,
      "The input has a model, but not its arrays, such as \"%s_%s\". Keep the arrays of the Modes output "
      "when you filter or save it.",
      dmd_model_array_name(model, 0), dmd_model_field_name(model, 0));
  DMD_REQUIRE(scope, self->channels == NULL || (self->piece_count == 1 && self->pieces[0].components == 1),
              DMD_BAD_INPUT,
              "The columns of the Modes table have been changed. Connect the Modes output as it is.");
}
