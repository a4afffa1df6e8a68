// The saved form of a model. docs/reconstruction.md describes it; a change needs a new version.
#include "model/build.h"
#include "model/transfer.h"
#include "model/version1.h"

#include <stdlib.h>

enum { FORMAT_VERSION = 3 };

static void transfer_series(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  dmd_transfer_count(archive, &model->array_count, SIZE_MAX);
  model->array_names = dmd_transfer_texts(archive, arena, model->array_names, model->array_count);
  dmd_transfer_flag(archive, &model->has_channels);
  dmd_transfer_count(archive, &model->step_count, DMD_MAX_STEPS);
  model->times = dmd_archive_items(archive, arena, model->times, model->step_count, sizeof(double));
  model->stamps = dmd_archive_items(archive, arena, model->stamps, model->step_count, sizeof(double));
  dmd_transfer_count(archive, &model->run_count, model->step_count);
  model->run_starts = dmd_transfer_sizes(archive, arena, model->run_starts, model->run_count + 1);
  model->run_labels = dmd_transfer_sizes(archive, arena, model->run_labels, model->run_count);
  dmd_transfer_number(archive, &model->time_step);
  dmd_transfer_flag(archive, &model->on_grid);
  dmd_transfer_flag(archive, &model->retimed);
  dmd_transfer_count(archive, &model->singular_count, SIZE_MAX);
  model->singular_values =
      dmd_archive_items(archive, arena, model->singular_values, model->singular_count, sizeof(double));
  dmd_transfer_number(archive, &model->dropped_share);
  dmd_archive_size(archive, &model->directions_used, model->singular_count);
  if (archive->version == 1) {
    dmd_archive_size(archive, &model->dynamics.delays, DMD_MAX_DELAYS);
  }
  dmd_transfer_flag(archive, &model->centered);
  dmd_transfer_flag(archive, &model->logarithmic);
  dmd_transfer_flag(archive, &model->has_gaps);
}

static dmd_named_columns transfer_columns(dmd_archive* archive, dmd_arena* arena, dmd_named_columns columns) {
  columns.values = dmd_transfer_matrix(archive, arena, columns.values);
  columns.names = dmd_transfer_texts(archive, arena, columns.names, columns.values.columns);
  return columns;
}

static void transfer_facts(dmd_archive* archive, dmd_model* model) {
  dmd_transfer_count(archive, &model->fact_count, DMD_MAX_MODEL_FACTS);
  for (dmd_fact* fact = model->facts; fact < model->facts + model->fact_count; fact++) {
    fact->name = dmd_transfer_text(archive, &model->arena, fact->name);
    dmd_transfer_number(archive, &fact->value);
  }
}

static void transfer_tables(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  dmd_transfer_count(archive, &model->table_count, DMD_MAX_STORED_TABLES);
  for (dmd_stored_table* table = model->tables; table < model->tables + model->table_count; table++) {
    table->name = dmd_transfer_text(archive, arena, table->name);
    dmd_sheet* sheet = table->sheet = dmd_transfer_room(archive, arena, table->sheet, 1, sizeof *sheet);
    const dmd_named_columns columns = transfer_columns(
        archive, arena,
        (dmd_named_columns){
            sheet->names, dmd_matrix_view(sheet->values, sheet->table.row_count, sheet->table.column_count)});
    if (archive->reading) {
      const dmd_matrix values = columns.values;
      *sheet = (dmd_sheet){
          {values.rows, values.columns, columns.names, values.data}, arena, columns.names, values.data};
    }
  }
}

static size_t transfer_choice(dmd_archive* archive, size_t choice, size_t last) {
  dmd_archive_size(archive, &choice, last);
  return choice;
}

static void transfer_own_fields(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  size_t count = model->own_field_count;
  dmd_transfer_count(archive, &count, SIZE_MAX);
  for (size_t i = 0; i < count; i++) {
    const dmd_field_source source = archive->reading ? (dmd_field_source){0} : model->own_fields[i];
    dmd_field field = source.field;
    field.label = dmd_transfer_text(archive, arena, field.label);
    field.role = (dmd_field_role)transfer_choice(archive, field.role, DMD_ROLE_RESPONSE);
    field.part = (dmd_field_part)transfer_choice(archive, field.part, DMD_STDDEV);
    dmd_archive_size(archive, &field.number, SIZE_MAX);
    dmd_archive_size(archive, &field.group, SIZE_MAX);
    double* coordinates =
        dmd_archive_items(archive, arena, (double*)source.coordinates, model->singular_count, sizeof(double));
    if (archive->reading) {
      dmd_model_add_field(archive->scope, model, field,
                          dmd_matrix_view(coordinates, model->singular_count, 1));
    }
  }
}

static void transfer_expansion(dmd_archive* archive, dmd_arena* arena, dmd_expansion_part* part) {
  dmd_transfer_count(archive, &part->count, SIZE_MAX);
  part->shapes = dmd_transfer_cmatrix(archive, arena, part->shapes);
  part->coefficients = dmd_transfer_cmatrix(archive, arena, part->coefficients);
  part->errors = dmd_transfer_matrix(archive, arena, part->errors);
}

