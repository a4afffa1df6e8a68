#include "identify/components.h"

#include "identify/exponentials.h"
#include "identify/significance.h"
#include "support/decompose.h"
#include "support/sorting.h"
#include "support/triangular.h"

enum { STEPS_PER_CHANNEL = 3, STEPS_PER_CHANNEL_OF_A_CONTINUUM = 8 };

dmd_matrix dmd_take_means(dmd_scope* scope, dmd_matrix values) {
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

// Overwrites the values. The channels are graded, so the Cholesky factor keeps the digits of the weak ones.
static dmd_svd principal_axes(dmd_scope* scope, dmd_matrix values) {
  const dmd_matrix root = dmd_zeros(scope, values.columns, values.columns);
  dmd_absorb_rows(scope, root, values);
  return dmd_singular_decomposition(scope, root);
}

// Among many axes of red noise, the first are those that happen to look like slow waves. So the background's
// are turned to those of its whitened values, and cleared of what leaks into these from the leading axes.
static void turn_crowd(dmd_scope* scope, const dmd_record* record, dmd_matrix values, const dmd_svd* svd,
                       size_t live) {
  const size_t first = dmd_count_before_fall(svd->values, live * 3 / 4, 2);
  const dmd_matrix axes = dmd_rows(svd->vt, first, live - first);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix white = dmd_product(scope, values, 'N', dmd_rows(svd->vt, 0, live), 'T');
  const dmd_matrix leaders = dmd_columns(white, 0, first);
  const dmd_matrix crowd = dmd_columns(white, first, live - first);
  const dmd_autoregression colour =
      crowd.columns > 1 ? dmd_common_colour(scope, record, crowd) : (dmd_autoregression){0};
  if (colour.columns > 0) {
    dmd_whiten_in_time(scope, &record->clock, colour, white);
    const dmd_matrix leaks = dmd_regression(scope, leaders, crowd);
    dmd_gemm(-1, leaders, 'N', leaks, 'N', 1, crowd);
    dmd_gemm(-1, leaks, 'T', dmd_rows(svd->vt, 0, first), 'N', 1, axes);
    dmd_assign(axes, dmd_product(scope, principal_axes(scope, crowd).vt, 'N', axes, 'N'));
  }
  dmd_scratch_rewind(scope, mark);
}

// What each principal component is to the search. `standing` of them are above white noise.
static dmd_role* roles_of(dmd_scope* scope, const dmd_record* record, const dmd_scanner* scanner,
                          dmd_matrix live, size_t standing, dmd_driven_search search) {
  const size_t channels = record->values.columns;
  double* surprises = DMD_NEW(scope, double, live.columns);
  for (size_t c = 0; c < live.columns; c++) {
    surprises[c] = dmd_strongest_bump(scope, scanner, dmd_columns(live, c, 1), M_PI).surprise;
  }
  const double least = least_passing(scope, surprises, live.columns);
  // Components whose own spectra show nothing may still predict each other. The last cannot be told from
  // noise by its size, since none follows it.
  standing = standing + 1 == channels ? live.columns : standing;
  size_t taken = dmd_max(dmd_min(standing, record->clock.steps / 4), search.order);
  // Stronger components come along, unless they would outnumber those that move.
  for (size_t c = 0, passed = 0; c < live.columns; c++) {
    passed += surprises[c] >= least;
    taken = surprises[c] >= least && c <= 2 * passed + 1 ? dmd_max(c + 1, taken) : taken;
  }
  // Where the channels fall off with no floor, ever more of them move, and the map of all is too noisy for
  // the first.
  const bool has_floor = record->standing + 1 < channels || record->unseen > 0 || channels <= DMD_FEW_CAUSES;
  const size_t steps_per_channel = has_floor ? STEPS_PER_CHANNEL : STEPS_PER_CHANNEL_OF_A_CONTINUUM;
  size_t room = dmd_max(search.order, dmd_max(record->clock.steps / steps_per_channel, 1));
  dmd_role* roles = DMD_NEW(scope, dmd_role, channels);
  for (size_t c = 0; c < live.columns && room > 0; room -= roles[c++] != DMD_STILL) {
    roles[c] = surprises[c] >= least ? DMD_MOVES : c < taken ? DMD_COMES_ALONG : DMD_STILL;
  }
  return roles;
}

dmd_components dmd_components_of(dmd_scope* scope, const dmd_record* record, const dmd_scanner* scanner,
                                 dmd_driven_search search) {
  const size_t channels = record->values.columns;
  const dmd_matrix centred = dmd_copy(scope, record->values);
  const dmd_matrix means = search.about_mean ? dmd_take_means(scope, centred) : dmd_zeros(scope, 1, channels);
  dmd_components found = {centred, dmd_zeros(scope, 1, channels),
                          .groups.starts = DMD_NEW(scope, size_t, channels + 1)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_svd svd = principal_axes(scope, dmd_copy(scope, centred));
  found.live = dmd_count_above(svd.values, channels, search.negligible);
  // However long the record, a slow background has few independent steps for its channels.
  if (record->whole.columns > 0 || found.live > DMD_FEW_DIRECTIONS) {
    turn_crowd(scope, record, centred, &svd, found.live);
  }
  // The mean and the lines may have emptied some of the record's standing channels.
  const double noise = record->standing < channels ? dmd_norm(dmd_columns(centred, record->standing, 1)) : 0;
  const size_t standing = dmd_count_above(svd.values, record->standing, record->spread * noise);
  const dmd_matrix principal = dmd_product(scope, centred, 'N', svd.vt, 'T');
  const dmd_role* roles =
      roles_of(scope, record, scanner, dmd_columns(principal, 0, found.live), standing, search);
  const size_t* order = dmd_group_channels(scope, &record->clock, principal, roles,
                                           search.order + search.lags > 0, &found.groups);
  const dmd_matrix turned = dmd_product(scope, means, 'N', svd.vt, 'T');
  for (size_t c = 0; c < channels; c++) {
    dmd_assign(dmd_columns(found.values, c, 1), dmd_columns(principal, order[c], 1));
    found.means.data[c] = turned.data[order[c]];
  }
  found.moving = found.groups.starts[found.groups.count];
  dmd_scratch_rewind(scope, mark);
  return found;
}
