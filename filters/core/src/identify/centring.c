#include "identify/centring.h"

#include "identify/exponentials.h"
#include "identify/significance.h"

#include <float.h>

static void add_to_rows(dmd_matrix values, double factor, dmd_matrix row) {
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 0; j < values.rows; j++) {
      DMD_AT(values, j, c) += factor * DMD_AT(row, 0, c);
    }
  }
}

// The surprise of the intercept in a group's regression on the step before. `tended` gets the point that it
// tends to, less its means.
static double surprise_of_mean(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, dmd_matrix means,
                               dmd_matrix tended) {
  const size_t size = values.columns;
  const bool* usable = dmd_unbroken_steps(scope, clock, 0, 1);
  const dmd_matrix before = dmd_usable_rows(scope, values, usable, 0);
  const dmd_matrix after = dmd_usable_rows(scope, values, usable, 1);
  const double count = (double)before.rows;
  const dmd_matrix mean_before = dmd_take_means(scope, before);
  const dmd_matrix intercept = dmd_take_means(scope, after);
  const dmd_matrix spread = dmd_gram(scope, before, 'T');
  const dmd_matrix map =
      dmd_solve_damped(scope, spread, DBL_EPSILON, dmd_product(scope, before, 'T', after, 'N'));
  dmd_gemm(-1, before, 'N', map, 'N', 1, after);
  dmd_gemm(-1, mean_before, 'N', map, 'N', 1, intercept);
  const dmd_matrix loss = dmd_identity(scope, size);
  dmd_add(loss, -1, map);
  const dmd_matrix noise = dmd_gram(scope, after, 'T');
  dmd_add(noise, DBL_EPSILON, spread);
  // The point x has x loss = intercept, and is expected within the components' own spread. Among many some
  // only drift, and holding those to it would bend the others' rates.
  const dmd_matrix weighted =
      dmd_transpose(scope, dmd_solve_damped(scope, noise, 0, dmd_transpose(scope, loss)));
  const dmd_matrix normal = dmd_solve_damped(scope, spread, DBL_EPSILON, dmd_identity(scope, size));
  dmd_gemm(count, weighted, 'N', loss, 'T', size > DMD_FEW_CAUSES ? 1e-4 : 1, normal);
  const dmd_matrix point =
      dmd_solve_damped(scope, normal, 0, dmd_product(scope, weighted, 'N', intercept, 'T'));

  dmd_gemm(1, means, 'N', loss, 'N', 1, intercept);
  dmd_add(mean_before, 1, means);
  const dmd_matrix leverage =
      dmd_product(scope, mean_before, 'N',
                  dmd_solve_damped(scope, spread, DBL_EPSILON, dmd_transpose(scope, mean_before)), 'N');
  const dmd_matrix size_of_intercept = dmd_product(
      scope, intercept, 'N', dmd_solve_damped(scope, noise, 0, dmd_transpose(scope, intercept)), 'N');
  // A mean that is far outside the spread needs no test, and would fail it by its leverage.
  const dmd_squares of_intercept = {size_of_intercept.data[0] / (1 / count + leverage.data[0]), (double)size};
  // A regression's map forgets too soon, by about 1 / count for each cause, which inflates the intercept.
  const double haste = 1 + (double)(size + 3) / count * sqrt((double)size) / fmax(dmd_norm(loss), 1 / count);
  dmd_add(tended, count, dmd_transpose(scope, point));
  return leverage.data[0] * count > (double)size
             ? INFINITY
             : dmd_surprise(of_intercept, (dmd_squares){haste * haste, count - 2 * (double)size});
}

bool dmd_centre_components(dmd_scope* scope, const dmd_record* record, const dmd_components* found) {
  const double steps = (double)record->clock.steps;
  dmd_squares means = {0};
  for (size_t c = found->moving; c < found->values.columns; c++) {
    const double norm = hypot(dmd_norm(dmd_columns(found->values, c, 1)), record->floor);
    means = (dmd_squares){means.sum + steps * pow(found->means.data[c] / norm, 2), means.freedom + 1};
  }
  bool has_mean = dmd_surprise(means, (dmd_squares){1, steps - 1}) > dmd_least_surprise(2);
  const dmd_matrix tended = dmd_zeros(scope, 1, found->moving);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t k = 0; k < found->groups.count; k++) {
    has_mean |= surprise_of_mean(scope, &record->clock, dmd_group_of(found->groups, found->values, k),
                                 dmd_group_of(found->groups, found->means, k),
                                 dmd_group_of(found->groups, tended, k)) >
                dmd_least_surprise(2 * (double)found->groups.count);
    dmd_scratch_rewind(scope, mark);
  }
  add_to_rows(dmd_columns(found->values, 0, found->moving), has_mean ? -1 : 1,
              has_mean ? tended : found->means);
  return has_mean;
}
