// Kernel DMD at fixed settings, against values that are known exactly or from a direct use of Gram matrices.
#include "kernel/map.h"
#include "kernel_support.h"
#include "model/expansion.h"

enum { SIZE = 6, RANK_COUNT = 6 };
static const int RANKS[RANK_COUNT] = {2, 4, 6, 12, 20, 80};
static const double CUT = 1e-10;

// The library offers all but the two variants of the optimal one: `truncated` and `stepped`.
typedef struct method {
  dmd_kernel kernel;
  dmd_kernel_algorithm algorithm;
  bool truncated; // keeps the leading directions of X, as Exact DMD does
  bool stepped;   // takes one fixed-point step from the Gaussian pre-image
} method;

static const method METHODS[] = {
    {.kernel = DMD_KERNEL_LINEAR, .truncated = true},
    {.kernel = DMD_KERNEL_LINEAR},
    {.kernel = DMD_KERNEL_POLYNOMIAL, .algorithm = DMD_ALGORITHM_WILLIAMS},
    {.kernel = DMD_KERNEL_GAUSSIAN, .algorithm = DMD_ALGORITHM_WILLIAMS},
    {.kernel = DMD_KERNEL_LOGARITHMIC, .algorithm = DMD_ALGORITHM_WILLIAMS},
    {.kernel = DMD_KERNEL_POLYNOMIAL},
    {.kernel = DMD_KERNEL_GAUSSIAN},
    {.kernel = DMD_KERNEL_GAUSSIAN, .stepped = true},
    {.kernel = DMD_KERNEL_LOGARITHMIC},
};
enum { METHOD_COUNT = sizeof METHODS / sizeof *METHODS };

// One-step errors for each method: on the training runs, then on the others, at each rank. 0 is below 1e-8.
typedef double error_table[METHOD_COUNT][2][RANK_COUNT];

static const error_table MIXTURE_ERRORS = {
    {{0.3863, 0.2742, 0.1835, 0.1835, 0.1835, 0.1835}, {0.3874, 0.3037, 0.1861, 0.1861, 0.1861, 0.1861}},
    {{0.3811, 0.2690, 0.1835, 0.1835, 0.1835, 0.1835}, {0.3940, 0.2985, 0.1861, 0.1861, 0.1861, 0.1861}},
    {{0.4069, 0.3406, 0.2392, 0.0814, 0.0590, 0.0550}, {0.4051, 0.3845, 0.2758, 0.1200, 0.0958, 0.1183}},
    {{0.4498, 0.3524, 0.2683, 0.1610, 0.0885, 0.0344}, {0.4558, 0.3939, 0.3116, 0.1836, 0.1067, 0.0939}},
    {{0.5606, 0.5141, 0.4904, 0.4904, 0.4904, 0.4904}, {0.4898, 0.4754, 0.4376, 0.4376, 0.4376, 0.4376}},
    {{0.4058, 0.3048, 0.2552, 0.0837, 0.0551, 0.0550}, {0.4051, 0.3465, 0.2967, 0.1437, 0.1174, 0.1183}},
    {{0.4076, 0.3140, 0.2269, 0.0665, 0.0260, 0}, {0.4316, 0.3770, 0.3061, 0.1912, 0.1140, 0.0910}},
    {{0.4308, 0.3309, 0.2378, 0.0813, 0.0259, 0}, {0.4375, 0.3700, 0.2824, 0.1335, 0.1012, 0.0759}},
    {{0.5460, 0.5056, 0.4904, 0.4904, 0.4904, 0.4904}, {0.4955, 0.4745, 0.4376, 0.4376, 0.4376, 0.4376}},
};

static const error_table SQUARE_ERRORS = {
    {{0.6390, 0.4365, 0.1886, 0.1886, 0.1886, 0.1886}, {0.6517, 0.4627, 0.2232, 0.2232, 0.2232, 0.2232}},
    {{0.6316, 0.4277, 0.1886, 0.1886, 0.1886, 0.1886}, {0.6631, 0.4561, 0.2232, 0.2232, 0.2232, 0.2232}},
    {{0.7194, 0.5114, 0.3281, 0.1517, 0.0816, 0}, {0.7579, 0.5825, 0.3846, 0.2143, 0.1992, 0}},
    {{0.7265, 0.5404, 0.3770, 0.2609, 0.2317, 0.0923}, {0.7605, 0.6010, 0.4061, 0.2811, 0.2691, 0.0993}},
    {{0.7775, 0.6043, 0, 0, 0, 0}, {0.7271, 0.5791, 0, 0, 0, 0}},
    {{0.7074, 0.5181, 0.3437, 0.0830, 0.0320, 0}, {0.7315, 0.6295, 0.4653, 0.1442, 0.0855, 0}},
    {{0.7023, 0.4963, 0.3005, 0.1547, 0.1137, 0}, {0.7333, 0.5797, 0.3317, 0.1869, 0.2136, 0.0659}},
    {{0.7035, 0.5066, 0.3590, 0.1680, 0.0767, 0}, {0.7282, 0.5863, 0.4026, 0.2850, 0.2206, 0.1374}},
    {{0.7775, 0.6043, 0, 0, 0, 0}, {0.7271, 0.5791, 0, 0, 0, 0}},
};

