// Version 1 has every number of every method for each mode, and flags that say which of them count.
#include "model/version1.h"

#include "model/build.h"
#include "model/transfer.h"

#include <string.h>

enum { MOST_NOTES = 16 };
enum { FUNCTION_RESIDUAL, ESS, R_HAT, FIELD_DEVIATION, PROCESS_DEVIATION, EXTRA_COUNT };
enum { SAVED_KERNEL, SAVED_DEGREE, SAVED_LENGTH, SAVED_NOISE, SAVED_COUNT };

typedef struct mode_extras {
  dmd_cmatrix divisors; // count x 1
  dmd_matrix numbers;   // count x EXTRA_COUNT
} mode_extras;

static bool read_flag(dmd_archive* archive) {
  bool flag = false;
  dmd_transfer_flag(archive, &flag);
  return flag;
}

static dmd_matrix read_matrix(dmd_archive* archive, dmd_model* model) {
  return dmd_transfer_matrix(archive, &model->arena, (dmd_matrix){0});
}

static dmd_cmatrix read_cmatrix(dmd_archive* archive, dmd_model* model) {
  return dmd_transfer_cmatrix(archive, &model->arena, (dmd_cmatrix){0});
}

static mode_extras read_modes(dmd_archive* archive, dmd_model* model) {
  dmd_scope* scope = archive->scope;
  dmd_transfer_count(archive, &model->expansion.count, SIZE_MAX);
  const size_t count = model->expansion.count;
  const mode_extras extras = {dmd_model_ckeep(scope, model, (dmd_cmatrix){0}, count, 1),
                              dmd_model_keep(scope, model, (dmd_matrix){0}, count, EXTRA_COUNT)};
  model->dynamics.modes = dmd_arena_allocate(scope, &model->arena, count, sizeof(dmd_mode));
  for (size_t i = 0; i < count; i++) {
    dmd_mode* mode = &model->dynamics.modes[i];
    dmd_archive_bytes(archive, &mode->eigenvalue, sizeof(double complex));
    dmd_archive_bytes(archive, &mode->logarithm, sizeof(double complex));
    dmd_archive_bytes(archive, &extras.divisors.data[i], sizeof(double complex));
    mode->paired = read_flag(archive);
    mode->anchored_at_end = read_flag(archive);
    dmd_transfer_number(archive, &mode->energy);
    dmd_transfer_number(archive, &mode->residual);
    for (size_t k = 0; k < EXTRA_COUNT; k++) {
      dmd_transfer_number(archive, &DMD_AT(extras.numbers, i, k));
    }
  }
  model->expansion.shapes = read_cmatrix(archive, model);
  model->dynamics.amplitudes = read_cmatrix(archive, model);
  model->expansion.coefficients = read_cmatrix(archive, model);
  const dmd_matrix errors = read_matrix(archive, model);
  dmd_archive_expect(archive, errors.rows == 2);
  model->expansion.errors = dmd_keep(scope, &model->arena, dmd_rows(errors, 0, 1));
  model->dynamics.errors = dmd_keep(scope, &model->arena, dmd_rows(errors, 1, 1));
  dmd_model_add_part(model, DMD_PART_EXPANSION);
  dmd_model_add_part(model, DMD_PART_DYNAMICS);
  return extras;
}

static void read_posterior(dmd_archive* archive, dmd_model* model, dmd_matrix extras) {
  dmd_posterior_part part = {.field_deviations = dmd_columns(extras, FIELD_DEVIATION, 1),
                             .process_deviations = dmd_columns(extras, PROCESS_DEVIATION, 1)};
  dmd_archive_size(archive, &part.chain_count, SIZE_MAX);
  const dmd_mode_column diagnostics[] = {{"ESS", &DMD_AT(extras, 0, ESS)},
                                         {"RHat", &DMD_AT(extras, 0, R_HAT)}};
  part.diagnostics =
      dmd_model_keep_columns(archive->scope, model, diagnostics, 1 + read_flag(archive), extras.rows);
  part.draws = read_cmatrix(archive, model);
  part.noise.values = read_matrix(archive, model);
  part.noise.names = dmd_transfer_texts(archive, &model->arena, NULL, part.noise.values.columns);
  part.coefficient_deviations = read_matrix(archive, model);
  if (part.draws.rows > 0) {
    model->posterior = part;
    dmd_model_add_part(model, DMD_PART_POSTERIOR);
  }
}

static void read_facts(dmd_archive* archive, dmd_model* model) {
  size_t count = 0;
  dmd_transfer_count(archive, &count, MOST_NOTES);
  for (size_t i = 0; i < count; i++) {
    const char* name = dmd_transfer_text(archive, &archive->scope->scratch, NULL);
    double value = 0;
    dmd_transfer_number(archive, &value);
    dmd_model_add_fact(archive->scope, model, name, value);
  }
}

// The kernel's settings and landmarks were matrices with names.
static void read_attachments(dmd_archive* archive, dmd_model* model, dmd_kernel_part* part) {
  size_t count = 0;
  dmd_transfer_count(archive, &count, MOST_NOTES);
  for (size_t i = 0; i < count; i++) {
    const char* name = dmd_transfer_text(archive, &archive->scope->scratch, NULL);
    const dmd_matrix value = read_matrix(archive, model);
    const double* saved = value.data;
    if (strcmp(name, "Landmarks") == 0) {
      part->landmarks = value;
      continue;
    }
    dmd_archive_expect(archive, value.rows == SAVED_COUNT && value.columns == 1 && saved[SAVED_KERNEL] >= 0 &&
                                    saved[SAVED_KERNEL] <= DMD_KERNEL_LINEAR && saved[SAVED_DEGREE] >= 1 &&
                                    saved[SAVED_DEGREE] <= DMD_MAX_DEGREE);
    part->function =
        (dmd_kernel_function){(dmd_kernel)saved[SAVED_KERNEL], (int)saved[SAVED_DEGREE], saved[SAVED_LENGTH]};
    part->noise = saved[SAVED_NOISE];
  }
}

void dmd_read_version1(dmd_archive* archive, dmd_model* model) {
  const mode_extras extras = read_modes(archive, model);
  read_posterior(archive, model, extras.numbers);
  const dmd_mode_column column = {"FunctionResidual", &DMD_AT(extras.numbers, 0, FUNCTION_RESIDUAL)};
  model->dynamics.columns =
      dmd_model_keep_columns(archive->scope, model, &column, read_flag(archive), extras.numbers.rows);
  dmd_kernel_part kernel = {.divisors = dmd_ccolumns(extras.divisors, 0, read_flag(archive))};
  kernel.directions = read_matrix(archive, model);
  kernel.eigenfunctions = read_cmatrix(archive, model);
  read_facts(archive, model);
  read_attachments(archive, model, &kernel);
  if (kernel.directions.columns > 0) {
    model->kernel = kernel;
    dmd_model_add_part(model, DMD_PART_KERNEL);
  }
}
