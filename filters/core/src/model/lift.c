// The fields that a caller asks for, on the mesh.
#include "model/kicks.h"

#include <math.h>

typedef struct lift_call {
  const dmd_model* model;
  dmd_basis* basis;
  double* const* fields;
  float* const* float_fields;
} lift_call;

// What the basis is asked for.
typedef struct request {
  size_t count;
  dmd_field_kind* kinds;
  double* factors;
  size_t* fields;
  dmd_matrix combinations;
  bool with_residual;
} request;

static double* doubles_at(const lift_call* call, size_t piece, size_t field) {
  return call->fields != NULL ? call->fields[piece * call->model->fields.count + field] : NULL;
}

static float* floats_at(const lift_call* call, size_t piece, size_t field) {
  return call->float_fields != NULL ? call->float_fields[piece * call->model->fields.count + field] : NULL;
}

static bool is_wanted(const lift_call* call, size_t field) {
  for (size_t piece = 0; piece < dmd_basis_layout(call->basis)->piece_count; piece++) {
    if (doubles_at(call, piece, field) != NULL || floats_at(call, piece, field) != NULL) {
      return true;
    }
  }
  return false;
}

// A mode's deviation is a multiple of the residual.
static double factor_of(const dmd_model* model, size_t field) {
  const dmd_field_source* source = &model->fields.sources[field];
  if (source->kind == DMD_FIELD_RESIDUAL && source->field.number > 0) {
    return model->posterior.field_deviations.data[source->field.number - 1];
  }
  return 1;
}

static void ask(request* wanted, const dmd_model* model, size_t field) {
  const dmd_field_source* source = &model->fields.sources[field];
  wanted->kinds[wanted->count] = source->kind;
  wanted->factors[wanted->count] = factor_of(model, field);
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

static bool is_deviation(const dmd_model* model, size_t field) {
  return model->fields.sources[field].field.part == DMD_STDDEV;
}

// The combinations come first, and the modes' lead them. A deviation needs every shape that leaks into it.
static request list_wanted(dmd_scope* scope, const lift_call* call, size_t leaking) {
  const dmd_field_list* fields = &call->model->fields;
  bool* is_asked = DMD_NEW(scope, bool, fields->count);
  size_t count = 0;
  for (size_t field = 0; field < fields->count; field++) {
    is_asked[field] =
        is_wanted(call, field) || (field < leaking * fields->per_mode && !is_deviation(call->model, field));
    count += is_asked[field];
  }
  request wanted = {.kinds = DMD_NEW(scope, dmd_field_kind, count),
                    .factors = DMD_NEW(scope, double, count),
                    .fields = DMD_NEW(scope, size_t, count),
                    .combinations = dmd_columns(dmd_zeros(scope, call->model->singular_count, count), 0, 0)};
  for (int combinations = 1; combinations >= 0; combinations--) {
    for (size_t field = 0; field < fields->count; field++) {
      if (is_asked[field] && (fields->sources[field].kind == DMD_FIELD_COMBINATION) == combinations) {
        ask(&wanted, call->model, field);
      }
    }
  }
  return wanted;
}

// Empty unless a deviation is asked for.
static dmd_matrix leakage_of_modes(dmd_scope* scope, const lift_call* call) {
  for (size_t field = 0; field < call->model->fields.count; field++) {
    if (is_deviation(call->model, field) && is_wanted(call, field)) {
      return dmd_shape_leakage(scope, call->model);
    }
  }
  return (dmd_matrix){0};
}

// From the modes' real and imaginary fields to the deviations that are wanted, which lead the residuals.
static dmd_matrix leakage_of_fields(dmd_scope* scope, const dmd_model* model, const request* wanted,
                                    dmd_matrix of_modes) {
  dmd_matrix leakage = dmd_columns(dmd_zeros(scope, 2 * of_modes.rows, of_modes.columns), 0, 0);
  for (const size_t* field = wanted->fields; field < wanted->fields + wanted->count; field++) {
    if (of_modes.rows > 0 && is_deviation(model, *field)) {
      for (size_t row = 0; row < leakage.rows; row++) {
        DMD_AT(leakage, row, leakage.columns) = DMD_AT(of_modes, row / 2, *field / model->fields.per_mode);
      }
      leakage.columns++;
    }
  }
  return leakage;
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

static void copy_mesh_modes(const lift_call* call, size_t piece, size_t first, size_t values) {
  const dmd_model* model = call->model;
  for (size_t field = 0; field < model->mesh.means.columns * model->fields.per_mode; field++) {
    const dmd_field* described = &model->fields.sources[field].field;
    double* doubles = doubles_at(call, piece, field);
    float* floats = floats_at(call, piece, field);
    for (size_t k = 0; k < values; k++) {
      const double complex mean = DMD_AT(model->mesh.means, first + k, described->number - 1);
      const double deviation = DMD_AT(model->mesh.deviations, first + k, described->number - 1);
      const double value = described->part == DMD_REAL   ? creal(mean)
                           : described->part == DMD_IMAG ? cimag(mean)
                                                         : deviation;
      if (doubles != NULL && !isnan(deviation)) {
        doubles[k] = value;
      } else if (floats != NULL && !isnan(deviation)) {
        floats[k] = (float)value;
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
  const dmd_matrix leakage = leakage_of_modes(scope, call);
  const request wanted = list_wanted(scope, call, leakage.rows);
  double** targets = DMD_NEW(scope, double*, layout->piece_count* wanted.count);
  float** float_targets = DMD_NEW(scope, float*, layout->piece_count* wanted.count);
  for (size_t piece = 0; piece < layout->piece_count; piece++) {
    for (size_t k = 0; k < wanted.count; k++) {
      targets[piece * wanted.count + k] = doubles_at(call, piece, wanted.fields[k]);
      float_targets[piece * wanted.count + k] = floats_at(call, piece, wanted.fields[k]);
    }
  }
  dmd_basis_lift(
      scope, call->basis,
      &(dmd_lift){.kinds = wanted.kinds,
                  .field_count = wanted.count,
                  .combinations = wanted.combinations,
                  .centered = model->centered ? wanted.combinations.columns : 0,
                  .regressors = wanted.with_residual ? real_coefficients(scope, model) : (dmd_matrix){0},
                  .leakage = leakage_of_fields(scope, model, &wanted, leakage),
                  .fields = targets,
                  .float_fields = float_targets,
                  .factors = wanted.factors,
                  .series = model->series});
  for (size_t piece = 0, first = 0; piece < layout->piece_count; piece++) {
    const size_t values =
        layout->pieces[piece].tuples * layout->arrays[layout->pieces[piece].array].components;
    copy_mesh_modes(call, piece, first, values);
    first += values;
  }
}

dmd_status dmd_model_lift(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                          double* const* fields) {
  return dmd_model_lift_mixed(context, model, basis, fields, NULL);
}

dmd_status dmd_model_lift_mixed(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                                double* const* fields, float* const* float_fields) {
  return dmd_run_collective(context, lift_fields, &(lift_call){model, basis, fields, float_fields});
}
