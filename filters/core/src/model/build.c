#include "model/build.h"

#include "model/expansion.h"
#include "support/ranks.h"

#include <math.h>
#include <stdlib.h>

dmd_sheet* dmd_model_add_table(dmd_scope* scope, dmd_model* model, const char* name, size_t rows,
                               size_t most_columns) {
  DMD_REQUIRE(scope, model->table_count < DMD_MAX_STORED_TABLES, DMD_BAD_SETTING,
              "The result has no room for the table %s.", name);
  dmd_sheet* sheet = dmd_arena_allocate(scope, &model->arena, 1, sizeof *sheet);
  sheet->arena = &model->arena;
  dmd_sheet_reserve(scope, sheet, rows, most_columns);
  model->tables[model->table_count++] =
      (dmd_stored_table){dmd_format(scope, &model->arena, "%s", name), sheet};
  return sheet;
}

void dmd_model_add_fact(dmd_scope* scope, dmd_model* model, const char* name, double value) {
  DMD_REQUIRE(scope, model->fact_count < DMD_MAX_MODEL_FACTS, DMD_BAD_SETTING,
              "The result has no room for the value %s.", name);
  model->facts[model->fact_count++] = (dmd_fact){dmd_format(scope, &model->arena, "%s", name), value};
}

void dmd_model_add_field(dmd_scope* scope, dmd_model* model, dmd_field field, dmd_matrix coordinates) {
  if (model->own_field_count == model->own_field_room) {
    model->own_fields = dmd_arena_grow(scope, &model->arena, model->own_fields, &model->own_field_room,
                                       sizeof *model->own_fields);
  }
  model->own_fields[model->own_field_count++] =
      (dmd_field_source){dmd_name_field(scope, model, field), DMD_FIELD_COMBINATION,
                         dmd_model_keep(scope, model, coordinates, model->singular_count, 1).data, 1};
}

void dmd_model_add_expansion(dmd_scope* scope, dmd_model* model, const dmd_series* series, dmd_matrix shapes,
                             dmd_matrix coefficients) {
  const size_t count = shapes.columns;
  dmd_model_add_part(model, DMD_PART_EXPANSION);
  model->expansion = (dmd_expansion_part){
      .count = count,
      .shapes = dmd_model_ckeep(scope, model, dmd_complex(scope, shapes), model->singular_count, count),
      .coefficients =
          dmd_model_ckeep(scope, model, dmd_complex(scope, coefficients), count, model->step_count),
      .errors = dmd_model_keep(scope, model, (dmd_matrix){0}, 1, model->step_count)};
  const dmd_span span = dmd_project_on_modes(scope, model, series);
  dmd_scale(span.modes, 1 / span.unit);
  dmd_measure_errors(scope, model, &span);
}

void dmd_model_describe_series(dmd_scope* scope, dmd_model* model, const dmd_series* series) {
  dmd_arena* arena = &model->arena;
  const dmd_timeline* timeline = &series->timeline;
  model->step_count = series->coordinates.columns;
  model->times = dmd_arena_copy(scope, arena, timeline->times, model->step_count, sizeof(double));
  model->stamps = dmd_arena_copy(scope, arena, timeline->stamps, model->step_count, sizeof(double));
  model->run_count = timeline->run_count;
  model->run_starts =
      dmd_arena_copy(scope, arena, timeline->run_starts, model->run_count + 1, sizeof(size_t));
  model->run_labels = dmd_arena_copy(scope, arena, timeline->run_labels, model->run_count, sizeof(size_t));
  model->time_step = timeline->time_step;
  model->on_grid = timeline->on_grid;
  model->singular_count = model->directions_used = series->coordinates.rows;
  model->singular_values =
      dmd_arena_copy(scope, arena, series->singular_values, model->singular_count, sizeof(double));
  const double kept = dmd_norm(dmd_matrix_view(model->singular_values, model->singular_count, 1));
  const double dropped = sqrt(series->dropped_energy);
  model->dropped_share = pow(dropped / hypot(kept, dropped), 2);
  model->centered = series->mean_subtracted;
  model->logarithmic = series->logarithmic;
  model->has_gaps = series->has_gaps;
}