typedef struct variant {
  method method;
  runs data;
  size_t rank;
  double median;
  double errors[2];
} variant;

static double distance_between(dmd_matrix a, size_t i, dmd_matrix b, size_t j) {
  double distance = 0;
  for (size_t row = 0; row < SIZE; row++) {
    distance = hypot(distance, DMD_AT(a, row, i) - DMD_AT(b, row, j));
  }
  return distance;
}

static void step_toward_preimage(dmd_matrix estimate, dmd_matrix states, dmd_matrix weights, double length) {
  double sum = 0;
  for (size_t j = 0; j < weights.rows; j++) {
    sum += weights.data[j];
  }
  dmd_scale(estimate, 1 / fmax(sum, 0.5));
  sum = 0;
  for (size_t j = 0; j < weights.rows; j++) {
    weights.data[j] *= exp(-pow(distance_between(estimate, 0, states, j) / length, 2) / 2);
    sum += weights.data[j];
  }
  dmd_gemm(1 / sum, states, 'N', weights, 'N', 0, estimate);
}

// From the library's features and map, with the weight of each snapshot in a forecast as the output.
static void measure_variant(dmd_scope* scope, void* arguments) {
  variant* test = arguments;
  const size_t count = 3 * test->data.count;
  const dmd_matrix snapshots = dmd_matrix_view(test->data.values, SIZE, count);
  const dmd_matrix mean = test->method.stepped ? dmd_time_mean(scope, dmd_columns(snapshots, 0, count / 2))
                                               : dmd_zeros(scope, SIZE, 1);
  const dmd_matrix states = dmd_less_mean(scope, snapshots, mean);
  dmd_embedding embedding = {.deepest_cut = CUT};
  embedding.features = dmd_factor_kernel(scope, (dmd_kernel_function){test->method.kernel, 2, test->median},
                                         states, count, CUT);
  embedding.states.steps = DMD_NEW(scope, size_t, count);
  dmd_starts training = {DMD_NEW(scope, size_t, count), 0};
  for (size_t j = 0; j < count / 2; j++) {
    embedding.states.steps[j] = j;
    training.at[training.count] = j;
    training.count += j % 3 < 2;
  }
  const dmd_feature_map map =
      dmd_fit_feature_map(scope, DMD_ALGORITHM_OPTIMAL, &embedding, dmd_identity(scope, count), training);
  const dmd_matrix rotation = dmd_optimal_rotation(scope, &map.linear, map.linear.before.count, CUT);
  const size_t rank = dmd_min(test->rank, rotation.columns);
  const dmd_reduced_map reduced = test->method.truncated
                                      ? dmd_truncate_map(&map, rank)
                                      : dmd_rotate_map(scope, &map, dmd_columns(rotation, 0, rank));
  const dmd_matrix weights =
      dmd_product(scope, reduced.readout, 'N',
                  dmd_product(scope, reduced.encode, 'N', embedding.features.values, 'N'), 'N');
  const dmd_matrix forecasts = dmd_product(scope, states, 'N', weights, 'N');

  double truths[2] = {0};
  for (size_t j = 0; j < count; j += 1 + j % 3) {
    if (test->method.stepped) {
      step_toward_preimage(dmd_columns(forecasts, j, 1), states, dmd_columns(weights, j, 1), test->median);
    }
    const size_t half = j >= count / 2;
    test->errors[half] = hypot(test->errors[half], distance_between(forecasts, j, states, j + 1));
    truths[half] = hypot(truths[half], dmd_norm(dmd_columns(snapshots, j + 1, 1)));
  }
  test->errors[0] /= truths[0];
  test->errors[1] /= truths[1];
}

// `median` is that of the distances between training snapshots, as a plain norm.
static void check_table(runs data, double median, const error_table expected) {
  for (size_t m = 0; m < METHOD_COUNT; m++) {
    for (size_t k = 0; k < RANK_COUNT; k++) {
      const method* tried = &METHODS[m];
      variant test = {*tried, data, (size_t)RANKS[k], median, {0}};
      if (tried->truncated || tried->stepped) {
        run_in_scope(measure_variant, &test);
      } else {
        const double bandwidth = tried->kernel == DMD_KERNEL_GAUSSIAN ? median / sqrt(SIZE) : 0;
        const fitted model = fit_runs(
            half_of(data, 0),
            (dmd_kernel_settings){
                {.rank = RANKS[k], .delays = 1}, tried->kernel, tried->algorithm, 2, bandwidth, .cut = CUT});
        test.errors[0] = forecast_error(model, half_of(data, 0), 1);
        test.errors[1] = forecast_error(model, half_of(data, 1), 1);
        release(model);
      }
      for (size_t half = 0; half < 2; half++) {
        assert_near(test.errors[half], expected[m][half][k], expected[m][half][k] == 0 ? 1e-8 : 0.5e-4);
      }
    }
  }
  free(data.values);
}

