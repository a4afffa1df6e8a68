// A model's fields on the mesh.
#include "model/model.h"

#include <math.h>

static size_t add_field(dmd_field_list* fields, bool wanted, const char* name) {
  if (!wanted) {
    return SIZE_MAX;
  }
  fields->names[fields->count] = name;
  return fields->count++;
}

void dmd_model_list_fields(dmd_scope* scope, dmd_model* model) {
  static const char* const parts[] = {"real", "imag", "stddev"};
  dmd_field_list* fields = &model->fields;
  fields->per_mode = dmd_model_is_bayesian(model) ? 3 : 2;
  fields->names = dmd_arena_allocate(
      scope, &model->arena, model->count * fields->per_mode + 3 + model->directions.columns, sizeof(char*));
  for (size_t i = 0; i < model->count; i++) {
    for (size_t part = 0; part < 3; part++) {
      add_field(fields, part < fields->per_mode,
                dmd_format(scope, &model->arena, "mode%02zu_%s", i + 1, parts[part]));
    }
  }
  fields->weight = add_field(fields, true, "weight");
  fields->mean = add_field(fields, model->centered, "mean");
  fields->valid_fraction = add_field(fields, model->has_gaps, "valid_fraction");
  fields->first_direction = model->directions.columns > 0 ? fields->count : SIZE_MAX;
  for (size_t i = 0; i < model->directions.columns; i++) {
    add_field(fields, true, dmd_format(scope, &model->arena, "direction%02zu", i + 1));
  }
}

size_t dmd_model_field_count(const dmd_model* model) {
  return model->fields.count;
}

const char* dmd_model_field_name(const dmd_model* model, size_t field) {
  return field < model->fields.count ? model->fields.names[field] : NULL;
}

typedef struct lift_call {
  const dmd_model* model;
  dmd_basis* basis;
  double* const* fields;
} lift_call;

// The fields that the basis is asked for.
typedef struct request {
  size_t count;
  dmd_field_kind* kinds;
  size_t* fields;
  dmd_matrix combinations;
} request;

static void ask(request* wanted, dmd_field_kind kind, size_t field) {
  if (field != SIZE_MAX) {
    wanted->kinds[wanted->count] = kind;
    wanted->fields[wanted->count++] = field;
  }
}

// `step` is the distance between the coordinates.
static void ask_combination(request* wanted, size_t field, const double* coordinates, size_t step) {
  for (size_t row = 0; row < wanted->combinations.rows; row++) {
    DMD_AT(wanted->combinations, row, wanted->combinations.columns) = coordinates[row * step];
  }
  wanted->combinations.columns++;
  ask(wanted, DMD_FIELD_COMBINATION, field);
}

static bool has_deviations(const dmd_model* model) {
  return dmd_model_is_bayesian(model) && model->count > 0;
}

static request list_wanted(dmd_scope* scope, const dmd_model* model) {
  const dmd_field_list* fields = &model->fields;
  request wanted = {.kinds = DMD_NEW(scope, dmd_field_kind, fields->count),
                    .fields = DMD_NEW(scope, size_t, fields->count),
                    .combinations =
                        dmd_columns(dmd_zeros(scope, model->singular_count, fields->count), 0, 0)};
  for (size_t i = 0; i < model->count; i++) {
    for (size_t part = 0; part < 2; part++) {
      ask_combination(&wanted, i * fields->per_mode + part,
                      (const double*)&DMD_AT(model->shapes, 0, i) + part, 2);
    }
  }
  for (size_t i = 0; i < model->directions.columns; i++) {
    ask_combination(&wanted, fields->first_direction + i, &DMD_AT(model->directions, 0, i), 1);
  }
  // Into the first mode's deviation, until it is scaled for each.
  ask(&wanted, DMD_FIELD_RESIDUAL, has_deviations(model) ? 2 : SIZE_MAX);
  ask(&wanted, DMD_FIELD_WEIGHT, fields->weight);
  ask(&wanted, DMD_FIELD_MEAN, fields->mean);
  ask(&wanted, DMD_FIELD_VALID_FRACTION, fields->valid_fraction);
  return wanted;
}

// One row for each real eigenvalue's coefficient, and two for a pair's.
static dmd_matrix real_coefficients(dmd_scope* scope, const dmd_model* model) {
  const dmd_matrix parts = dmd_interleaved(model->coefficients);
  const dmd_matrix rows = dmd_zeros(scope, parts.rows, parts.columns);
  size_t count = 0;
  for (size_t i = 0; i < model->count; i++) {
    const size_t width = model->modes[i].paired ? 2 : 1;
    dmd_assign(dmd_rows(rows, count, width), dmd_rows(parts, 2 * i, width));
    count += width;
  }
  return dmd_rows(rows, 0, count);
}

static void scale_residual(const dmd_model* model, double* const* fields, size_t values) {
  const double* residual = fields[2];
  for (size_t i = model->count; i-- > 0;) {
    double* deviation = fields[3 * i + 2];
    const double factor = model->modes[i].field_deviation;
    for (size_t k = 0; k < values; k++) {
      deviation[k] = factor * residual[k];
    }
  }
}

static void copy_mesh_modes(const dmd_model* model, double* const* fields, size_t first, size_t values) {
  for (size_t i = 0; i < model->count; i++) {
    for (size_t k = 0; k < values; k++) {
      if (isnan(DMD_AT(model->mesh_deviations, first + k, i))) {
        continue;
      }
      fields[3 * i][k] = creal(DMD_AT(model->mesh_means, first + k, i));
      fields[3 * i + 1][k] = cimag(DMD_AT(model->mesh_means, first + k, i));
      fields[3 * i + 2][k] = DMD_AT(model->mesh_deviations, first + k, i);
    }
  }
}

static void lift_fields(dmd_scope* scope, void* arguments) {
  const lift_call* call = arguments;
  const dmd_model* model = call->model;
  DMD_REQUIRE(scope, model->liftable, DMD_BAD_INPUT,
              "A loaded model has no basis to lift its fields from. Use the fields that were saved with it.");
  const dmd_layout* layout = dmd_basis_layout(call->basis);
  const request wanted = list_wanted(scope, model);
  double** targets = DMD_NEW(scope, double*, layout->piece_count* wanted.count);
  for (size_t piece = 0; piece < layout->piece_count; piece++) {
    for (size_t k = 0; k < wanted.count; k++) {
      targets[piece * wanted.count + k] = call->fields[piece * model->fields.count + wanted.fields[k]];
    }
  }
  dmd_basis_lift(
      scope, call->basis,
      &(dmd_lift){.kinds = wanted.kinds,
                  .field_count = wanted.count,
                  .combinations = wanted.combinations,
                  .centered = model->centered ? 2 * model->count : 0,
                  .regressors = has_deviations(model) ? real_coefficients(scope, model) : (dmd_matrix){0},
                  .fields = targets});
  for (size_t piece = 0, first = 0; piece < layout->piece_count; piece++) {
    const size_t values =
        layout->pieces[piece].tuples * layout->arrays[layout->pieces[piece].array].components;
    double* const* fields = call->fields + piece * model->fields.count;
    if (has_deviations(model)) {
      scale_residual(model, fields, values);
    }
    if (has_deviations(model) && model->has_mesh_modes) {
      copy_mesh_modes(model, fields, first, values);
    }
    first += values;
  }
}

dmd_status dmd_model_lift(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                          double* const* fields) {
  return dmd_run_collective(context, lift_fields, &(lift_call){model, basis, fields});
}