static void transfer_dynamics(dmd_archive* archive, dmd_arena* arena, size_t count, dmd_dynamics_part* part) {
  part->modes = dmd_transfer_room(archive, arena, part->modes, count, sizeof(dmd_mode));
  for (size_t i = 0; i < count; i++) {
    dmd_mode mode = part->modes[i];
    dmd_archive_bytes(archive, &mode.eigenvalue, sizeof mode.eigenvalue);
    dmd_archive_bytes(archive, &mode.logarithm, sizeof mode.logarithm);
    dmd_transfer_flag(archive, &mode.paired);
    dmd_transfer_flag(archive, &mode.anchored_at_end);
    dmd_transfer_number(archive, &mode.energy);
    dmd_transfer_number(archive, &mode.residual);
    if (archive->reading) {
      part->modes[i] = mode;
    }
  }
  dmd_archive_size(archive, &part->delays, DMD_MAX_DELAYS);
  part->amplitudes = dmd_transfer_cmatrix(archive, arena, part->amplitudes);
  part->errors = dmd_transfer_matrix(archive, arena, part->errors);
  part->columns = transfer_columns(archive, arena, part->columns);
}

static void transfer_posterior(dmd_archive* archive, dmd_arena* arena, dmd_posterior_part* part) {
  dmd_archive_size(archive, &part->chain_count, SIZE_MAX);
  part->draws = dmd_transfer_cmatrix(archive, arena, part->draws);
  part->noise = transfer_columns(archive, arena, part->noise);
  part->diagnostics = transfer_columns(archive, arena, part->diagnostics);
  part->field_deviations = dmd_transfer_matrix(archive, arena, part->field_deviations);
  part->process_deviations = dmd_transfer_matrix(archive, arena, part->process_deviations);
  part->coefficient_deviations = dmd_transfer_matrix(archive, arena, part->coefficient_deviations);
}

static void transfer_function(dmd_archive* archive, dmd_kernel_function* function) {
  function->kernel = (dmd_kernel)transfer_choice(archive, function->kernel, DMD_KERNEL_LINEAR);
  function->degree = (int)transfer_choice(archive, (size_t)function->degree, DMD_MAX_DEGREE);
  dmd_transfer_number(archive, &function->length);
}

static void transfer_kernel(dmd_archive* archive, dmd_arena* arena, dmd_kernel_part* part) {
  transfer_function(archive, &part->function);
  dmd_transfer_number(archive, &part->noise);
  part->landmarks = dmd_transfer_matrix(archive, arena, part->landmarks);
  part->directions = dmd_transfer_matrix(archive, arena, part->directions);
  part->eigenfunctions = dmd_transfer_cmatrix(archive, arena, part->eigenfunctions);
  part->divisors = dmd_transfer_cmatrix(archive, arena, part->divisors);
  part->region.centers = dmd_transfer_matrix(archive, arena, part->region.centers);
  dmd_transfer_number(archive, &part->region.radius);
  transfer_function(archive, &part->feedback.function);
  part->feedback.landmarks = dmd_transfer_matrix(archive, arena, part->feedback.landmarks);
  part->feedback.weights = dmd_transfer_matrix(archive, arena, part->feedback.weights);
  part->feedback.divisor = dmd_transfer_matrix(archive, arena, part->feedback.divisor);
  part->last_states = dmd_transfer_matrix(archive, arena, part->last_states);
}

static void transfer_forecast(dmd_archive* archive, dmd_arena* arena, dmd_forecast_part* part) {
  dmd_transfer_count(archive, &part->lead_count, DMD_MAX_LEADS);
  part->leads = dmd_transfer_room(archive, arena, part->leads, part->lead_count, sizeof(dmd_lead));
  for (size_t i = 0; i < part->lead_count; i++) {
    dmd_lead lead = part->leads[i];
    dmd_transfer_number(archive, &lead.steps);
    dmd_archive_bytes(archive, lead.shares, sizeof lead.shares);
    dmd_transfer_number(archive, &lead.mean_square);
    dmd_transfer_number(archive, &lead.unblended);
    dmd_transfer_number(archive, &lead.misfit_factor);
    lead.root = dmd_transfer_matrix(archive, arena, lead.root);
    if (archive->reading) {
      part->leads[i] = lead;
    }
  }
  dmd_transfer_number(archive, &part->variance);
  part->last = dmd_transfer_matrix(archive, arena, part->last);
  dmd_transfer_number(archive, &part->cycle.frequency);
  part->cycle.weights = dmd_transfer_matrix(archive, arena, part->cycle.weights);
  part->late.terms = dmd_transfer_cmatrix(archive, arena, part->late.terms);
  part->late.weights = dmd_transfer_matrix(archive, arena, part->late.weights);
  part->late_directions = dmd_transfer_matrix(archive, arena, part->late_directions);
  if (archive->version > 2) {
    part->passed_on = dmd_transfer_cmatrix(archive, arena, part->passed_on);
  }
}

