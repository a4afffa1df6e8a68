#include "support.h"
#include "support/random.h"

#include <stdlib.h>

enum { DRAWS = 100000, CELLS = 200000 };

static int by_value(const void* first, const void* second) {
  const double a = *(const double*)first;
  const double b = *(const double*)second;
  return (a > b) - (a < b);
}

typedef double log_density(double x, double parameter);

// Kolmogorov and Smirnov's distance, times sqrt(DRAWS), from a density that is integrated over [low, high].
// A right sampler passes 2.3 once in 20,000 tries.
static double scaled_distance(double* draws, log_density* density, double parameter, double low,
                              double high) {
  qsort(draws, DRAWS, sizeof *draws, by_value);
  const double width = (high - low) / CELLS;
  double total = 0;
  for (size_t cell = 0; cell < CELLS; cell++) {
    total += exp(density(low + ((double)cell + 0.5) * width, parameter));
  }
  double distance = 0;
  double mass = 0;
  for (size_t cell = 0, below = 0; cell < CELLS; cell++) {
    mass += exp(density(low + ((double)cell + 0.5) * width, parameter)) / total;
    while (below < DRAWS && draws[below] <= low + (double)(cell + 1) * width) {
      below++;
    }
    distance = fmax(distance, fabs(mass - (double)below / DRAWS));
  }
  return distance * sqrt(DRAWS);
}

static double draws[DRAWS];

static double normal_density(double x, double variance) {
  return -x * x / (2 * variance);
}

static double log_gamma_density(double t, double shape) {
  return shape * (t - log(shape)) - exp(t) + shape;
}

static double gig_order;

static double log_gig_density(double t, double w) {
  const double mode = asinh(gig_order / w);
  return gig_order * (t - mode) - w * (cosh(t) - cosh(mode));
}

static void streams_depend_on_seed_and_labels_alone(void** state) {
  (void)state;
  dmd_random streams[] = {dmd_random_stream(1, 2, 3), dmd_random_stream(1, 2, 3), dmd_random_stream(0, 2, 3),
                          dmd_random_stream(1, 3, 3), dmd_random_stream(1, 2, 4)};
  double products[5] = {0};
  for (size_t i = 0; i < DRAWS; i++) {
    const double first = dmd_random_normal(&streams[0]);
    assert_true(first == dmd_random_normal(&streams[1]));
    for (size_t other = 2; other < 5; other++) {
      products[other] += first * dmd_random_normal(&streams[other]) / sqrt(DRAWS);
    }
  }
  for (size_t other = 2; other < 5; other++) {
    assert_near(products[other], 0, 4);
  }
}

static void uniform_is_flat(void** state) {
  (void)state;
  dmd_random random = dmd_random_stream(0, 0, 0);
  for (size_t i = 0; i < DRAWS; i++) {
    draws[i] = dmd_random_uniform(&random);
  }
  assert_near(scaled_distance(draws, normal_density, INFINITY, 0, 1), 0, 2.3);
}

static void normal_has_its_density(void** state) {
  (void)state;
  dmd_random random = dmd_random_stream(0, 0, 0);
  dmd_random_normals(&random, 3, draws, DRAWS);
  assert_near(scaled_distance(draws, normal_density, 9, -30, 30), 0, 2.3);
  assert_true(scaled_distance(draws, normal_density, 10, -30, 30) > 2.3);
}

static void normal_has_its_tails(void** state) {
  (void)state;
  dmd_random random = dmd_random_stream(0, 0, 0);
  const double bounds[] = {0.1, 1, 2, 3, 3.5, 3.8, 4.3};
  const double count = 1e7;
  double beyond[7] = {0};
  for (size_t i = 0; i < (size_t)count; i++) {
    const double size = fabs(dmd_random_normal(&random));
    for (size_t b = 0; b < 7; b++) {
      beyond[b] += size > bounds[b];
    }
  }
  for (size_t b = 0; b < 7; b++) {
    const double share = erfc(bounds[b] * M_SQRT1_2);
    assert_near(beyond[b], count * share, 4 * sqrt(count * share * (1 - share)));
  }
}

static void gamma_has_its_density(void** state) {
  (void)state;
  dmd_random random = dmd_random_stream(0, 0, 0);
  const double shapes[] = {0.2, 1, 1.001, 4.5, 300, 2e10};
  for (size_t s = 0; s < 6; s++) {
    for (size_t i = 0; i < DRAWS; i++) {
      draws[i] = log(dmd_random_gamma(&random, shapes[s]));
    }
    const double centre = log(shapes[s]);
    const double reach = 8 / sqrt(shapes[s]) + 16 / shapes[s];
    assert_near(scaled_distance(draws, log_gamma_density, shapes[s], centre - reach, centre + reach), 0, 2.3);
  }
}

static void generalised_inverse_gaussian_has_its_density(void** state) {
  (void)state;
  dmd_random random = dmd_random_stream(0, 0, 0);
  const double cases[][3] = {{1, 1, 0},     {1e-9, 1e-7, 0}, {50, 1e-3, 0}, {0.3, 40, 0},
                             {1e8, 1e4, 0}, {2, 3, 1},       {1e-3, 5, -7}, {1e6, 400, 5e5}};
  for (size_t c = 0; c < 8; c++) {
    gig_order = cases[c][2];
    const double a = cases[c][0];
    const double b = cases[c][1];
    for (size_t i = 0; i < DRAWS; i++) {
      draws[i] = log(dmd_random_gig(&random, a, b, gig_order) * sqrt(a / b));
    }
    const double centre = asinh(gig_order / sqrt(a * b));
    const double reach = 2 * acosh(1 + 30 / hypot(gig_order, sqrt(a * b)));
    assert_near(scaled_distance(draws, log_gig_density, sqrt(a * b), centre - reach, centre + reach), 0, 2.3);
  }
}

// The first word that Philox 4x64-10 gives for a key and a counter of zeros, as its authors publish it.
static void the_generator_is_philox(void** state) {
  (void)state;
  dmd_random random = dmd_random_stream(0, 0, 0);
  (void)dmd_random_uniform(&random);
  assert_int_equal(random.ready[1], 0x16554d9e);
  assert_int_equal(random.ready[0], 0xca36314c);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(streams_depend_on_seed_and_labels_alone),
      cmocka_unit_test(the_generator_is_philox),
      cmocka_unit_test(uniform_is_flat),
      cmocka_unit_test(normal_has_its_density),
      cmocka_unit_test(normal_has_its_tails),
      cmocka_unit_test(gamma_has_its_density),
      cmocka_unit_test(generalised_inverse_gaussian_has_its_density),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