static void mixture_map(const double* x, double* next) {
  for (size_t i = 0; i < SIZE; i++) {
    next[i] = x[i] < 0 ? x[i] * (x[i] + 2) : x[i];
  }
}

static void errors_on_a_mixture_of_linear_and_quadratic_runs(void** state) {
  (void)state;
  const runs data = random_starts(SIZE, 80, 3, 0, 0.5);
  for (size_t run = 1; run < data.count; run += 2) {
    dmd_scale(dmd_matrix_view(snapshot_of(data, run, 0), SIZE, 1), -1);
  }
  check_table(iterate(data, mixture_map), 1.195010, MIXTURE_ERRORS);
}

static void errors_on_a_quadratic_map(void** state) {
  (void)state;
  check_table(iterate(random_starts(SIZE, 80, 3, -0.75, 0.25), square_map), 1.511133, SQUARE_ERRORS);
}

static void the_logarithm_makes_squaring_linear(void** state) {
  (void)state;
  const runs data = iterate(random_starts(SIZE, 40, 3, -0.75, 0.25), square_map);
  const fitted model = fit_runs(data, (dmd_kernel_settings){.kernel = DMD_KERNEL_LOGARITHMIC});
  assert_near(summary_of(model, "Rank"), SIZE, 0);
  for (size_t row = 0; row < dmd_model_mode_count(model.model); row++) {
    assert_near(cabs(eigenvalue_in(model, row) - 2), 0, 1e-10);
  }
  release(model);
  free(data.values);
}

typedef struct koopman_eigenvalue {
  double complex value;
  double residual; // of its eigenfunction: 0 unless it is spurious
} koopman_eigenvalue;

static void check_koopman(map_function* map, size_t points, int rank, const koopman_eigenvalue* expected,
                          size_t count) {
  const runs data = iterate(random_starts(points, 20, 3, -1, 1), map);
  const fitted model = fit_runs(data, (dmd_kernel_settings){.kernel = DMD_KERNEL_POLYNOMIAL});
  assert_near(summary_of(model, "Rank"), rank, 0);
  assert_int_equal(dmd_model_mode_count(model.model), count);
  for (size_t i = 0; i < count; i++) {
    const bool exact = expected[i].residual == 0;
    const size_t row = row_of(model, expected[i].value, exact ? 1e-12 : 1e-6);
    assert_near(table_entry(model.model, DMD_TABLE_EIGENVALUES, "FunctionResidual", row),
                expected[i].residual, exact ? 1e-12 : 0.004 * expected[i].residual);
  }
  const runs long_runs = iterate(random_starts(points, 40, 20, -1, 1), map);
  assert_near(forecast_error(model, half_of(long_runs, 1), 19), 0, 1e-12);
  release(model);
  free(data.values);
  free(long_runs.values);
}

static void spiral_map(const double* x, double* next) {
  next[0] = 0.8 * x[0] - 0.4 * x[1];
  next[1] = 0.4 * x[0] + 0.8 * x[1];
  next[2] = 0.5 * x[2] + 0.4 * (x[0] * x[0] + x[1] * x[1]);
}

static void known_koopman_eigenvalues_stand_out_by_their_residuals(void** state) {
  (void)state;
  const koopman_eigenvalue parabola[] = {{1, 0},   {0.9, 0},           {0.81, 0},
                                         {0.5, 0}, {0.457110, 0.0214}, {0.278529, 0.0505}};
  check_koopman(parabola_map, 2, 6, parabola, 6);
  const koopman_eigenvalue spiral[] = {{1, 0},
                                       {0.8 + 0.4 * I, 0},
                                       {0.48 + 0.64 * I, 0},
                                       {0.8, 0},
                                       {0.5, 0},
                                       {0.303838 + 0.190326 * I, 0.159},
                                       {0.213370, 0.0999}};
  check_koopman(spiral_map, 3, 10, spiral, 7);
}

static void a_low_rank_moves_the_eigenvalues(void** state) {
  (void)state;
  const runs data = iterate(random_starts(2, 20, 3, -1, 1), parabola_map);
  const fitted model =
      fit_runs(data, (dmd_kernel_settings){{.rank = 4, .delays = 1}, DMD_KERNEL_POLYNOMIAL, .cut = CUT});
  const double expected[] = {0.9472, 0.9002, 0.6685, 0.5209};
  for (size_t i = 0; i < 4; i++) {
    row_of(model, expected[i], 0.5e-4);
  }
  release(model);
  free(data.values);
}

