// The list of a model's fields.
#include "model/model.h"

const char* dmd_field_part_name(dmd_field_part part) {
  static const char* const names[] = {"", "real", "imag", "stddev"};
  return (unsigned)part <= DMD_STDDEV ? names[part] : NULL;
}

dmd_field dmd_name_field(dmd_scope* scope, dmd_model* model, dmd_field field) {
  field.label = dmd_format(scope, &model->arena, "%s", field.label);
  field.name = field.part == DMD_WHOLE
                   ? field.label
                   : dmd_format(scope, &model->arena, "%s_%s", field.label, dmd_field_part_name(field.part));
  return field;
}

static size_t add(dmd_scope* scope, dmd_model* model, dmd_field_source source) {
  source.field = dmd_name_field(scope, model, source.field);
  model->fields.sources[model->fields.count] = source;
  return model->fields.count++;
}

static size_t add_if(dmd_scope* scope, dmd_model* model, bool wanted, const char* label, dmd_field_role role,
                     dmd_field_kind kind) {
  return wanted ? add(scope, model, (dmd_field_source){{.label = label, .role = role}, .kind = kind})
                : SIZE_MAX;
}

static void add_mode(dmd_scope* scope, dmd_model* model, size_t index) {
  const size_t per_mode = model->fields.per_mode;
  dmd_field field = {.label = dmd_format(scope, &scope->scratch, "mode%02zu", index + 1),
                     .role = DMD_ROLE_MODE,
                     .number = index + 1};
  const double* shape = (const double*)&DMD_AT(model->expansion.shapes, 0, index);
  for (size_t k = 0; k < per_mode; k++) {
    field.part = per_mode == 1 ? DMD_WHOLE : (dmd_field_part)(DMD_REAL + k);
    add(scope, model,
        field.part == DMD_STDDEV ? (dmd_field_source){field, .kind = DMD_FIELD_RESIDUAL}
                                 : (dmd_field_source){field, DMD_FIELD_COMBINATION, shape + k, 2});
  }
}

// What one unit of each input adds to the next snapshot.
static void add_responses(dmd_scope* scope, dmd_model* model) {
  const dmd_cmatrix sums =
      dmd_model_ckeep(scope, model, (dmd_cmatrix){0}, model->singular_count, dmd_model_input_count(model));
  for (size_t k = 0; k < sums.columns; k++) {
    dmd_cgemm(1, model->expansion.shapes, 'N', dmd_ccolumns(model->control.gains, k, 1), 'N', 0,
              dmd_ccolumns(sums, k, 1));
    const dmd_field field = {.label = dmd_format(scope, &scope->scratch, "response%02zu", k + 1),
                             .role = DMD_ROLE_RESPONSE,
                             .number = k + 1};
    add(scope, model,
        (dmd_field_source){field, DMD_FIELD_COMBINATION, (const double*)&DMD_AT(sums, 0, k), 2});
  }
}

// A field for each column. Returns the index of the first.
static size_t add_numbered(dmd_scope* scope, dmd_model* model, const char* label, dmd_field_role role,
                           dmd_matrix coordinates) {
  const size_t first = coordinates.columns > 0 ? model->fields.count : SIZE_MAX;
  for (size_t i = 0; i < coordinates.columns; i++) {
    const dmd_field field = {
        .label = dmd_format(scope, &scope->scratch, "%s%02zu", label, i + 1), .role = role, .number = i + 1};
    add(scope, model, (dmd_field_source){field, DMD_FIELD_COMBINATION, &DMD_AT(coordinates, 0, i), 1});
  }
  return first;
}

void dmd_model_list_fields(dmd_scope* scope, dmd_model* model) {
  const size_t most_unnumbered = 6;
  const dmd_matrix directions = model->kernel.directions;
  dmd_field_list* fields = &model->fields;
  fields->per_mode = 1 + dmd_model_has(model, DMD_PART_DYNAMICS) + dmd_model_has(model, DMD_PART_POSTERIOR);
  fields->sources = dmd_arena_allocate(scope, &model->arena,
                                       model->expansion.count * fields->per_mode + most_unnumbered +
                                           directions.columns + model->forecast.late_directions.columns +
                                           dmd_model_input_count(model) + model->own_field_count,
                                       sizeof *fields->sources);
  for (size_t i = 0; i < model->expansion.count; i++) {
    add_mode(scope, model, i);
  }
  add_responses(scope, model);
  fields->weight = add_if(scope, model, true, "weight", DMD_ROLE_WEIGHT, DMD_FIELD_WEIGHT);
  fields->mean = add_if(scope, model, model->centered, "mean", DMD_ROLE_MEAN, DMD_FIELD_MEAN);
  fields->valid_fraction = add_if(scope, model, model->has_gaps, "valid_fraction", DMD_ROLE_VALID_FRACTION,
                                  DMD_FIELD_VALID_FRACTION);
  const bool blends = model->forecast.last.columns > 0;
  fields->misfit = add_if(scope, model, dmd_model_has(model, DMD_PART_FORECAST), "misfit", DMD_ROLE_FORECAST,
                          DMD_FIELD_RESIDUAL);
  fields->average =
      add_if(scope, model, blends && !model->centered, "average", DMD_ROLE_FORECAST, DMD_FIELD_MEAN);
  const dmd_field_source last = {
      {.label = "last", .role = DMD_ROLE_FORECAST}, DMD_FIELD_COMBINATION, model->forecast.last.data, 1};
  fields->last = blends ? add(scope, model, last) : SIZE_MAX;
  fields->first_late = add_numbered(scope, model, "late", DMD_ROLE_FORECAST, model->forecast.late_directions);
  fields->first_direction = add_numbered(scope, model, "direction", DMD_ROLE_DIRECTION, directions);
  for (size_t i = 0; i < model->own_field_count; i++) {
    fields->sources[fields->count++] = model->own_fields[i];
  }
}

size_t dmd_model_field_count(const dmd_model* model) {
  return model->fields.count;
}

const dmd_field* dmd_model_field(const dmd_model* model, size_t field) {
  return field < model->fields.count ? &model->fields.sources[field].field : NULL;
}

const char* dmd_model_field_name(const dmd_model* model, size_t field) {
  return field < model->fields.count ? model->fields.sources[field].field.name : NULL;
}
