#include "analysis/modes_port.h"

#include "analysis/caption.h"
#include "analysis/record.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

void dmd_lifted_clear(dmd_lifted* lifted) {
  dmd_port_clear(&lifted->port);
  *lifted = (dmd_lifted){0};
}

// One field of an array, in its precision and without its block.
static dmd_data_array describe(dmd_scope* scope, dmd_port* port, const dmd_data_array* source,
                               const char* name, const char* label, const char* part) {
  return (dmd_data_array){.name = dmd_format(scope, &port->arena, "%s_%s", source->name, name),
                          .association = source->association,
                          .components = source->components,
                          .type = source->type == DMD_FLOAT32 ? DMD_FLOAT32 : DMD_FLOAT64,
                          .component_names = source->component_names,
                          .source = source->name,
                          .label = label,
                          .part = part};
}

static dmd_data_array in_block(const dmd_port* port, dmd_data_array array, size_t block) {
  array.block = block;
  array.tuples = dmd_element_count(&port->data, block, array.association);
  return array;
}

// For a block that lacks the array. All its fields share their values.
static void add_blank_fields(dmd_scope* scope, dmd_port* port, const dmd_data_array* fields, size_t count,
                             size_t block) {
  void* blanks[2] = {0};
  for (size_t f = 0; f < count; f++) {
    dmd_data_array array = in_block(port, fields[f], block);
    const bool floats = array.type == DMD_FLOAT32;
    array.values = blanks[floats];
    if (array.values != NULL) {
      dmd_port_share(scope, port, array);
      continue;
    }
    blanks[floats] = dmd_port_add(scope, port, array);
    for (size_t i = 0; i < array.tuples * array.components; i++) {
      if (floats) {
        ((float*)blanks[floats])[i] = NAN;
      } else {
        ((double*)blanks[floats])[i] = NAN;
      }
    }
  }
}

void dmd_lift_fields(dmd_scope* scope, dmd_lifted* lifted, dmd_session* session, const dmd_reader* reader,
                     const dmd_model* model, size_t group) {
  const dmd_shape* shape = &reader->shape;
  dmd_port* port = &lifted->port;
  dmd_lifted_clear(lifted);
  dmd_port_start(scope, port, shape->first.blocks, shape->first.block_count);
  const size_t all = dmd_model_field_count(model);
  size_t* indices = DMD_NEW(scope, size_t, all);
  lifted->group = group;
  lifted->fields = dmd_arena_allocate(scope, &port->arena, all, sizeof(const dmd_field*));
  for (size_t f = 0; f < all; f++) {
    const dmd_field* field = dmd_model_field(model, f);
    if (field->group == 0 || field->group == group) {
      indices[lifted->field_count] = f;
      lifted->fields[lifted->field_count++] = field;
    }
  }

  double** targets = DMD_NEW(scope, double*, shape->place_count* all);
  float** float_targets = DMD_NEW(scope, float*, shape->place_count* all);
  dmd_data_array* arrays = DMD_NEW(scope, dmd_data_array, lifted->field_count);
  for (size_t a = 0, place = 0; a < shape->selection.count; a++) {
    for (size_t f = 0; f < lifted->field_count; f++) {
      const dmd_field* field = lifted->fields[f];
      arrays[f] = describe(scope, port, &shape->selection.arrays[a], field->name, field->label,
                           dmd_field_part_name(field->part));
      // A weight holds the square of the array's scale, which a float may not.
      arrays[f].type = field->role == DMD_ROLE_WEIGHT ? DMD_FLOAT64 : arrays[f].type;
    }
    for (size_t block = 0; block < port->data.block_count; block++) {
      if (place == shape->place_count || shape->places[place].array != a ||
          shape->places[place].block != block) {
        add_blank_fields(scope, port, arrays, lifted->field_count, block);
        continue;
      }
      for (size_t f = 0; f < lifted->field_count; f++) {
        void* values = dmd_port_add(scope, port, in_block(port, arrays[f], block));
        if (arrays[f].type == DMD_FLOAT32) {
          float_targets[place * all + indices[f]] = values;
        } else {
          targets[place * all + indices[f]] = values;
        }
      }
      place++;
    }
  }
  dmd_record_model(scope, port, &session->alone, model);
  dmd_ranks_check(scope);
  dmd_context* context = dmd_reader_context(reader, session);
  const dmd_status status = dmd_model_lift_mixed(context, model, reader->basis, targets, float_targets);
  dmd_pass_collective(scope, &session->world, dmd_session_agree(session, context, status));
  port->complete = true;
}

static size_t count_modes(const dmd_model* model, size_t group) {
  size_t count = 0;
  for (size_t f = 0; f < dmd_model_field_count(model); f++) {
    const dmd_field* field = dmd_model_field(model, f);
    count = field->role == DMD_ROLE_MODE && field->group == group && field->number > count ? field->number
                                                                                           : count;
  }
  return count;
}

// From 1; 0 = none.
static size_t choose_shown_mode(dmd_scope* scope, const dmd_session* session, const dmd_reader* reader,
                                const dmd_model* model, size_t group) {
  if (dmd_get(&session->properties, "ShownMode").property == NULL || session->filter->fits_shown_mode) {
    return session->filter->fits_shown_mode;
  }
  const size_t asked = dmd_count(&session->properties, "ShownMode");
  const size_t count = count_modes(model, group);
  if (asked <= count) {
    return asked > 0   ? asked
           : group > 0 ? session->filter->leading_mode(model, group)
                       : dmd_model_leading_mode(model);
  }
  const char* fault = dmd_format(scope, &scope->scratch, "ShownMode is %zu, but the model has %zu mode%s.",
                                 asked, count, count == 1 ? "" : "s");
  // At another time there may be such a mode.
  DMD_REQUIRE(scope, reader->accumulates || session->filter->timed, DMD_BAD_SETTING,
              "%s Set it to 0 for the leading oscillation.", fault);
  dmd_warn(scope, "%s", fault);
  return 0;
}

