#include "stream.h"

#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double stream_frequency(size_t pair) {
  return 0.31 + 0.437 * (double)pair;
}

double stream_value(const stream* source, size_t point, size_t step) {
  uint64_t state = (step << 32 | point) * 0x2545f4914f6cdd1dU;
  if (source->gaps > 0 && noise_uniform(&state) < source->gaps) {
    return NAN;
  }
  const double x = 2 * M_PI * (double)point / (double)source->points;
  const double t = 0.1 * (double)step;
  double value = 0;
  for (size_t pair = source->pairs; pair-- > 0;) {
    value = value * (source->ratio > 0 ? source->ratio : 1) +
            wave((double)pair + 1, stream_frequency(pair) + source->drift * t / 2, 0, x, t);
  }
  return source->offset + value +
         (source->noise > 0 ? source->noise * sqrt(12) * (noise_uniform(&state) - 0.5) : 0);
}

static size_t own_points(const dmd_context* context, const stream* source) {
  return context->ranks.size > 1 ? source->count : source->points;
}

dmd_status stream_create(dmd_context* context, const stream* source, dmd_basis_settings settings,
                         dmd_basis** basis) {
  const dmd_array array = {"U", 1, source->type};
  const dmd_piece piece = {.tuples = own_points(context, source)};
  const dmd_layout layout = {.arrays = &array, .array_count = 1, .pieces = &piece, .piece_count = 1};
  return dmd_basis_create(context, &layout, &settings, basis);
}

dmd_status stream_append(dmd_context* context, const stream* source, dmd_basis* basis, size_t first,
                         size_t end) {
  const size_t points = own_points(context, source);
  void* values = calloc(points + 1, sizeof(double));
  dmd_status status = DMD_OK;
  for (size_t step = first; step < end && status == DMD_OK; step++) {
    for (size_t i = 0; i < points; i++) {
      const double value = stream_value(source, source->first + i, step);
      if (source->type == DMD_FLOAT32) {
        ((float*)values)[i] = (float)value;
      } else {
        ((double*)values)[i] = value;
      }
    }
    status = dmd_basis_append(context, basis, &(dmd_values){.data = values, .type = source->type},
                              0.1 * (double)step, 0);
  }
  free(values);
  return status;
}

dmd_basis* stream_basis(const stream* source, dmd_basis_settings settings, size_t steps) {
  dmd_context context = {0};
  dmd_basis* basis = NULL;
  assert_ok(&context, stream_create(&context, source, settings, &basis));
  assert_ok(&context, stream_append(&context, source, basis, 0, steps));
  return basis;
}

dmd_table* eigenvalues_of(dmd_basis* basis, int rank) {
  dmd_context context = {0};
  dmd_model* model = NULL;
  dmd_table* table = NULL;
  assert_ok(&context, dmd_fit_linear(&context, basis,
                                     &(dmd_linear_settings){.common = {.rank = rank, .delays = 1}}, &model));
  assert_ok(&context, dmd_model_tabulate(&context, model, DMD_TABLE_EIGENVALUES, &(dmd_view){0}, &table));
  dmd_model_destroy(model);
  return table;
}

static double complex eigenvalue_at(const dmd_table* table, size_t row) {
  return dmd_table_column(table, "Real")[row] + I * dmd_table_column(table, "Imag")[row];
}

double eigenvalue_error(const dmd_table* table, size_t pair) {
  double error = INFINITY;
  for (size_t row = 0; row < table->row_count; row++) {
    error = fmin(error, cabs(eigenvalue_at(table, row) - cexp(0.2 * M_PI * I * stream_frequency(pair))));
  }
  return error;
}

double table_distance(const dmd_table* a, const dmd_table* b) {
  assert_int_equal(a->row_count, b->row_count);
  assert_true(a->row_count > 0);
  double distance = 0;
  for (size_t row = 0; row < a->row_count; row++) {
    distance = fmax(distance, cabs(eigenvalue_at(a, row) - eigenvalue_at(b, row)));
  }
  return distance;
}

static void hear(void* user, const char* message) {
  warnings* heard = user;
  heard->count++;
  (void)snprintf(heard->last, sizeof heard->last, "%s", message);
}

dmd_context listening(warnings* heard) {
  return (dmd_context){.user = heard, .warn = hear};
}

void assert_heard(const warnings* heard, const char* words) {
  if (strstr(heard->last, words) == NULL) {
    fail_msg("the last warning is \"%s\", without \"%s\"", heard->last, words);
  }
}
