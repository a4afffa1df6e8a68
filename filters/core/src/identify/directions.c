#include "identify/directions.h"

#include "identify/significance.h"
#include "identify/whitening.h"
#include "support/decompose.h"
#include "support/sorting.h"
#include "support/triangular.h"

enum {
  MOST_CHANNELS = 128,
  MOST_CLEAN_CHANNELS = 256,
  SPARE_CHANNELS = 8, // below the noise's edge, where a narrow mode can still show
  STEPS_PER_CHANNEL = 4,
  FAIR_STEPS_PER_CHANNEL = 32, // from which the channels' covariance can be told, and weighed by
  COLOUR_LAGS = 8
};

double dmd_negligible_level(const dmd_series* series) {
  return fmax(series->rounding,
              fmax(1e-6 * dmd_fluctuation(series->coordinates), 1e-12 * series->singular_values[0]));
}

double dmd_level_after(const dmd_series* series, size_t rows) {
  const double dropped = sqrt(series->dropped_energy / (double)dmd_max(series->dropped_count, 1));
  // The last rows may be weaker than what was dropped.
  return rows < series->coordinates.rows ? fmax(series->singular_values[rows], dropped) : dropped;
}

double dmd_size_after(const dmd_series* series, size_t rows) {
  double norm = sqrt(series->dropped_energy);
  for (size_t i = rows; i < series->coordinates.rows; i++) {
    norm = hypot(norm, series->singular_values[i]);
  }
  return norm / sqrt((double)series->coordinates.columns);
}

// The rank that noise alone would have.
static size_t full_rank(const dmd_series* series) {
  return dmd_min(series->value_count, series->coordinates.columns - series->mean_subtracted);
}

// The leading singular values up to the last that white noise of the energy of all after it would not reach.
static size_t count_standing(const dmd_series* series, const double* levels, size_t count, double norm_after,
                             size_t copies) {
  const double sides[] = {(double)series->value_count,
                          (double)(series->coordinates.columns - series->mean_subtracted - copies)};
  double rest = pow(norm_after / levels[0], 2);
  for (; count > 0; count--) {
    const double rows = sides[0] - (double)count;
    const double columns = sides[1] - (double)count;
    const dmd_squares own = {pow(levels[count - 1] / levels[0], 2), dmd_noise_edge(rows + 1, columns + 1)};
    if (rows > 0 && columns > 0 &&
        dmd_surprise(own, (dmd_squares){rest, rows * columns}) >
            dmd_least_surprise((double)full_rank(series))) {
      break;
    }
    rest += own.sum;
  }
  return count;
}

// The weakest few directions of noise can be as small as they like, but fall there with no gap.
static bool has_no_noise(const dmd_series* series, size_t rows, double tolerance) {
  const bool has_gap = rows > 0 && series->singular_values[rows - 1] > (double)full_rank(series) * tolerance;
  return rows < full_rank(series) && dmd_level_after(series, rows) <= tolerance &&
         (has_gap || 4 * rows < 3 * full_rank(series));
}

size_t dmd_signal_directions(const dmd_series* series, double tolerance) {
  const size_t rows = dmd_count_above(series->singular_values, series->coordinates.rows, tolerance);
  const double norm_after = dmd_size_after(series, rows) * sqrt((double)series->coordinates.columns);
  return has_no_noise(series, rows, tolerance)
             ? rows
             : count_standing(series, series->singular_values, rows, norm_after, 0);
}

void dmd_level_directions(dmd_scope* scope, const dmd_record* record, const double* squares, int power,
                          dmd_matrix values) {
  const double ceiling = record->spread * sqrt(dmd_quantile(scope, squares, values.columns, 0.5));
  for (size_t c = 0; c < values.columns; c++) {
    dmd_scale(dmd_columns(values, c, 1), fmin(1, pow(ceiling / sqrt(squares[c]), power)));
  }
}

// Fitted with each direction that stands out under `colour` weakened, by this power of how far it does.
static dmd_autoregression colour_of_most(dmd_scope* scope, const dmd_record* record, dmd_matrix values,
                                         dmd_autoregression colour, int power, size_t lags) {
  const dmd_matrix work = dmd_white_copy(scope, &record->clock, colour, values);
  const double* squares = dmd_squared_column_norms(scope, work);
  dmd_assign(work, values);
  dmd_level_directions(scope, record, squares, power, work);
  const dmd_autoregression fitted = dmd_fit_autoregression(scope, &record->clock, work, lags, 0);
  dmd_arena_free(&scope->scratch, work.data);
  return fitted;
}

dmd_autoregression dmd_common_colour(dmd_scope* scope, const dmd_record* record, dmd_matrix values) {
  enum { MOST_PASSES = 5, SAMPLE = 128 };
  // Every so many directions tell it as well as all.
  values = dmd_every_column(values, dmd_max(values.columns / SAMPLE, 1));
  // More lags could cancel a mode, which would then count in full.
  dmd_autoregression colour = dmd_fit_autoregression(scope, &record->clock, values, 1, 0);
  for (int pass = 0; pass < MOST_PASSES && colour.columns > 0; pass++) {
    colour = colour_of_most(scope, record, values, colour, 1, 1);
  }
  return colour_of_most(scope, record, values, colour, 2, COLOUR_LAGS);
}