// At the median bandwidth it misses the eigenvalue by 3e-5 at full rank, and by 1e-2 at rank 10.
static void a_gaussian_approximates_a_wave_and_its_residuals_tell_how_well(void** state) {
  (void)state;
  const struct {
    int rank;
    double complex eigenvalue;
    double residual, function_residual;
  } cases[] = {{99, 0.6709795071 + 0.7145059822 * I, 2.80860e-5, 3.71244e-6},
               {10, 0.6772796183 + 0.7045763319 * I, 0.0409142616, 0.0166407102}};
  for (size_t c = 0; c < 2; c++) {
    const dmd_kernel_settings settings = {
        {.rank = cases[c].rank, .delays = 1}, .bandwidth = 0.4127071664251, .cut = CUT};
    const fitted model = fit_kernel(basis_of_field(damped_wave, 100), settings);
    const size_t row = row_of(model, cases[c].eigenvalue, 1e-9);
    assert_near(table_entry(model.model, DMD_TABLE_EIGENVALUES, "FeatureResidual", row), cases[c].residual,
                1e-9);
    assert_near(table_entry(model.model, DMD_TABLE_EIGENVALUES, "FunctionResidual", row),
                cases[c].function_residual, 1e-9);
    assert_near(summary_of(model, "Bandwidth"), settings.bandwidth, 1e-15);
    assert_near(summary_of(model, "Cut"), CUT, 0);
    release(model);
  }
}

// 1, root 2 u_i and u_i u_j, whose inner products are (1 + u.v)^2, of u = (x - mean) / RMS fluctuation.
static void expand_quadratics(dmd_scope* scope, void* arguments) {
  const runs* both = arguments;
  const dmd_matrix x = dmd_matrix_view(both[0].values, SIZE, both[0].count * both[0].length);
  const dmd_matrix u = dmd_less_mean(scope, x, dmd_time_mean(scope, x));
  dmd_scale(u, sqrt((double)u.columns) / dmd_norm(u));
  double* feature = both[1].values;
  for (size_t j = 0; j < u.columns; j++) {
    *feature++ = 1;
    for (size_t a = 0; a < SIZE; a++) {
      *feature++ = sqrt(2) * DMD_AT(u, a, j);
      for (size_t b = 0; b < SIZE; b++) {
        *feature++ = DMD_AT(u, a, j) * DMD_AT(u, b, j);
      }
    }
  }
}

static void the_kernel_trick_equals_explicit_features(void** state) {
  (void)state;
  runs both[] = {iterate(random_starts(SIZE, 40, 3, -0.75, 0.25), square_map),
                 random_starts(1 + SIZE + SIZE * SIZE, 40, 3, 0, 0)};
  run_in_scope(expand_quadratics, both);
  for (size_t k = 0; k < 2 * RANK_COUNT; k++) {
    dmd_kernel_settings settings = {{.rank = RANKS[k / 2], .delays = 1},
                                    DMD_KERNEL_POLYNOMIAL,
                                    (dmd_kernel_algorithm)(k % 2),
                                    .cut = CUT};
    const fitted implicit = fit_runs(both[0], settings);
    settings.kernel = DMD_KERNEL_LINEAR;
    const fitted explicit = fit_runs(both[1], settings);
    assert_int_equal(dmd_model_mode_count(implicit.model), dmd_model_mode_count(explicit.model));
    for (size_t row = 0; row < dmd_model_mode_count(explicit.model); row++) {
      const size_t match = row_of(implicit, eigenvalue_in(explicit, row), 1e-10);
      for (size_t kind = 0; kind < 2; kind++) {
        const char* name = kind == 0 ? "FeatureResidual" : "FunctionResidual";
        assert_near(table_entry(implicit.model, DMD_TABLE_EIGENVALUES, name, match),
                    table_entry(explicit.model, DMD_TABLE_EIGENVALUES, name, row), 1e-10);
      }
    }
    release(implicit);
    release(explicit);
  }
  free(both[0].values);
  free(both[1].values);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(errors_on_a_mixture_of_linear_and_quadratic_runs),
      cmocka_unit_test(errors_on_a_quadratic_map),
      cmocka_unit_test(the_logarithm_makes_squaring_linear),
      cmocka_unit_test(known_koopman_eigenvalues_stand_out_by_their_residuals),
      cmocka_unit_test(a_low_rank_moves_the_eigenvalues),
      cmocka_unit_test(a_gaussian_approximates_a_wave_and_its_residuals_tell_how_well),
      cmocka_unit_test(the_kernel_trick_equals_explicit_features),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
