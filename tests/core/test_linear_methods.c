// What sets each linear method apart.
#include "linear_support.h"

// Two waves in noise. The long series is condensed before its SVD, and the short one is not.
static recording noisy_waves(size_t points, size_t steps) {
  uint64_t seed = 1;
  return with_noise(with_field(blank(points, steps), two_waves), 0.3, &seed);
}

static dmd_matrix snapshots(recording data, size_t first) {
  return dmd_matrix_view(data.values + first * data.points, data.points, data.steps - 1);
}

static void exact_against_formula(dmd_scope* scope, void* arguments) {
  enum { RANK = 7 };
  const recording data = *(recording*)arguments;
  const dmd_svd svd = dmd_singular_decomposition(scope, snapshots(data, 0));
  const dmd_matrix image = dmd_product(scope, snapshots(data, 1), 'N', dmd_rows(svd.vt, 0, RANK), 'T');
  for (size_t j = 0; j < RANK; j++) {
    dmd_scale(dmd_columns(image, j, 1), 1 / svd.values[j]);
  }
  const dmd_matrix u = dmd_columns(svd.u, 0, RANK);
  const dmd_eigen eigen = dmd_eigen_decomposition(scope, dmd_product(scope, u, 'T', image, 'N'));
  // A mode that vanishes in one step has the projected shape, and the others the exact one.
  const dmd_cmatrix shapes = dmd_cproduct(scope, dmd_complex(scope, image), 'N', eigen.vectors, 'N');
  for (size_t j = 0; j < RANK; j++) {
    if (cabs(eigen.values[j]) < 0.1) {
      dmd_cgemm(1, dmd_complex(scope, u), 'N', dmd_ccolumns(eigen.vectors, j, 1), 'N', 0,
                dmd_ccolumns(shapes, j, 1));
    }
  }
  const dmd_cmatrix coefficients = dmd_cleast_squares(
      scope, shapes, dmd_complex(scope, dmd_matrix_view(data.values, data.points, data.steps)), 1e-14);
  const outcome result = decompose(
      data, (dmd_linear_settings){.common = {.rank = RANK, .delays = 1}, .method = DMD_METHOD_EXACT});
  assert_int_equal(result.rank, RANK);
  for (size_t j = 0; j < RANK; j++) {
    const dmd_cmatrix before = dmd_cblock(coefficients, j, 1, 0, data.steps - 1);
    const dmd_cmatrix miss = dmd_ccopy(scope, dmd_cblock(coefficients, j, 1, 1, data.steps - 1));
    for (size_t k = 0; k < miss.columns; k++) {
      miss.data[k] -= eigen.values[j] * DMD_AT(before, 0, k);
    }
    double nearest = INFINITY;
    for (size_t i = 0; i < result.count && cimag(eigen.values[j]) >= 0; i++) {
      nearest = fmin(nearest, cabs(result.modes[i].eigenvalue - eigen.values[j]) +
                                  fabs(result.modes[i].residual - dmd_cnorm(miss) / dmd_cnorm(before)));
    }
    assert_true(cimag(eigen.values[j]) < 0 || nearest < 1e-9);
  }
}

static void exact_is_the_thin_svd_formula(void** state) {
  (void)state;
  recording wide = noisy_waves(500, 60);
  recording tall = noisy_waves(12, 2000);
  run_in_scope(exact_against_formula, &wide);
  run_in_scope(exact_against_formula, &tall);
}

static void total_least_squares_is_unbiased_and_finds_the_noise(void** state) {
  (void)state;
  dmd_linear_settings settings = {.common = {.rank = 4, .delays = 1}, .method = DMD_METHOD_EXACT};
  const outcome exact = decompose(noisy_waves(16, 3000), settings);
  settings.method = DMD_METHOD_TOTAL_LEAST_SQUARES;
  const outcome total = decompose(noisy_waves(16, 3000), settings);
  assert_true(distance(&exact, eigenvalue_of(2.1, 0)) > 0.05);
  assert_near(distance(&total, eigenvalue_of(2.1, 0)), 0, 0.01);
  assert_near(total.noise_variance, 0.3 * 0.3, 0.003);
}

static void optimal_against_formula(dmd_scope* scope, void* arguments) {
  (void)arguments;
  uint64_t seed = 1;
  const recording data = blank(6, 200);
  for (int i = 0; i < 3; i++) {
    with_mode(data, 0.9 * cexp(I * (0.5 + i)), 1, true, &seed);
  }
  // The best map of rank 2 is P P^T Y X^+, where P spans the leading directions of Y X^+ X.
  const dmd_matrix x = snapshots(data, 0);
  const dmd_matrix map_transposed =
      dmd_least_squares(scope, dmd_transpose(scope, x), dmd_transpose(scope, snapshots(data, 1)), 1e-12);
  const dmd_matrix p =
      dmd_columns(dmd_singular_decomposition(scope, dmd_product(scope, map_transposed, 'T', x, 'N')).u, 0, 2);
  const dmd_eigen eigen = dmd_eigen_decomposition(
      scope, dmd_product(scope, p, 'T', dmd_product(scope, map_transposed, 'T', p, 'N'), 'N'));
  const outcome result = decompose(
      data, (dmd_linear_settings){.common = {.rank = 2, .delays = 1}, .method = DMD_METHOD_OPTIMAL_LOW_RANK});
  assert_near(distance(&result, eigen.values[0]), 0, 1e-10);
}

static void optimal_low_rank_is_the_best_map_of_its_rank(void** state) {
  (void)state;
  run_in_scope(optimal_against_formula, NULL);
}

static void sparsity_is_a_share_of_the_fluctuation(void** state) {
  (void)state;
  // The weaker wave holds 0.16 of the RMS fluctuation.
  const double sparsities[] = {0.05, 0.14, 0.18, 5};
  const size_t counts[] = {2, 2, 1, 1};
  for (size_t k = 0; k < 8; k++) {
    const recording data = noisy_waves(400, 100);
    const double unit = k % 2 == 0 ? 1 : 1e-9;
    dmd_scale(dmd_matrix_view(data.values, data.points, data.steps), unit);
    const outcome result =
        decompose(data, (dmd_linear_settings){.common = {.rank = 12}, .sparsity = sparsities[k / 2]});
    assert_int_equal(result.count, counts[k / 2]);
    assert_near(result.modes[0].amplitude / unit, 3, 0.05);
    assert_int_equal(strstr(result.warning, "Sparsity") != NULL, sparsities[k / 2] > 1);
  }
}

static void bad_settings_are_refused(void** state) {
  (void)state;
  assert_fit_refused(noisy_waves(8, 20), (dmd_linear_settings){.sparsity = -1}, DMD_BAD_SETTING,
                     "Sparsity is -1");
  assert_fit_refused(noisy_waves(8, 20), (dmd_linear_settings){.common = {.delays = 20}}, DMD_TOO_FEW_STEPS,
                     "Delays = 20");
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(exact_is_the_thin_svd_formula),
                                     cmocka_unit_test(total_least_squares_is_unbiased_and_finds_the_noise),
                                     cmocka_unit_test(optimal_low_rank_is_the_best_map_of_its_rank),
                                     cmocka_unit_test(sparsity_is_a_share_of_the_fluctuation),
                                     cmocka_unit_test(bad_settings_are_refused)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