// The leading right singular vectors, and their values, by subspace iteration from the strongest columns.
static dmd_symmetric_eigen leading_directions(dmd_scope* scope, dmd_matrix values, size_t count) {
  const double* norms = dmd_squared_column_norms(scope, values);
  const double weakest =
      dmd_quantile(scope, norms, values.columns, 1 - (double)count / (double)values.columns);
  dmd_matrix rows = dmd_zeros(scope, count, values.columns);
  for (size_t c = 0, taken = 0; c < values.columns && taken < count; c++) {
    if (norms[c] >= weakest || values.columns - c == count - taken) {
      DMD_AT(rows, taken++, c) = 1;
    }
  }
  for (int pass = 0; pass < 2 && count < values.columns; pass++) {
    const dmd_matrix images = dmd_product(scope, rows, 'N', values, 'T');
    dmd_orthonormalize_rows(scope, images);
    rows = dmd_product(scope, images, 'N', values, 'N');
    dmd_orthonormalize_rows(scope, rows);
  }
  dmd_symmetric_eigen leading =
      dmd_symmetric_decomposition(scope, dmd_gram(scope, dmd_product(scope, rows, 'N', values, 'T'), 'N'));
  leading.vectors = dmd_product(scope, rows, 'T', leading.vectors, 'N');
  for (size_t i = 0; i < count; i++) {
    leading.values[i] = sqrt(fmax(leading.values[i], 0));
  }
  return leading;
}

// Among many directions of red noise, the strongest are those that happen to look like slow waves. Those that
// are strongest once the noise is white have no such bias, and a wave that is faint in all but its own band
// is among them.
static void choose_by_whitened_energy(dmd_scope* scope, const dmd_series* series, size_t most,
                                      dmd_record* record) {
  const size_t count = dmd_min(most + SPARE_CHANNELS, record->values.columns);
  const dmd_autoregression colour = dmd_common_colour(scope, record, record->values);
  if (colour.columns == 0) {
    return;
  }
  const dmd_matrix chosen = dmd_zeros(scope, record->values.rows, count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix white = dmd_white_copy(scope, &record->clock, colour, record->values);

  const dmd_symmetric_eigen leading = leading_directions(scope, white, count);
  const double after = pow(dmd_norm(white), 2) - pow(dmd_norm(dmd_matrix_view(leading.values, count, 1)), 2);
  record->standing = count_standing(series, leading.values, count, sqrt(fmax(after, 0)), 0);
  dmd_gemm(1, record->values, 'N', leading.vectors, 'N', 0, chosen);
  record->values = chosen;
  record->leaders = 0;
  dmd_scratch_rewind(scope, mark);
}

size_t dmd_count_before_fall(const double* values, size_t count, double factor) {
  while (count > 0 && values[count - 1] < factor * values[count]) {
    count--;
  }
  return count;
}

static size_t count_before_gap(const dmd_series* series, size_t rows, double factor) {
  return rows == 0 || series->singular_values[rows - 1] >= factor * dmd_level_after(series, rows)
             ? rows
             : dmd_count_before_fall(series->singular_values, rows - 1, factor);
}

dmd_record dmd_record_of(dmd_scope* scope, const dmd_series* series, size_t least, bool has_copies) {
  const double unit = series->singular_values[0];
  const double tolerance = fmax(series->rounding, (least > 0 ? 1e-14 : 1e-12) * unit);
  const size_t steps = series->coordinates.columns;
  const size_t rows =
      dmd_max(dmd_count_above(series->singular_values, series->coordinates.rows, tolerance), 1);
  dmd_record record = {.clock = dmd_clock_of(scope, &series->timeline),
                       .rank = least,
                       .standing = dmd_signal_directions(series, tolerance),
                       .unseen = has_no_noise(series, rows, tolerance) ? full_rank(series) - rows : 0,
                       .negligible = least > 0 ? 0 : dmd_negligible_level(series) / unit,
                       .floor = tolerance / unit};
  // What a limit has dropped leaks into the directions that it kept, and differently in the latest steps.
  const double leak = series->limit != DMD_LIMIT_NONE ? dmd_strongest_dropped(series) / 2 / unit : 0;
  record.ample = fmax(fmax(record.floor, record.negligible / DMD_NEGLIGIBLE_MARGIN), leak);
  if (has_copies && steps <= series->value_count) {
    record.standing = count_standing(series, series->singular_values, rows, 0, record.unseen);
    record.unseen = 0;
  }
  least = dmd_max(least, dmd_min(count_before_gap(series, record.standing, 10), MOST_CLEAN_CHANNELS));
  const size_t most = dmd_max(dmd_max(least, 1), dmd_min(steps / STEPS_PER_CHANNEL, MOST_CHANNELS));
  // What is left of noise that the basis has thinned out lives in a few steps each, and would pass for modes.
  const size_t usable =
      series->dropped_count > 0 ? dmd_min(dmd_max(dmd_max(record.standing, least), 1), rows) : rows;
  record.values = dmd_transpose(scope, dmd_rows(series->coordinates, 0, usable));
  dmd_scale(record.values, 1 / unit);

  // By the law of Marchenko and Pastur.
  record.spread = 1 + 1.5 * sqrt((double)full_rank(series) / (double)dmd_max(series->value_count, steps));
  if (usable * FAIR_STEPS_PER_CHANNEL > steps && usable > DMD_FEW_DIRECTIONS && series->dropped_count == 0) {
    record.whole = record.values;
  }
  record.leaders = count_before_gap(series, dmd_min(record.standing, most), 3);
  if (usable > most && series->dropped_count == 0 && record.standing > dmd_min(most, rows / 4)) {
    choose_by_whitened_energy(scope, series, most, &record);
  }
  if (usable > most) {
    record.values.columns = dmd_min(most, dmd_max(record.standing + SPARE_CHANNELS, least));
  }
  record.standing = dmd_min(record.standing, record.values.columns);
  return record;
}
