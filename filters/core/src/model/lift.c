// The fields that a caller asks for, on the mesh.
#include "model/model.h"

#include <math.h>

typedef struct lift_call {
  const dmd_model* model;
  dmd_basis* basis;
  double* const* fields;
} lift_call;

// What the basis is asked for.
typedef struct request {
  size_t count;
  dmd_field_kind* kinds;
  size_t* fields;
  dmd_matrix combinations;
  bool with_residual;
} request;

static bool is_wanted(const lift_call* call, size_t field) {
  for (size_t piece = 0; piece < dmd_basis_layout(call->basis)->piece_count; piece++) {
    if (call->fields[piece * call->model->fields.count + field] != NULL) {
      return true;
    }
  }
  return false;
}

static void ask(request* wanted, const dmd_field_source* source, size_t field) {
  wanted->kinds[wanted->count] = source->kind;
  wanted->fields[wanted->count++] = field;
  wanted->with_residual = wanted->with_residual || source->kind == DMD_FIELD_RESIDUAL;
  if (source->kind == DMD_FIELD_COMBINATION) {
    for (size_t row = 0; row < wanted->combinations.rows; row++) {
      DMD_AT(wanted->combinations, row, wanted->combinations.columns) =
          source->coordinates[row * source->step];
    }
    wanted->combinations.columns++;
  }
}

// The combinations come first. Every deviation is a multiple of the residual, which is asked for once.
static request list_wanted(dmd_scope* scope, const lift_call* call) {
  const dmd_field_list* fields = &call->model->fields;
  bool* is_asked = DMD_NEW(scope, bool, fields->count);
  size_t count = 0;
  for (size_t field = 0; field < fields->count; field++) {
    is_asked[field] = is_wanted(call, field);
    count += is_asked[field];
  }
  request wanted = {.kinds = DMD_NEW(scope, dmd_field_kind, count),
                    .fields = DMD_NEW(scope, size_t, count),
                    .combinations = dmd_columns(dmd_zeros(scope, call->model->singular_count, count), 0, 0)};
  for (int combinations = 1; combinations >= 0; combinations--) {
    for (size_t field = 0; field < fields->count; field++) {
      const dmd_field_source* source = &fields->sources[field];
      if (is_asked[field] && (source->kind == DMD_FIELD_COMBINATION) == combinations &&
          !(source->kind == DMD_FIELD_RESIDUAL && wanted.with_residual)) {
        ask(&wanted, source, field);
      }
    }
  }
  return wanted;
}

// One row for each real eigenvalue's coefficient, and two for a pair's.
static dmd_matrix real_coefficients(dmd_scope* scope, const dmd_model* model) {
  const dmd_matrix parts = dmd_interleaved(model->expansion.coefficients);
  const dmd_matrix rows = dmd_zeros(scope, parts.rows, parts.columns);
  size_t count = 0;
  for (size_t i = 0; i < model->expansion.count; i++) {
    const size_t width = model->dynamics.modes[i].paired ? 2 : 1;
    dmd_assign(dmd_rows(rows, count, width), dmd_rows(parts, 2 * i, width));
    count += width;
  }
  return dmd_rows(rows, 0, count);
}

// The first of a piece's deviations, which holds the residual until it is scaled. NULL if none is wanted.
static double* residual_of(const dmd_model* model, double* const* fields) {
  for (size_t field = 0; field < model->fields.count; field++) {
    if (model->fields.sources[field].kind == DMD_FIELD_RESIDUAL && fields[field] != NULL) {
      return fields[field];
    }
  }
  return NULL;
}

static void scale_residual(const dmd_model* model, double* const* fields, size_t values) {
  const double* residual = residual_of(model, fields);
  for (size_t field = model->fields.count; field-- > 0;) {
    const dmd_field_source* source = &model->fields.sources[field];
    if (source->kind == DMD_FIELD_RESIDUAL && fields[field] != NULL) {
      const size_t mode = source->field.number;
      const double factor = mode > 0 ? model->posterior.field_deviations.data[mode - 1] : 1;
      for (size_t k = 0; k < values; k++) {
        fields[field][k] = factor * residual[k];
      }
    }
  }
}

static void copy_mesh_modes(const dmd_model* model, double* const* fields, size_t first, size_t values) {
  for (size_t field = 0; field < model->mesh.means.columns * model->fields.per_mode; field++) {
    const dmd_field* described = &model->fields.sources[field].field;
    for (size_t k = 0; k < values && fields[field] != NULL; k++) {
      const double complex mean = DMD_AT(model->mesh.means, first + k, described->number - 1);
      const double deviation = DMD_AT(model->mesh.deviations, first + k, described->number - 1);
      if (!isnan(deviation)) {
        fields[field][k] = described->part == DMD_REAL   ? creal(mean)
                           : described->part == DMD_IMAG ? cimag(mean)
                                                         : deviation;
      }
    }
  }
}

static void lift_fields(dmd_scope* scope, void* arguments) {
  const lift_call* call = arguments;
  const dmd_model* model = call->model;
  DMD_REQUIRE(scope, model->series != NULL, DMD_BAD_INPUT,
              "A loaded model has no basis to lift its fields from. Use the fields that were saved with it.");
  const dmd_layout* layout = dmd_basis_layout(call->basis);
  const request wanted = list_wanted(scope, call);
  double** targets = DMD_NEW(scope, double*, layout->piece_count* wanted.count);
  for (size_t piece = 0; piece < layout->piece_count; piece++) {
    double* const* fields = call->fields + piece * model->fields.count;
    for (size_t k = 0; k < wanted.count; k++) {
      targets[piece * wanted.count + k] =
          wanted.kinds[k] == DMD_FIELD_RESIDUAL ? residual_of(model, fields) : fields[wanted.fields[k]];
    }
  }
  dmd_basis_lift(
      scope, call->basis,
      &(dmd_lift){.kinds = wanted.kinds,
                  .field_count = wanted.count,
                  .combinations = wanted.combinations,
                  .centered = model->centered ? wanted.combinations.columns : 0,
                  .regressors = wanted.with_residual ? real_coefficients(scope, model) : (dmd_matrix){0},
                  .fields = targets,
                  .series = model->series});
  for (size_t piece = 0, first = 0; piece < layout->piece_count; piece++) {
    const size_t values =
        layout->pieces[piece].tuples * layout->arrays[layout->pieces[piece].array].components;
    double* const* fields = call->fields + piece * model->fields.count;
    scale_residual(model, fields, values);
    copy_mesh_modes(model, fields, first, values);
    first += values;
  }
}

dmd_status dmd_model_lift(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                          double* const* fields) {
  return dmd_run_collective(context, lift_fields, &(lift_call){model, basis, fields});
}
