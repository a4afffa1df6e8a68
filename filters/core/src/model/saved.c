// The saved form of a model. docs/reconstruction.md describes it; a change needs a new version.
#include "model/model.h"
#include "support/archive.h"

#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, MOST_TEXT = 1 << 20, MOST_ENTRIES = 1 << 30 };

// A count of things that take at least a byte each, so that a damaged one allocates little.
static void transfer_count(dmd_archive* archive, size_t* count, size_t most) {
  dmd_archive_size(archive, count, dmd_min(most, archive->remaining));
}

static void transfer_flag(dmd_archive* archive, bool* flag) {
  size_t value = *flag;
  dmd_archive_size(archive, &value, 1);
  *flag = value != 0;
}

static void transfer_number(dmd_archive* archive, double* number) {
  dmd_archive_bytes(archive, number, sizeof *number);
}

// Memory for items that are transferred one by one.
static void* room(dmd_archive* archive, dmd_arena* arena, void* items, size_t count, size_t size) {
  return archive->reading ? dmd_arena_allocate(archive->scope, arena, count, size) : items;
}

static const char* transfer_text(dmd_archive* archive, dmd_arena* arena, const char* text) {
  size_t size = archive->reading ? 0 : strlen(text) + 1;
  dmd_archive_size(archive, &size, MOST_TEXT);
  text = dmd_archive_items(archive, arena, (void*)text, size, 1);
  dmd_archive_expect(archive, size > 0 && text[size - 1] == '\0');
  return text;
}

static const char** transfer_texts(dmd_archive* archive, dmd_arena* arena, const char** texts, size_t count) {
  dmd_archive_expect(archive, !archive->reading || count <= archive->remaining);
  texts = room(archive, arena, texts, count, sizeof *texts);
  for (size_t i = 0; i < count; i++) {
    const char* text = transfer_text(archive, arena, texts[i]);
    if (archive->reading) {
      texts[i] = text;
    }
  }
  return texts;
}

static size_t* transfer_sizes(dmd_archive* archive, dmd_arena* arena, size_t* sizes, size_t count) {
  sizes = room(archive, arena, sizes, count, sizeof *sizes);
  for (size_t i = 0; i < count; i++) {
    dmd_archive_size(archive, &sizes[i], SIZE_MAX);
  }
  return sizes;
}

// A model's matrices are contiguous. One without rows takes no bytes, so its columns have a bound of their
// own.
static void* transfer_entries(dmd_archive* archive, dmd_arena* arena, void* data, size_t* rows,
                              size_t* columns, size_t size) {
  dmd_archive_size(archive, rows, MOST_ENTRIES);
  dmd_archive_size(archive, columns, *rows > 0 ? MOST_ENTRIES : DMD_MAX_STEPS);
  return dmd_archive_items(archive, arena, data, *rows * *columns, size);
}

static dmd_matrix transfer_matrix(dmd_archive* archive, dmd_arena* arena, dmd_matrix a) {
  double* data = transfer_entries(archive, arena, a.data, &a.rows, &a.columns, sizeof *data);
  return dmd_matrix_view(data, a.rows, a.columns);
}

static dmd_cmatrix transfer_cmatrix(dmd_archive* archive, dmd_arena* arena, dmd_cmatrix a) {
  double complex* data = transfer_entries(archive, arena, a.data, &a.rows, &a.columns, sizeof *data);
  return dmd_cmatrix_view(data, a.rows, a.columns);
}

