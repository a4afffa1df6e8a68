// Modes are joined when their eigenvalues are close enough to repel each other, or when no projection can
// separate their shapes. All others act on each other only to first order, which the leaks account for.
#include "bayes/state_space/groups.h"

#include "support/decompose.h"
#include "support/triangular.h"

#include <math.h>

// Of A in one group.
enum { MOST_FREE_ENTRIES = 36 };

// At this many deviations apart, second-order terms add a sixteenth to an eigenvalue's variance.
static const double CLOSE = 4;
// Squared sines to the other groups' span. Below the first, and with more states than channels, the
// difference may be only the shapes' errors. Below the second, no projection is left to try.
static const double ENTANGLED = 0.02;
static const double INSEPARABLE = 1e-5;

static void describe(dmd_scope* scope, const dmd_start* start, dmd_matrix shapes, dmd_group* group) {
  const size_t k = group->state_count;
  const dmd_matrix own = dmd_zeros(scope, shapes.rows, k);
  const dmd_matrix spread = dmd_zeros(scope, k, k);
  for (size_t j = 0; j < k; j++) {
    dmd_assign(dmd_columns(own, j, 1), dmd_columns(shapes, group->states[j], 1));
    for (size_t i = 0; i < k; i++) {
      DMD_AT(spread, i, j) = DMD_AT(start->covariance, group->states[i], group->states[j]);
    }
  }
  dmd_cholesky_damped(scope, spread);
  group->spread = spread;
  group->shapes = dmd_product(scope, own, 'N', group->spread, 'T');
  const dmd_svd svd = dmd_singular_decomposition(scope, group->shapes);
  // A standing wave's second direction is only the error of its fitted shape.
  const double error = sqrt((4 * (double)shapes.rows + 20) / (double)start->states.columns);
  // States that are inferred from the past hold some of each other, and so do their shapes.
  const double margin = shapes.columns > shapes.rows ? 5 : 1;
  const size_t seen = dmd_count_above(svd.values, svd.count, fmin(margin * error, 0.4 * svd.values[0]));
  group->directions = dmd_columns(svd.u, 0, dmd_max(seen, 1));
}

