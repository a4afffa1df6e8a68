#include "identify/components.h"

#include "identify/exponentials.h"
#include "identify/significance.h"
#include "support/decompose.h"
#include "support/sorting.h"
#include "support/triangular.h"

#include <float.h>

enum { BRIEF_RUN = 32, STEPS_PER_CHANNEL = 3, STEPS_PER_CHANNEL_OF_A_CONTINUUM = 8 };

static dmd_matrix take_means(dmd_scope* scope, dmd_matrix values) {
  const dmd_matrix means = dmd_zeros(scope, 1, values.columns);
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 0; j < values.rows; j++) {
      means.data[c] += DMD_AT(values, j, c) / (double)values.rows;
    }
    for (size_t j = 0; j < values.rows; j++) {
      DMD_AT(values, j, c) -= means.data[c];
    }
  }
  return means;
}

static void add_to_rows(dmd_matrix values, double factor, dmd_matrix row) {
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 0; j < values.rows; j++) {
      DMD_AT(values, j, c) += factor * DMD_AT(row, 0, c);
    }
  }
}

// Benjamini and Hochberg's (1995) rule: as strict as Bonferroni's on noise, and more lenient once many pass.
static double least_passing(dmd_scope* scope, const double* surprises, size_t count) {
  double* sorted = dmd_arena_copy(scope, &scope->scratch, surprises, count, sizeof(double));
  dmd_sort(sorted, count);
  for (size_t k = 0; k < count; k++) {
    if (sorted[k] > dmd_least_surprise((double)count / (double)(count - k))) {
      return sorted[k];
    }
  }
  return INFINITY;
}

dmd_components dmd_components_of(dmd_scope* scope, const dmd_record* record, const dmd_scanner* scanner,
                                 dmd_driven_search search) {
  const size_t channels = record->values.columns;
  const dmd_matrix centred = dmd_copy(scope, record->values);
  const dmd_matrix means = search.about_mean ? take_means(scope, centred) : dmd_zeros(scope, 1, channels);
  // The channels are graded, so the Cholesky factor keeps the digits of the weak ones.
  const dmd_matrix root = dmd_zeros(scope, channels, channels);
  dmd_absorb_rows(scope, root, dmd_copy(scope, centred));
  const dmd_svd svd = dmd_singular_decomposition(scope, root);
  const dmd_matrix principal = dmd_product(scope, centred, 'N', svd.vt, 'T');
  dmd_components found = {.live = dmd_count_above(svd.values, channels, search.negligible)};
  double* surprises = DMD_NEW(scope, double, channels);
  for (size_t c = 0; c < found.live; c++) {
    surprises[c] = dmd_strongest_bump(scope, scanner, dmd_columns(principal, c, 1), M_PI).surprise;
  }
  const double least = least_passing(scope, surprises, found.live);
  // A few steps cannot show a spectrum, but may still predict each other.
  const bool is_brief = isinf(least) || record->clock.usual_length < BRIEF_RUN;
  size_t taken = is_brief ? dmd_min(record->standing, record->clock.steps / 4) : 0;
  // Stronger components come along, unless they would outnumber those that move.
  for (size_t c = 0, passed = 0; c < found.live; c++) {
    passed += surprises[c] >= least;
    taken = surprises[c] >= least && c <= 2 * passed + 1 ? dmd_max(c + 1, taken) : taken;
  }
  taken = dmd_max(taken, search.order);
  // Where the channels fall off with no floor, ever more of them move, and the map of all is too noisy for
  // the first.
  const bool has_floor = record->standing + 1 < channels || record->unseen > 0 || channels <= DMD_FEW_CAUSES;
  const size_t steps_per_channel = has_floor ? STEPS_PER_CHANNEL : STEPS_PER_CHANNEL_OF_A_CONTINUUM;
  const size_t most = dmd_max(search.order, dmd_max(record->clock.steps / steps_per_channel, 1));
  const dmd_matrix rotation = dmd_zeros(scope, channels, channels);
  bool* moves = DMD_NEW(scope, bool, channels);
  for (size_t c = 0; c < found.live && found.moving < most; c++) {
    moves[c] = c < taken || surprises[c] >= least;
    found.moving += moves[c];
  }
  for (size_t c = 0, first = 0, other = found.moving; c < channels; c++) {
    dmd_assign(dmd_rows(rotation, moves[c] ? first++ : other++, 1), dmd_rows(svd.vt, c, 1));
  }
  found.values = dmd_product(scope, centred, 'N', rotation, 'T');
  found.means = dmd_product(scope, means, 'N', rotation, 'T');
  return found;
}

// Whether the point that the moving components tend to differs from 0, by the intercept of their regression
// on the step before. They are moved to lie about that point, or about 0.
static bool centre_moving(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, dmd_matrix means) {
  const size_t size = values.columns;
  const bool* usable = dmd_unbroken_steps(scope, clock, 0, 1);
  const dmd_matrix before = dmd_usable_rows(scope, values, usable, 0);
  const dmd_matrix after = dmd_usable_rows(scope, values, usable, 1);
  const double count = (double)before.rows;
  const dmd_matrix mean_before = take_means(scope, before);
  const dmd_matrix intercept = take_means(scope, after);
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
  const bool has_mean = leverage.data[0] * count > (double)size ||
                        dmd_surprise(of_intercept, (dmd_squares){haste * haste, count - 2 * (double)size}) >
                            dmd_least_surprise(2);
  add_to_rows(values, has_mean ? -count : 1, has_mean ? dmd_transpose(scope, point) : means);
  return has_mean;
}

bool dmd_centre_components(dmd_scope* scope, const dmd_record* record, const dmd_components* found) {
  const double steps = (double)record->clock.steps;
  dmd_squares means = {0};
  for (size_t c = found->moving; c < found->values.columns; c++) {
    const double norm = hypot(dmd_norm(dmd_columns(found->values, c, 1)), record->floor);
    means = (dmd_squares){means.sum + steps * pow(found->means.data[c] / norm, 2), means.freedom + 1};
  }
  const bool in_moving =
      found->moving > 0 && centre_moving(scope, &record->clock, dmd_columns(found->values, 0, found->moving),
                                         dmd_columns(found->means, 0, found->moving));
  return in_moving || dmd_surprise(means, (dmd_squares){1, steps - 1}) > dmd_least_surprise(2);
}
