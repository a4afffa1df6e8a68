// Finds the frequency, growth rate and amplitude of two travelling waves, with libdmd alone.
#include <dmd.h>
#include <math.h>
#include <stdio.h>

enum { POINTS = 400, STEPS = 100 };

static dmd_status append_waves(dmd_context* context, dmd_basis* basis, double time) {
  const double turn = 2 * acos(-1);
  double height[POINTS];
  for (int i = 0; i < POINTS; i++) {
    const double x = (double)i / POINTS;
    height[i] = 3 * cos(turn * (x - 0.5 * time)) + exp(-0.2 * time) * cos(turn * (3 * x - 1.3 * time));
  }
  return dmd_basis_append(context, basis, &(dmd_values){.data = height, .type = DMD_FLOAT64}, time, 0);
}

static void print_modes(const dmd_table* table) {
  const double* frequency = dmd_table_column(table, "Frequency");
  const double* growth = dmd_table_column(table, "GrowthRate");
  const double* amplitude = dmd_table_column(table, "Amplitude");
  printf("Frequency GrowthRate Amplitude\n");
  for (size_t row = 0; row < table->row_count; row++)
    printf("%9.6f %10.6f %9.6f\n", frequency[row], growth[row], amplitude[row]);
}

int main(void) {
  const dmd_array array = {.name = "height", .components = 1, .type = DMD_FLOAT64};
  const dmd_piece piece = {.tuples = POINTS};
  const dmd_layout layout = {.arrays = &array, .array_count = 1, .pieces = &piece, .piece_count = 1};
  dmd_context context = {0};
  dmd_basis* basis = NULL;
  dmd_model* model = NULL;
  dmd_table* table = NULL;

  dmd_status status = dmd_basis_create(&context, &layout, &(dmd_basis_settings){0}, &basis);
  for (int step = 0; step < STEPS && !status; step++)
    status = append_waves(&context, basis, 0.1 * step);
  if (!status)
    status = dmd_fit_linear(&context, basis, &(dmd_linear_settings){0}, &model);
  if (!status)
    status = dmd_model_tabulate(&context, model, DMD_TABLE_EIGENVALUES, &(dmd_view){0}, &table);
  if (!status)
    print_modes(table);
  else
    fprintf(stderr, "%s\n", context.message);

  dmd_table_destroy(table);
  dmd_model_destroy(model);
  dmd_basis_destroy(basis);
  return status != DMD_OK;
}
