#include "basis/basis.h"
#include "dirty.h"

#include <stdlib.h>

enum { POINTS = 33000, STEPS = 340, RANK = 4 };
static const double NOISE = 0.01;

static int make_waves(void** state) {
  static record waves;
  waves = new_record(two_travelling_waves, POINTS, STEPS, NOISE, 1);
  *state = &waves;
  return 0;
}

static int free_waves(void** state) {
  free(((record*)*state)->values);
  return 0;
}

static dmd_basis* basis_for_rank(const record* data, size_t rank) {
  return basis_of_record(data, (dmd_basis_settings){.expected_steps = STEPS, .expected_rank = rank});
}

static bool lacks_noise(const dmd_basis* basis) {
  return dmd_solve_is_low_rank(&basis->sketches[0].solve);
}

static void test_a_set_rank_gets_the_directions_of_the_gram_matrix(void** state) {
  dmd_basis* basis = basis_for_rank(*state, RANK);
  const dmd_series* few = dmd_series_retain(series_of(basis, (dmd_settings){.rank = RANK}));
  assert_true(lacks_noise(basis));
  const dmd_series* all = series_of(basis, (dmd_settings){0});
  assert_false(lacks_noise(basis));
  const double statistical_error = NOISE / sqrt(POINTS);
  for (size_t i = 0; i < RANK; i++) {
    for (size_t j = 0; j < STEPS; j++) {
      assert_near(DMD_AT(few->coordinates, i, j), DMD_AT(all->coordinates, i, j), 0.05 * statistical_error);
    }
  }
  assert_near(pow(dmd_norm(few->coordinates), 2) + few->dropped_energy,
              pow(dmd_norm(all->coordinates), 2) + all->dropped_energy, 1e-9);
  dmd_series_release(few);
  dmd_basis_destroy(basis);
}

static void test_white_noise_is_dropped_with_or_without_the_mean(void** state) {
  dmd_basis* basis = basis_for_rank(*state, 0);
  assert_true(series_of(basis, (dmd_settings){0})->dropped_count > 1);
  assert_true(series_of(basis, (dmd_settings){.subtract_mean = true})->dropped_count > 1);
  dmd_basis_destroy(basis);
}

static void test_the_order_of_ranks_changes_no_bit(void** state) {
  dmd_basis* bases[] = {basis_for_rank(*state, RANK), basis_for_rank(*state, 0)};
  const int ranks[][3] = {{RANK, RANK + 2, RANK}, {RANK + 2, RANK, RANK + 2}};
  dmd_table* tables[2][3];
  for (size_t k = 0; k < 6; k++) {
    tables[k / 3][k % 3] = eigenvalues_of(bases[k / 3], ranks[k / 3][k % 3]);
    assert_int_equal(lacks_noise(bases[k / 3]), ranks[k / 3][k % 3] == RANK);
  }
  assert_near(table_distance(tables[0][0], tables[0][2]), 0, 0);
  assert_near(table_distance(tables[0][0], tables[1][1]), 0, 0);
  for (size_t k = 0; k < 6; k++) {
    dmd_table_destroy(tables[k / 3][k % 3]);
  }
  dmd_basis_destroy(bases[0]);
  dmd_basis_destroy(bases[1]);
}

// In units of the noise. None shows in a sample of the points.
static double hidden_structure(size_t kind, size_t point, double j) {
  switch (kind) {
  case 0: // a tone that is faint in every step
    return 0.03 * cos(1.3 * j + 0.001 * (double)point);
  case 1: // a tone in two points
    return point == 777 || point == 778 ? 3 * cos(1.9 * j) : 0;
  case 2: // a burst
    return 0.5 * exp(-pow((j - 100) / 3, 2)) * cos(0.002 * (double)point);
  default: // a chirp, which has no place in time or frequency
    return 0.17 * cos(0.5 * M_PI * j * j / STEPS) * cos(0.002 * (double)point);
  }
}

static void test_structure_under_the_noise_is_never_dropped(void** state) {
  for (size_t kind = 0; kind < 4; kind++) {
    const record data = copy_record(*state);
    for (size_t k = 0; k < (size_t)POINTS * STEPS; k++) {
      const size_t step = k / POINTS;
      data.values[k] += NOISE * hidden_structure(kind, k % POINTS, (double)step);
    }
    dmd_basis* basis = basis_for_rank(&data, RANK);
    series_of(basis, (dmd_settings){.rank = RANK});
    assert_false(lacks_noise(basis));
    dmd_basis_destroy(basis);
    free(data.values);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_a_set_rank_gets_the_directions_of_the_gram_matrix),
      cmocka_unit_test(test_white_noise_is_dropped_with_or_without_the_mean),
      cmocka_unit_test(test_the_order_of_ranks_changes_no_bit),
      cmocka_unit_test(test_structure_under_the_noise_is_never_dropped),
  };
  return cmocka_run_group_tests(tests, make_waves, free_waves);
}
