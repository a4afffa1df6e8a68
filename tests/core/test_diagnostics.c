#include "bayes/diagnostics.h"
#include "bayes/labels.h"
#include "support.h"

// Four stationary AR(1) chains of unit variance.
static dmd_matrix chains(dmd_scope* scope, size_t length, double correlation) {
  const dmd_matrix draws = dmd_zeros(scope, length, 4);
  uint64_t noise = 0;
  for (size_t c = 0; c < 4; c++) {
    double value = noise_normal(&noise);
    for (size_t i = 0; i < length; i++) {
      value = correlation * value + sqrt(1 - correlation * correlation) * noise_normal(&noise);
      DMD_AT(draws, i, c) = value;
    }
  }
  return draws;
}

static void ess_follows_the_autocorrelation(dmd_scope* scope, void* unused) {
  (void)unused;
  const double correlations[] = {-0.3, 0, 0.5, 0.9};
  for (size_t i = 0; i < 4; i++) {
    const dmd_diagnosis diagnosis = dmd_diagnose(scope, chains(scope, 20001, correlations[i]));
    assert_near(diagnosis.ess / 80000 * (1 + correlations[i]) / (1 - correlations[i]), 1, 0.15);
    assert_near(diagnosis.r_hat, 1, 0.005);
  }
}

static void only_ranks_matter(dmd_scope* scope, void* unused) {
  (void)unused;
  const dmd_matrix draws = chains(scope, 1000, 0.5);
  const double ess = dmd_diagnose(scope, draws).ess;
  for (size_t i = 0; i < 4000; i++) {
    draws.data[i] = exp(20 * draws.data[i]);
  }
  assert_near(dmd_diagnose(scope, draws).ess, ess, 1e-9);
}

static void bad_chains_fail(dmd_scope* scope, void* unused) {
  (void)unused;
  const dmd_matrix shifted = chains(scope, 1000, 0);
  const dmd_matrix wider = chains(scope, 1000, 0);
  const dmd_matrix drifting = chains(scope, 1000, 0);
  const dmd_matrix stuck = chains(scope, 1000, 0);
  for (size_t i = 0; i < 1000; i++) {
    DMD_AT(shifted, i, 0) += 1;
    DMD_AT(wider, i, 0) *= 3;
    for (size_t c = 0; c < 4; c++) {
      DMD_AT(drifting, i, c) += 0.002 * (double)i;
      DMD_AT(stuck, i, c) = (double)c;
    }
  }
  assert_true(dmd_diagnose(scope, shifted).r_hat > 1.05);
  assert_true(dmd_diagnose(scope, shifted).ess < 100);
  assert_true(dmd_diagnose(scope, wider).r_hat > 1.05);
  assert_true(dmd_diagnose(scope, drifting).r_hat > 1.05);
  assert_true(dmd_diagnose(scope, stuck).r_hat > 10 && isfinite(dmd_diagnose(scope, stuck).r_hat));
}

static void the_worse_part_counts(dmd_scope* scope, void* unused) {
  (void)unused;
  const dmd_matrix slow = chains(scope, 500, 0.9);
  double complex* draws = DMD_NEW(scope, double complex, 2000);
  for (size_t i = 0; i < 2000; i++) {
    draws[i] = 1 + I * slow.data[i];
  }
  assert_near(dmd_diagnose_complex(scope, draws, 2000, 4).ess, dmd_diagnose(scope, slow).ess, 0);
}

static double least_cost_by_search(dmd_matrix cost, size_t row, unsigned taken) {
  double least = row == cost.rows ? 0 : INFINITY;
  for (size_t j = 0; j < cost.columns && row < cost.rows; j++) {
    if ((taken >> j & 1) == 0) {
      least = fmin(least, DMD_AT(cost, row, j) + least_cost_by_search(cost, row + 1, taken | 1U << j));
    }
  }
  return least;
}

static void matching_finds_the_least_cost(dmd_scope* scope, void* unused) {
  (void)unused;
  uint64_t noise = 0;
  for (size_t trial = 0; trial < 300; trial++) {
    const dmd_matrix cost = dmd_zeros(scope, 1 + trial % 6, 1 + trial % 6 + trial / 6 % 2);
    for (size_t i = 0; i < cost.rows * cost.columns; i++) {
      cost.data[i] = round(5 * noise_normal(&noise));
    }
    size_t order[6];
    dmd_match_labels(scope, cost, order);
    double total = 0;
    unsigned taken = 0;
    for (size_t i = 0; i < cost.rows; i++) {
      assert_false(taken >> order[i] & 1);
      taken |= 1U << order[i];
      total += DMD_AT(cost, i, order[i]);
    }
    assert_near(total, least_cost_by_search(cost, 0, 0), 0);
  }
}

static void eigenvalues_are_not_matched_greedily(dmd_scope* scope, void* unused) {
  (void)unused;
  size_t order[2];
  dmd_match_eigenvalues(scope, (double complex[]){0, I}, 2, (double complex[]){0.4 * I, 5, -0.5 * I}, 3,
                        order);
  assert_int_equal(order[0], 2);
  assert_int_equal(order[1], 0);
}

static void run(void** body) {
  run_in_scope((dmd_body*)*body, NULL);
}

#define SCOPED_TEST(body)                                                                                    \
  { #body, run, NULL, NULL, (void*)(body) }

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED_TEST(ess_follows_the_autocorrelation),
      SCOPED_TEST(only_ranks_matter),
      SCOPED_TEST(bad_chains_fail),
      SCOPED_TEST(the_worse_part_counts),
      SCOPED_TEST(matching_finds_the_least_cost),
      SCOPED_TEST(eigenvalues_are_not_matched_greedily),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