static dmd_data_array shown_array(dmd_scope* scope, dmd_port* port, const dmd_data_array* field,
                                  const char* part) {
  dmd_data_array source = *field;
  source.name = field->source;
  return in_block(port, describe(scope, port, &source, part, "", part), field->block);
}

// Adds the fields of one array in one block. Those of the shown mode come again without its number, and with
// a magnitude and a phase.
static void add_fields(dmd_scope* scope, dmd_port* port, const dmd_lifted* lifted,
                       const dmd_data_array* arrays, size_t shown) {
  const dmd_data_array* parts[DMD_STDDEV + 1] = {0};
  for (size_t f = 0; f < lifted->field_count; f++) {
    const dmd_field* field = lifted->fields[f];
    dmd_data_array array = arrays[f];
    const bool mode = field->role == DMD_ROLE_MODE;
    array.attribute = mode && field->part == DMD_WHOLE ? DMD_ATTRIBUTE_ACTIVE : DMD_ATTRIBUTE_NONE;
    dmd_port_share(scope, port, array);
    parts[field->part] = mode && field->number == shown ? &arrays[f] : parts[field->part];
  }
  for (dmd_field_part part = DMD_REAL; part <= DMD_STDDEV; part++) {
    if (parts[part] != NULL) {
      dmd_data_array array = shown_array(scope, port, parts[part], dmd_field_part_name(part));
      array.values = parts[part]->values;
      array.attribute = part == DMD_REAL ? DMD_ATTRIBUTE_ACTIVE : DMD_ATTRIBUTE_NONE;
      dmd_port_share(scope, port, array);
    }
  }
  const dmd_data_array* real = parts[DMD_REAL];
  if (real != NULL && parts[DMD_IMAG] != NULL) {
    void* magnitude = dmd_port_add(scope, port, shown_array(scope, port, real, "magnitude"));
    void* phase = dmd_port_add(scope, port, shown_array(scope, port, real, "phase"));
    const size_t count = real->tuples * real->components;
    if (real->type == DMD_FLOAT32) {
      dmd_polar_floats(count, real->values, parts[DMD_IMAG]->values, magnitude, phase);
    } else {
      dmd_polar(count, real->values, parts[DMD_IMAG]->values, magnitude, phase);
    }
  }
}

// As when "u" and "u_mode01" are decomposed together.
static void refuse_namesakes(dmd_scope* scope, const dmd_data* data) {
  const dmd_array_index index = dmd_index_arrays(scope, data);
  for (size_t i = 1; i < index.count; i++) {
    const dmd_data_array* a = index.arrays[i - 1];
    const dmd_data_array* b = index.arrays[i];
    DMD_REQUIRE(scope, a->block != b->block || dmd_compare_arrays(a, b) != 0, DMD_BAD_INPUT,
                "The arrays \"%s\" and \"%s\" would both give a field named \"%s\". Rename one of them.",
                a->source, b->source, a->name);
  }
}

void dmd_fill_modes_port(dmd_scope* scope, dmd_session* session, const dmd_reader* reader,
                         const dmd_model* model, const dmd_lifted* lifted) {
  dmd_port* port = &session->ports[0];
  const dmd_shape* shape = &reader->shape;
  const size_t shown = choose_shown_mode(scope, session, reader, model, lifted != NULL ? lifted->group : 0);
  const bool holds_fields = lifted != NULL && (reader->channels == NULL || session->world.ranks.rank == 0);
  dmd_port_start(scope, port, shape->first.blocks, holds_fields ? shape->first.block_count : 0);
  if (holds_fields && reader->channels != NULL) {
    dmd_port_add_texts(scope, port, DMD_ON_ROWS, "Channel", reader->channels, reader->channel_count);
  }
  const size_t set_count = shape->selection.count * shape->first.block_count;
  for (size_t set = 0; holds_fields && set < set_count; set++) {
    add_fields(scope, port, lifted, lifted->port.arrays + set * lifted->field_count, shown);
  }
  if (shape->selection.count > 1) {
    refuse_namesakes(scope, &port->data);
  }

  dmd_record_settings(scope, port, &session->properties, reader);
  dmd_port_add_table(scope, port, &session->alone, DMD_ON_NOTHING, model, "Summary", NULL);
  if (dmd_get(&session->properties, "ShownMode").property != NULL && !session->filter->fits_shown_mode) {
    dmd_port_add_numbers(scope, port, DMD_ON_NOTHING, "ShownMode", &(double){(double)shown}, 1);
  }
  for (size_t a = lifted != NULL ? set_count * lifted->field_count : 0;
       lifted != NULL && a < lifted->port.data.array_count; a++) {
    dmd_port_share(scope, port, lifted->port.arrays[a]);
  }
  if (session->world.ranks.rank == 0) {
    dmd_add_captions(scope, session, reader, lifted != NULL ? lifted->group : 0);
  }
  dmd_port_complete(scope, port);
}
