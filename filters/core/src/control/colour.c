#include "control/colour.h"

#include "identify/significance.h"
#include "identify/whitening.h"
#include "support/triangular.h"

enum { MOST_LAGS = 16, MOST_REGRESSORS = 64, STEPS_PER_REGRESSOR = 8, MOST_LAGGED_COURSES = 256 };

void dmd_tap_rows(const dmd_colour* colour, size_t tap, dmd_matrix values, dmd_matrix to) {
  for (size_t k = 0; k < colour->clock->stretch_count; k++) {
    const size_t first = colour->clock->stretch_starts[k];
    const size_t length = colour->clock->stretch_starts[k + 1] - first;
    const size_t head = dmd_min(colour->lags, length);
    if (tap > colour->lags) {
      dmd_assign(dmd_rows(to, first, head), dmd_rows(values, first, head));
    } else if (head < length) {
      dmd_assign(dmd_rows(to, first + head, length - head),
                 dmd_rows(values, first + head - tap, length - head));
    }
  }
}

dmd_matrix dmd_whitened(dmd_scope* scope, const dmd_colour* colour, dmd_matrix misfit) {
  const dmd_matrix white = dmd_zeros(scope, misfit.rows, colour->taps->columns);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t tap = 0; tap < colour->tap_count; tap++) {
    const dmd_matrix rows = dmd_zeros(scope, misfit.rows, misfit.columns);
    dmd_tap_rows(colour, tap, misfit, rows);
    dmd_gemm(1, rows, 'N', colour->taps[tap], 'N', 1, white);
    dmd_scratch_rewind(scope, mark);
  }
  return white;
}

// The steps that have so many before them in their stretch.
static double body_rows(const dmd_clock* clock, size_t lags) {
  size_t rows = 0;
  for (size_t k = 0; k < clock->stretch_count; k++) {
    const size_t length = clock->stretch_starts[k + 1] - clock->stretch_starts[k];
    rows += length - dmd_min(lags, length);
  }
  return (double)rows;
}

// The Cholesky factor of the products of the lags, from the first on, and then of the values themselves.
static dmd_matrix lagged_root(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix values,
                              size_t lags) {
  const size_t width = values.columns;
  const dmd_matrix lagged = dmd_zeros(scope, values.rows, (lags + 1) * width);
  for (size_t lag = 1; lag <= lags + 1; lag++) {
    dmd_tap_rows(&(dmd_colour){record->clock, .lags = lags}, lag % (lags + 1), values,
                 dmd_columns(lagged, (lag - 1) * width, width));
  }
  const dmd_matrix gram = dmd_gram(scope, lagged, 'T');
  for (size_t k = 0; k < gram.rows; k++) {
    DMD_AT(gram, k, k) += record->floor * record->floor;
  }
  return dmd_root(scope, gram);
}

// Of what the first `lags` leave of the values.
static double log_volume(dmd_scope* scope, dmd_matrix root, size_t width, size_t lags) {
  const dmd_matrix errors = dmd_block(root, lags * width, root.rows - lags * width, root.rows - width, width);
  return dmd_log_determinant(dmd_root(scope, dmd_gram(scope, errors, 'T')));
}

typedef struct extent {
  size_t width, lags; // of the leading channels that have a colour
} extent;

// Akaike's, and a margin that keeps white noise white.
static double price_of(extent size) {
  const double count = (double)(size.lags * size.width * size.width);
  return count > 0 ? count + dmd_chance_gain(count, MOST_LAGS) : 0;
}

static size_t most_regressors(const dmd_clock* clock) {
  return dmd_min(MOST_REGRESSORS, clock->steps / STEPS_PER_REGRESSOR);
}

// A fit's cost grows with the square of its courses times the lags.
static size_t most_lags(const dmd_forced_record* record, size_t states, size_t width) {
  const size_t courses = dmd_max(states, 1) * (DMD_COURSE_BY_GAIN + record->schedule->values.rows);
  return dmd_min(dmd_min(dmd_min(MOST_LAGS, dmd_max(MOST_LAGGED_COURSES / courses, 1)),
                         most_regressors(record->clock) / width),
                 record->clock->usual_length / 4);
}

static extent choose_extent(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit,
                            size_t states) {
  const dmd_clock* clock = record->clock;
  extent best = {0};
  double most = 0;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t width = dmd_min(misfit.columns, most_regressors(clock)); width > 0; width = 2 * width / 3) {
    const size_t deepest = most_lags(record, states, width);
    const dmd_matrix root = lagged_root(scope, record, dmd_columns(misfit, 0, width), deepest);
    const double white = log_volume(scope, root, width, 0);
    for (size_t lags = 1; lags <= deepest; lags++) {
      const double freedom = body_rows(clock, deepest) - (double)((lags + 1) * width) / 2;
      const double gain =
          freedom * (white - log_volume(scope, root, width, lags)) - price_of((extent){width, lags});
      best = gain > most ? (extent){width, lags} : best;
      most = fmax(most, gain);
    }
    dmd_scratch_rewind(scope, mark);
  }
  return best;
}

