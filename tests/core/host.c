// A host with a BLAS of its own, linked to the libraries as we ship them.
#include <dmd.h>

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

int openblas_get_num_threads(void);
void openblas_set_num_threads(int threads);

// These come first in the search for a name, as a BLAS that the host has loaded does.
static int calls_taken;
#define DECOY(name)                                                                                          \
  int name(void) {                                                                                           \
    return ++calls_taken;                                                                                    \
  }
DECOY(cblas_dgemm)
DECOY(cblas_dsyrk)
DECOY(dgemm_)
DECOY(dgeev_)
DECOY(LAPACKE_dgeev)
DECOY(LAPACKE_dsyevd)

enum { POINTS = 20000, STEPS = 100, HOST_THREADS = 3 };

static bool check_threads(void* checks, double fraction) {
  (void)fraction;
  ++*(int*)checks;
  return openblas_get_num_threads() == HOST_THREADS;
}

static void the_hosts_blas_is_left_alone(void** state) {
  (void)state;
  openblas_set_num_threads(HOST_THREADS);
  int checks = 0;
  dmd_context context = {.threads = 2, .user = &checks, .progress = check_threads};
  const dmd_layout layout = {.arrays = &(dmd_array){.name = "u", .components = 1, .type = DMD_FLOAT64},
                             .array_count = 1,
                             .pieces = &(dmd_piece){.tuples = POINTS},
                             .piece_count = 1};
  dmd_basis* basis = NULL;
  assert_int_equal(dmd_basis_create(&context, &layout, &(dmd_basis_settings){0}, &basis), DMD_OK);
  static double values[POINTS];
  const dmd_values snapshot = {.data = values, .type = DMD_FLOAT64};
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < POINTS; i++) {
      values[i] = cos(2 * M_PI * ((double)i / POINTS - 0.05 * step));
    }
    assert_int_equal(dmd_basis_append(&context, basis, &snapshot, step, 0), DMD_OK);
    assert_int_equal(openblas_get_num_threads(), HOST_THREADS);
  }
  assert_int_equal(dmd_basis_append(&context, basis, &snapshot, NAN, 0), DMD_BAD_INPUT);
  assert_int_equal(openblas_get_num_threads(), HOST_THREADS);

  dmd_model* model = NULL;
  dmd_table* table = NULL;
  assert_int_equal(dmd_fit_linear(&context, basis, &(dmd_linear_settings){0}, &model), DMD_OK);
  assert_int_equal(dmd_model_tabulate(&context, model, DMD_TABLE_EIGENVALUES, &(dmd_view){0}, &table),
                   DMD_OK);
  assert_true(fabs(dmd_table_column(table, "Frequency")[0] - 0.05) < 1e-9);
  assert_true(checks > 0);
  assert_int_equal(calls_taken, 0);
  dmd_table_destroy(table);
  dmd_model_destroy(model);
  dmd_basis_destroy(basis);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_hosts_blas_is_left_alone)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