// Least squares on the group's directions, with the other groups' as noise of overwhelming variance.
static void separate(dmd_scope* scope, dmd_group* groups, size_t count, bool observed) {
  const size_t channels = groups[0].directions.rows;
  for (size_t g = 0; g < count; g++) {
    const dmd_matrix own = groups[g].directions;
    groups[g].projection = dmd_transpose(scope, own);
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_matrix noise = dmd_identity(scope, channels);
    for (size_t h = 0; h < count; h++) {
      dmd_gemm(h == g ? 0 : 1e8, groups[h].directions, 'N', groups[h].directions, 'T', 1, noise);
    }
    dmd_cholesky_damped(scope, noise);
    const dmd_matrix weighted = dmd_copy(scope, own);
    dmd_solve_upper(noise, 'T', weighted);
    const dmd_matrix sines = dmd_gram(scope, weighted, 'T');
    const double least_sine = dmd_symmetric_decomposition(scope, sines).values[own.columns - 1];
    groups[g].entangled = least_sine < (observed ? INSEPARABLE : ENTANGLED);
    groups[g].shared = least_sine < INSEPARABLE;
    if (!groups[g].shared) {
      dmd_solve_upper(noise, 'N', weighted);
      dmd_assign(groups[g].projection, dmd_least_squares(scope, sines, dmd_transpose(scope, weighted), 0));
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static double overlap(const dmd_group* a, const dmd_group* b) {
  double entries[DMD_MAX_ENTRIES];
  const dmd_matrix cosines = dmd_matrix_view(entries, a->directions.columns, b->directions.columns);
  dmd_gemm(1, a->directions, 'T', b->directions, 'N', 0, cosines);
  return pow(dmd_norm(cosines), 2);
}

// Joining some of the modes in a channel is of no use if a block cannot hold them all.
static void leave_throngs(dmd_group* groups, size_t count) {
  for (size_t g = 0; g < count; g++) {
    size_t states = 0;
    for (size_t h = 0; h < count && groups[g].shared; h++) {
      states += groups[h].shared && overlap(&groups[g], &groups[h]) > ENTANGLED ? groups[h].state_count : 0;
    }
    groups[g].entangled &= states <= DMD_MAX_STATES;
  }
}

// As the extra modes of too high a Rank are. They are close to everything, and gain nothing from joining.
static bool is_noise(const dmd_start* start, size_t mode) {
  return exp(creal(start->logarithms[mode])) < CLOSE * start->errors[mode];
}

// Above 1 for modes that are close, by either estimate. Noise in the measurement pulls the start's
// eigenvalues towards 0, which can part two modes of nearly one frequency.
static dmd_matrix list_closeness(dmd_scope* scope, const dmd_start* start, const double complex* fitted) {
  const dmd_matrix closeness = dmd_zeros(scope, start->count, start->count);
  for (size_t j = 0; j < start->count; j++) {
    for (size_t i = 0; i < start->count; i++) {
      const double distance =
          fmin(cabs(cexp(start->logarithms[i]) - cexp(start->logarithms[j])), cabs(fitted[i] - fitted[j]));
      DMD_AT(closeness, i, j) = is_noise(start, i) || is_noise(start, j)
                                    ? 0
                                    : CLOSE * sqrt(start->errors[i] * start->errors[j]) / distance;
    }
  }
  return closeness;
}

// How much two groups need joining; 0 if they do not.
static double affinity(dmd_matrix closenesses, const dmd_group* a, const dmd_group* b) {
  double closeness = 1e-100;
  for (size_t i = 0; i < a->mode_count; i++) {
    for (size_t j = 0; j < b->mode_count; j++) {
      closeness = fmax(closeness, DMD_AT(closenesses, a->modes[i], b->modes[j]));
    }
  }
  if (closeness > 1 || !a->entangled || !b->entangled) {
    return closeness > 1 ? closeness : 0;
  }
  const double squared_cosines = overlap(a, b);
  return squared_cosines > ENTANGLED ? closeness * fmin(squared_cosines, 1) : 0;
}

// Joins the two groups that need it most. Returns false if none do.
static bool join_nearest(dmd_scope* scope, const dmd_start* start, dmd_matrix shapes, dmd_matrix closeness,
                         dmd_matrix refused, dmd_group* groups, size_t* count) {
  // A block's cost rises with the fifth power of its states, which many blocks of a long series cannot
  // afford.
  const bool costly = shapes.columns > DMD_MAX_STATES && shapes.columns * start->states.columns > 100000;

  for (;;) {
    size_t first = 0;
    size_t second = 0;
    double highest = 0;
    for (size_t b = 1; b < *count; b++) {
      for (size_t a = 0; a < b; a++) {
        const size_t most_states = !costly ? DMD_MAX_STATES : groups[a].shared ? 2 : 4;
        const bool fits = groups[a].state_count + groups[b].state_count <= most_states &&
                          DMD_AT(refused, groups[a].modes[0], groups[b].modes[0]) == 0;
        const double value = fits ? affinity(closeness, &groups[a], &groups[b]) : 0;
        if (value > highest) {
          highest = value;
          first = a;
          second = b;
        }
      }
    }
    if (highest == 0) {
      return false;
    }
    dmd_group joined = groups[first];
    for (size_t i = 0; i < groups[second].mode_count; i++) {
      joined.modes[joined.mode_count++] = groups[second].modes[i];
    }
    for (size_t i = 0; i < groups[second].state_count; i++) {
      joined.states[joined.state_count++] = groups[second].states[i];
    }
    joined.crowded |= groups[second].crowded || highest > 1;
    describe(scope, start, shapes, &joined);
    if (joined.state_count * joined.directions.columns <= MOST_FREE_ENTRIES) {
      groups[first] = joined;
      for (--*count; second < *count; second++) {
        groups[second] = groups[second + 1];
      }
      return true;
    }
    DMD_AT(refused, groups[first].modes[0], groups[second].modes[0]) = 1;
  }
}

static bool is_slower(double complex a, double complex b) {
  return cimag(a) != cimag(b) ? cimag(a) < cimag(b) : creal(a) > creal(b);
}

dmd_group* dmd_group_modes(dmd_scope* scope, const dmd_start* start, dmd_matrix shapes,
                           const double complex* fitted, size_t* count) {
  dmd_group* groups = DMD_NEW(scope, dmd_group, start->count);
  for (size_t i = 0, state = 0; i < start->count; state += 1 + start->paired[i++]) {
    size_t place = i;
    for (; place > 0 && is_slower(start->logarithms[i], start->logarithms[groups[place - 1].modes[0]]);
         place--) {
      groups[place] = groups[place - 1];
    }
    groups[place] = (dmd_group){
        .modes = {i}, .mode_count = 1, .states = {state, state + 1}, .state_count = 1 + start->paired[i]};
    describe(scope, start, shapes, &groups[place]);
  }
  *count = start->count;
  const dmd_matrix closeness = list_closeness(scope, start, fitted);
  const dmd_matrix refused = dmd_zeros(scope, start->count, start->count);
  do {
    dmd_progress(scope, 0);
    separate(scope, groups, *count, shapes.columns <= shapes.rows);
    leave_throngs(groups, *count);
  } while (join_nearest(scope, start, shapes, closeness, refused, groups, count));
  return groups;
}
