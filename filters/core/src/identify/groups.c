#include "identify/groups.h"

#include "identify/whitening.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>

// A channel's past is summed up in its own last two predictions, which span the state of one mode.
enum { CAUSES = 2, EACH = CAUSES + 1, MOST_LAGS = 32 };

// However long the record, slow or steady channels count as no more independent samples.
enum { LEAST_SAMPLES = 10 };

// Orthonormal rows, on the usable steps: the channel's causes, and what they leave of its value.
static void fill_past_and_news(dmd_scope* scope, const dmd_clock* clock, const bool* usable, dmd_matrix own,
                               dmd_matrix rows) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_autoregression colour = dmd_fit_autoregression(scope, clock, own, MOST_LAGS, 0);
  const dmd_matrix news = dmd_copy(scope, own);
  // Weights for the lapses would leave some of a step's own value in its prediction.
  dmd_clock even = *clock;
  even.is_even = true;
  dmd_whiten_in_time(scope, &even, colour, news);
  for (size_t j = 0, column = 0; j < own.rows; column += usable[j++]) {
    for (size_t lag = 0; lag < CAUSES && usable[j]; lag++) {
      DMD_AT(rows, lag, column) =
          colour.columns > 0 ? own.data[j - lag] - news.data[j - lag] : own.data[j - lag - 1];
      DMD_AT(rows, CAUSES, column) = own.data[j];
    }
  }
  dmd_orthonormalize_rows(scope, rows);
  dmd_scratch_rewind(scope, mark);
}

// The share of one channel's news that another's causes explain beyond its own. `products` has a row for each
// of the one's rows, and a column for each of the other's causes.
static double explained_share(dmd_matrix products) {
  double first = 1;
  double second = 1;
  double shared = 0;
  for (size_t k = 0; k < CAUSES; k++) {
    first -= DMD_AT(products, k, 0) * DMD_AT(products, k, 0);
    second -= DMD_AT(products, k, 1) * DMD_AT(products, k, 1);
    shared -= DMD_AT(products, k, 0) * DMD_AT(products, k, 1);
  }
  const double a = DMD_AT(products, CAUSES, 0);
  const double b = DMD_AT(products, CAUSES, 1);
  return (a * a * second - 2 * a * b * shared + b * b * first) /
         fmax(first * second - shared * shared, DBL_MIN);
}

// Twice the log likelihood that two channels gain from each other's past (Granger 1969).
static dmd_matrix links_of(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                           const size_t* channels, size_t count) {
  const bool* usable = dmd_unbroken_steps(scope, clock, CAUSES, 0);
  const dmd_matrix rows = dmd_zeros(scope, EACH * count, dmd_usable_count(usable, clock->steps));
  for (size_t c = 0; c < count; c++) {
    fill_past_and_news(scope, clock, usable, dmd_columns(values, channels[c], 1),
                       dmd_rows(rows, EACH * c, EACH));
  }
  const dmd_matrix products = dmd_gram(scope, rows, 'N');
  const double freedom = fmax((double)rows.columns - 2 * CAUSES, 0);
  const dmd_matrix links = dmd_zeros(scope, count, count);
  for (size_t c = 0; c < count; c++) {
    for (size_t d = 0; d < count; d++) {
      const dmd_matrix pair = dmd_block(products, EACH * c, EACH, EACH * d, CAUSES);
      // Each half of a steady travelling wave predicts itself, but is the other's slope.
      const double shared = DMD_AT(pair, 1, 0) * DMD_AT(pair, 1, 0);
      DMD_AT(links, c, d) = -freedom * log(fmax(1 - explained_share(pair), DBL_EPSILON)) -
                            LEAST_SAMPLES * log(fmax(1 - shared, DBL_EPSILON));
    }
  }
  dmd_add(links, 1, dmd_transpose(scope, links));
  return links;
}

// The most strongly linked go first, as long as their links earn Akaike's price and that of the search. A
// channel's label is the first channel of its group.
static void join_linked(dmd_scope* scope, dmd_matrix gains, size_t* labels) {
  const size_t count = gains.rows;
  const double search = 2 * log((double)count);
  double* sizes = DMD_NEW(scope, double, count);
  for (size_t c = 0; c < count; c++) {
    sizes[c] = 1;
    labels[c] = c;
  }
  for (;;) {
    size_t first = 0;
    size_t second = 0;
    double strongest = 4 * CAUSES;
    for (size_t d = 0; d < count; d++) {
      for (size_t c = 0; c < d && sizes[d] > 0; c++) {
        if (sizes[c] > 0 && DMD_AT(gains, c, d) - search > strongest * sizes[c] * sizes[d]) {
          strongest = (DMD_AT(gains, c, d) - search) / (sizes[c] * sizes[d]);
          first = c;
          second = d;
        }
      }
    }
    if (second == 0) {
      return;
    }
    dmd_add(dmd_columns(gains, first, 1), 1, dmd_columns(gains, second, 1));
    dmd_add(dmd_rows(gains, first, 1), 1, dmd_rows(gains, second, 1));
    sizes[first] += sizes[second];
    sizes[second] = 0;
    for (size_t c = 0; c < count; c++) {
      labels[c] = labels[c] == second ? first : labels[c];
    }
  }
}

// Groups in which nothing moves share one test, and so one chance of a false alarm.
static void join_flat(dmd_scope* scope, const dmd_role* roles, const size_t* channels, size_t count,
                      size_t* labels) {
  bool* moves = DMD_NEW(scope, bool, count);
  for (size_t k = 0; k < count; k++) {
    moves[labels[k]] |= roles[channels[k]] == DMD_MOVES;
  }
  for (size_t k = 0, flat = count; k < count; k++) {
    if (!moves[labels[k]]) {
      labels[k] = flat = dmd_min(flat, k);
    }
  }
}

const size_t* dmd_group_channels(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                                 const dmd_role* roles, bool as_one, dmd_groups* groups) {
  size_t* channels = DMD_NEW(scope, size_t, values.columns);
  size_t count = 0;
  for (size_t c = 0; c < values.columns; c++) {
    channels[count] = c;
    count += roles[c] != DMD_STILL;
  }
  size_t* labels = DMD_NEW(scope, size_t, count);
  // Runs of a few steps cannot show a link.
  if (count > 1 && !as_one && clock->usual_length > 4 * EACH) {
    join_linked(scope, links_of(scope, clock, values, channels, count), labels);
    join_flat(scope, roles, channels, count, labels);
  }
  size_t* order = DMD_NEW(scope, size_t, values.columns);
  size_t placed = 0;
  for (size_t label = 0; label < count; label++) {
    for (size_t k = label; k < count; k++) {
      if (labels[k] == label) {
        order[placed++] = channels[k];
      }
    }
    groups->count += labels[label] == label;
    groups->starts[groups->count] = placed;
  }
  for (size_t c = 0; c < values.columns; c++) {
    if (roles[c] == DMD_STILL) {
      order[placed++] = c;
    }
  }
  return order;
}