static void transfer_control(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  dmd_control_part* part = &model->control;
  dmd_schedule* schedule = &part->response.schedule;
  part->gains = dmd_transfer_cmatrix(archive, arena, part->gains);
  part->response.states = dmd_transfer_cmatrix(archive, arena, part->response.states);
  schedule->times = dmd_transfer_matrix(archive, arena, schedule->times);
  schedule->values = dmd_transfer_matrix(archive, arena, schedule->values);
  schedule->levels = dmd_transfer_matrix(archive, arena, schedule->levels);
  schedule->names = dmd_transfer_texts(archive, arena, schedule->names, schedule->levels.rows);
  schedule->run_count = model->run_count;
  schedule->step_count = model->step_count;
  schedule->run_starts = dmd_transfer_sizes(archive, arena, schedule->run_starts, model->run_count + 1);
  schedule->last_steps = dmd_transfer_sizes(archive, arena, schedule->last_steps, model->run_count);
  schedule->step_knots = dmd_transfer_sizes(archive, arena, schedule->step_knots, model->step_count);
}

static void transfer_parts(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  dmd_archive_size(archive, &model->parts, ((size_t)2 << DMD_PART_CONTROL) - 1);
  if (dmd_model_has(model, DMD_PART_EXPANSION)) {
    transfer_expansion(archive, arena, &model->expansion);
  }
  if (dmd_model_has(model, DMD_PART_DYNAMICS)) {
    transfer_dynamics(archive, arena, model->expansion.count, &model->dynamics);
  }
  if (dmd_model_has(model, DMD_PART_POSTERIOR)) {
    transfer_posterior(archive, arena, &model->posterior);
  }
  if (dmd_model_has(model, DMD_PART_KERNEL)) {
    transfer_kernel(archive, arena, &model->kernel);
  }
  if (dmd_model_has(model, DMD_PART_FORECAST)) {
    transfer_forecast(archive, arena, &model->forecast);
  }
  if (dmd_model_has(model, DMD_PART_CONTROL)) {
    transfer_control(archive, model);
  }
}

// Returns the number of bytes written.
static size_t transfer_model(dmd_scope* scope, dmd_archive archive, dmd_model* model) {
  archive.scope = scope;
  archive.description = "The saved model";
  dmd_archive_begin(&archive, "DMDMODEL", FORMAT_VERSION);
  transfer_series(&archive, model);
  if (archive.version == 1) {
    dmd_read_version1(&archive, model);
  } else {
    transfer_facts(&archive, model);
    transfer_tables(&archive, model);
    transfer_own_fields(&archive, model);
    transfer_parts(&archive, model);
  }
  dmd_archive_end(&archive);
  dmd_archive_expect(&archive, !archive.reading || dmd_model_is_sound(model));
  return archive.written;
}

typedef struct transfer_call {
  dmd_model* model;
  void* bytes;
  size_t size;
} transfer_call;

static void save(dmd_scope* scope, void* arguments) {
  transfer_call* call = arguments;
  // Measured first, since a growing buffer would copy a long series' coefficients several times.
  call->size = transfer_model(scope, (dmd_archive){0}, call->model);
  call->bytes = malloc(call->size);
  DMD_REQUIRE(scope, call->bytes != NULL, DMD_NO_MEMORY,
              "There is no memory for the %zu bytes of the saved model. Lower Rank, or use fewer steps.",
              call->size);
  dmd_prefer_huge_pages(call->bytes, call->size);
  transfer_model(scope, (dmd_archive){.memory = call->bytes}, call->model);
}

dmd_status dmd_model_save(dmd_context* context, const dmd_model* model, void** bytes, size_t* size) {
  dmd_model unchanged = *model; // one function serves both directions, and assigns as it goes
  transfer_call call = {.model = &unchanged};
  const dmd_status status = dmd_run(context, save, &call);
  if (status != DMD_OK) {
    free(call.bytes);
    call = (transfer_call){0};
  }
  *bytes = call.bytes;
  *size = call.size;
  return status;
}

static void load(dmd_scope* scope, void* arguments) {
  transfer_call* call = arguments;
  DMD_REQUIRE(scope, call->size > 0, DMD_BAD_FILE, "The saved model is empty or could not be read.");
  const dmd_archive archive = {.memory = call->bytes, .reading = true, .remaining = call->size};
  transfer_model(scope, archive, dmd_model_create(scope, &call->model));
  dmd_model_list_fields(scope, call->model);
}

dmd_status dmd_model_load(dmd_context* context, const void* bytes, size_t size, dmd_model** model) {
  transfer_call call = {.bytes = (void*)bytes, .size = size};
  const dmd_status status = dmd_run(context, load, &call);
  if (status != DMD_OK) {
    dmd_model_destroy(call.model);
    call.model = NULL;
  }
  *model = call.model;
  return status;
}