// The matrix that makes the channels of a background white, and adds its rows' share to the deviance.
static dmd_matrix weigh(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix background, double rows,
                        double used, dmd_colour* colour) {
  const double freedom = fmax(rows - used, 1);
  const dmd_channel_weights weights =
      dmd_weigh_channels(scope, background, freedom, record->floor, background.columns);
  const double estimated = (double)weights.mixing.rows + used;
  colour->inflation = 1 + 2 * estimated / freedom;
  colour->deviance = weights.log_volume + (double)background.columns * log(freedom / rows);
  return dmd_weighted(scope, &weights, dmd_identity(scope, background.columns));
}

// Each whitened channel's coefficients have the inverse of the regressors' products as their covariance.
static dmd_matrix* doubts_of(dmd_scope* scope, dmd_matrix root, extent size, size_t channels) {
  const dmd_matrix inverse = dmd_identity(scope, root.rows);
  dmd_solve_upper(root, 'N', inverse);
  dmd_matrix* doubts = DMD_NEW(scope, dmd_matrix, size.lags + 2);
  for (size_t tap = 0; tap < size.lags + 2; tap++) {
    doubts[tap] = dmd_zeros(scope, channels, root.rows);
    if (tap > 0 && tap <= size.lags) {
      dmd_add(dmd_rows(doubts[tap], 0, size.width), sqrt((double)size.width),
              dmd_rows(inverse, (tap - 1) * size.width, size.width));
    }
  }
  return doubts;
}

dmd_colour dmd_no_colour(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit) {
  dmd_matrix* tap = DMD_NEW(scope, dmd_matrix, 1);
  *tap = dmd_identity(scope, misfit.columns);
  dmd_scale(*tap, sqrt((double)(misfit.rows * misfit.columns)) / hypot(dmd_norm(misfit), record->floor));
  return (dmd_colour){record->clock, 0, 1, tap, INFINITY, 1, NULL};
}

static dmd_colour colour_of(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit,
                            size_t states, extent size) {
  const size_t channels = misfit.columns;
  const double steps = (double)misfit.rows;
  dmd_colour colour = {record->clock, size.lags, size.lags + 1,
                       .taps = DMD_NEW(scope, dmd_matrix, size.lags + 2)};
  const dmd_matrix plain = colour.taps[0] = weigh(scope, record, misfit, steps, (double)states, &colour);
  const double plain_volume = colour.deviance;
  colour.deviance *= steps;
  if (size.lags == 0) {
    return colour;
  }
  const size_t regressors = size.lags * size.width;
  const dmd_matrix root = lagged_root(scope, record, dmd_columns(misfit, 0, size.width), size.lags);
  const dmd_matrix map = dmd_block(root, 0, regressors, regressors, size.width);
  dmd_solve_upper(dmd_block(root, 0, regressors, 0, regressors), 'N', map);
  colour.taps[0] = dmd_identity(scope, channels);
  for (size_t lag = 1; lag <= size.lags; lag++) {
    colour.taps[lag] = dmd_zeros(scope, channels, channels);
    dmd_add(dmd_block(colour.taps[lag], 0, size.width, 0, size.width), -1,
            dmd_rows(map, (lag - 1) * size.width, size.width));
  }
  const double body = body_rows(record->clock, size.lags);
  const dmd_matrix weights = weigh(scope, record, dmd_whitened(scope, &colour, misfit), body,
                                   (double)(states + regressors), &colour);
  for (size_t lag = 0; lag <= size.lags; lag++) {
    colour.taps[lag] = dmd_product(scope, colour.taps[lag], 'N', weights, 'N');
  }
  colour.taps[colour.tap_count++] = plain;
  colour.doubts = doubts_of(scope, dmd_block(root, 0, regressors, 0, regressors), size, channels);
  colour.deviance = body * colour.deviance + (steps - body) * plain_volume + price_of(size);
  return colour;
}

dmd_colour dmd_fit_colour(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit,
                          size_t states) {
  return colour_of(scope, record, misfit, states, choose_extent(scope, record, misfit, states));
}

dmd_colour dmd_fit_deep_colour(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit,
                               size_t states) {
  extent size = choose_extent(scope, record, misfit, states);
  size.lags = size.lags > 0 ? dmd_min(2 * size.lags + 1, most_lags(record, states, size.width)) : 0;
  return colour_of(scope, record, misfit, states, size);
}