static void describe_arrays(dmd_scope* scope, dmd_model* model, const dmd_layout* layout) {
  model->array_count = layout->array_count;
  model->array_names = dmd_arena_allocate(scope, &model->arena, layout->array_count, sizeof(char*));
  for (size_t i = 0; i < layout->array_count; i++) {
    model->array_names[i] = dmd_format(scope, &model->arena, "%s", layout->arrays[i].name);
  }
  model->has_channels = layout->channels != NULL;
}

typedef struct build_call {
  dmd_basis* basis;
  const dmd_builder* builder;
  dmd_model* model;
  void* bytes;
} build_call;

static void check_settings(dmd_scope* scope, const dmd_settings* settings) {
  DMD_REQUIRE(scope, settings->rank >= 0 && settings->rank <= DMD_MAX_RANK, DMD_BAD_SETTING,
              "Rank is %d. Set it between 1 and %d, or to 0 for an automatic choice.", settings->rank,
              DMD_MAX_RANK);
  DMD_REQUIRE(scope, settings->delays >= 0 && settings->delays <= DMD_MAX_DELAYS, DMD_BAD_SETTING,
              "Delays is %d. Set it between 1 and %d, or to 0 for an automatic choice.", settings->delays,
              DMD_MAX_DELAYS);
  DMD_REQUIRE(scope, settings->time_step == 0 || (isnormal(settings->time_step) && settings->time_step > 0),
              DMD_BAD_SETTING, "TimeStep is %g. Set it above 0, or to 0 for the data's own times.",
              settings->time_step);
}

static void pass_on(dmd_scope* scope, dmd_status status) {
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", scope->context->message);
}

static void share_model(dmd_scope* scope, build_call* call) {
  const bool sending = scope->context->ranks.rank == 0;
  size_t size = 0;
  if (sending) {
    pass_on(scope, dmd_model_save(scope->context, call->model, &call->bytes, &size));
  }
  dmd_ranks_broadcast(scope, &size, sizeof size);
  void* bytes = sending ? call->bytes : dmd_allocate(scope, size, 1);
  dmd_ranks_broadcast(scope, bytes, size);
  if (!sending) {
    pass_on(scope, dmd_model_load(scope->context, bytes, size, &call->model));
  }
}

static void build(dmd_scope* scope, void* arguments) {
  build_call* call = arguments;
  const dmd_builder* builder = call->builder;
  const dmd_ranks* ranks = &scope->context->ranks;
  check_settings(scope, builder->common);
  const dmd_series* series = builder->series != NULL ? builder->series(scope, call->basis, builder->settings)
                                                     : dmd_basis_series(scope, call->basis, builder->common);
  if (builder->distributed || ranks->rank == 0) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    dmd_model* model = dmd_model_create(scope, &call->model);
    describe_arrays(scope, model, dmd_basis_layout(call->basis));
    dmd_model_describe_series(scope, model, series);
    model->retimed = builder->common->time_step > 0;
    builder->build(scope, call->basis, series, builder->settings, model);
    dmd_model_apply_unit(model, series->unit);
    dmd_model_require_sound(scope, model);
    dmd_model_list_fields(scope, model);
    dmd_scratch_rewind(scope, mark);
  } else if (builder->help != NULL) {
    builder->help(scope, series, builder->settings);
  }
  if (!builder->distributed && ranks->size > 1) {
    share_model(scope, call);
  }
  call->model->series = dmd_series_retain(series);
}

dmd_status dmd_model_build(dmd_context* context, dmd_basis* basis, const dmd_builder* builder,
                           dmd_model** model) {
  build_call call = {.basis = basis, .builder = builder};
  const dmd_status status = dmd_run_collective(context, build, &call);
  free(call.bytes);
  if (status != DMD_OK) {
    dmd_model_destroy(call.model);
    call.model = NULL;
  }
  *model = call.model;
  return status;
}