static void transfer_series(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  transfer_count(archive, &model->array_count, SIZE_MAX);
  model->array_names = transfer_texts(archive, arena, model->array_names, model->array_count);
  transfer_flag(archive, &model->has_channels);
  transfer_count(archive, &model->step_count, DMD_MAX_STEPS);
  model->times = dmd_archive_items(archive, arena, model->times, model->step_count, sizeof(double));
  model->stamps = dmd_archive_items(archive, arena, model->stamps, model->step_count, sizeof(double));
  transfer_count(archive, &model->run_count, model->step_count);
  model->run_starts = transfer_sizes(archive, arena, model->run_starts, model->run_count + 1);
  model->run_labels = transfer_sizes(archive, arena, model->run_labels, model->run_count);
  transfer_number(archive, &model->time_step);
  transfer_flag(archive, &model->on_grid);
  transfer_flag(archive, &model->retimed);
  transfer_count(archive, &model->singular_count, SIZE_MAX);
  model->singular_values =
      dmd_archive_items(archive, arena, model->singular_values, model->singular_count, sizeof(double));
  transfer_number(archive, &model->dropped_share);
  dmd_archive_size(archive, &model->directions_used, model->singular_count);
  dmd_archive_size(archive, &model->delays, DMD_MAX_DELAYS);
  transfer_flag(archive, &model->centered);
  transfer_flag(archive, &model->logarithmic);
  transfer_flag(archive, &model->has_gaps);
}

static dmd_mode transfer_mode(dmd_archive* archive, dmd_mode mode) {
  dmd_archive_bytes(archive, &mode.eigenvalue, sizeof mode.eigenvalue);
  dmd_archive_bytes(archive, &mode.logarithm, sizeof mode.logarithm);
  dmd_archive_bytes(archive, &mode.divisor, sizeof mode.divisor);
  transfer_flag(archive, &mode.paired);
  transfer_flag(archive, &mode.anchored_at_end);
  transfer_number(archive, &mode.energy);
  transfer_number(archive, &mode.residual);
  transfer_number(archive, &mode.function_residual);
  transfer_number(archive, &mode.ess);
  transfer_number(archive, &mode.r_hat);
  transfer_number(archive, &mode.field_deviation);
  transfer_number(archive, &mode.process_deviation);
  return mode;
}

static void transfer_modes(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  transfer_count(archive, &model->count, SIZE_MAX);
  model->modes = room(archive, arena, model->modes, model->count, sizeof(dmd_mode));
  for (size_t i = 0; i < model->count; i++) {
    const dmd_mode mode = transfer_mode(archive, model->modes[i]);
    if (archive->reading) {
      model->modes[i] = mode;
    }
  }
  model->shapes = transfer_cmatrix(archive, arena, model->shapes);
  model->amplitudes = transfer_cmatrix(archive, arena, model->amplitudes);
  model->coefficients = transfer_cmatrix(archive, arena, model->coefficients);
  model->errors = transfer_matrix(archive, arena, model->errors);
}

static void transfer_extras(dmd_archive* archive, dmd_model* model) {
  dmd_arena* arena = &model->arena;
  dmd_archive_size(archive, &model->chain_count, MOST_ENTRIES);
  transfer_flag(archive, &model->has_r_hat);
  model->draws = transfer_cmatrix(archive, arena, model->draws);
  model->noise = transfer_matrix(archive, arena, model->noise);
  model->noise_names = transfer_texts(archive, arena, model->noise_names, model->noise.columns);
  model->coefficient_deviations = transfer_matrix(archive, arena, model->coefficient_deviations);

  transfer_flag(archive, &model->has_function_residuals);
  transfer_flag(archive, &model->has_divisors);
  model->directions = transfer_matrix(archive, arena, model->directions);
  model->eigenfunctions = transfer_cmatrix(archive, arena, model->eigenfunctions);

  transfer_count(archive, &model->fact_count, DMD_MAX_FACTS);
  for (dmd_fact* fact = model->facts; fact < model->facts + model->fact_count; fact++) {
    fact->name = transfer_text(archive, arena, fact->name);
    transfer_number(archive, &fact->value);
  }
  transfer_count(archive, &model->attachment_count, DMD_MAX_ATTACHMENTS);
  for (dmd_attachment* item = model->attachments; item < model->attachments + model->attachment_count;
       item++) {
    item->name = transfer_text(archive, arena, item->name);
    item->value = transfer_matrix(archive, arena, item->value);
  }
}

// Returns the number of bytes written.
static size_t transfer_model(dmd_scope* scope, dmd_archive archive, dmd_model* model) {
  archive.scope = scope;
  archive.description = "The saved model";
  dmd_archive_begin(&archive, "DMDMODEL", FORMAT_VERSION);
  transfer_series(&archive, model);
  transfer_modes(&archive, model);
  transfer_extras(&archive, model);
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
