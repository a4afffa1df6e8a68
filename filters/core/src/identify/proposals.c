#include "identify/proposals.h"

#include "identify/periodogram.h"
#include "identify/search.h"
#include "identify/significance.h"
#include "support/decompose.h"
#include "support/sorting.h"

#include <float.h>
#include <stdlib.h>

enum {
  MOST_WINDOWS = 512,
  LARGEST_WINDOW = 128, // values
  NEIGHBOURS = 96       // frequencies, which is 48 that can be told apart: their level is known to a seventh
};

static size_t stretch_at(const dmd_clock* clock, size_t step, size_t before) {
  return round(clock->lapses[step] / clock->usual_lapse) == 1 ? before + 1 : 1;
}

size_t dmd_deepest_delays(const dmd_record* record) {
  const dmd_clock* clock = &record->clock;
  size_t ending[LARGEST_WINDOW + 2] = {0};
  for (size_t j = 0, stretch = 0; j < clock->steps; j++) {
    stretch = stretch_at(clock, j, stretch);
    ending[dmd_min(stretch, LARGEST_WINDOW + 1)]++;
  }
  size_t delays = LARGEST_WINDOW;
  // The delays at which there are as many windows as values in one can hold the most modes.
  for (size_t windows = ending[delays + 1]; delays > 1; windows += ending[delays--]) {
    if (delays * record->values.columns <= dmd_min(windows, LARGEST_WINDOW)) {
      break;
    }
  }
  return delays;
}

// A row for each window of `length` steps, a usual lapse apart, from the start of the record.
static dmd_matrix windows_of(dmd_scope* scope, const dmd_record* record, size_t length) {
  const dmd_clock* clock = &record->clock;
  const size_t channels = record->values.columns;
  dmd_matrix windows = dmd_zeros(scope, dmd_min(clock->steps, MOST_WINDOWS), length * channels);
  size_t count = 0;
  for (size_t j = 0, stretch = 0; j < clock->steps && count < windows.rows; j++) {
    stretch = stretch_at(clock, j, stretch);
    for (size_t lag = 0; lag < length && stretch >= length; lag++) {
      dmd_assign(dmd_block(windows, count, 1, lag * channels, channels),
                 dmd_rows(record->values, j + 1 - length + lag, 1));
    }
    count += stretch >= length;
  }
  windows.rows = count;
  return windows;
}

dmd_exponents dmd_propose_by_shift(dmd_scope* scope, const dmd_record* record, size_t delays) {
  const size_t channels = record->values.columns;
  const dmd_matrix windows = windows_of(scope, record, delays + 1);
  dmd_exponents exponents = {DMD_NEW(scope, dmd_exponent, windows.columns), 0};
  if (windows.rows == 0) {
    return exponents;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_svd svd = dmd_singular_decomposition(scope, windows);
  size_t rank = dmd_count_above(svd.values, svd.count, record->floor * sqrt((double)delays + 1));
  if (rank == svd.count && (record->unseen == 0 || rank > delays * channels)) {
    // The last few singular values of noise fall as they like.
    rank = dmd_count_before_fall(svd.values, dmd_min(svd.count * 3 / 4, delays * channels), 2);
  }
  rank = dmd_min(rank, delays * channels);
  if (rank > 0) {
    const dmd_matrix directions = dmd_transpose(scope, dmd_rows(svd.vt, 0, rank));
    const dmd_eigen eigen = dmd_eigen_decomposition(
        scope, dmd_least_squares(scope, dmd_rows(directions, 0, delays * channels),
                                 dmd_rows(directions, channels, delays * channels), DBL_EPSILON));
    for (size_t i = 0; i < rank; i++) {
      const double complex value = cabs(eigen.values[i]) > sqrt(DBL_EPSILON) ? eigen.values[i] : DBL_EPSILON;
      if (cimag(value) >= 0) {
        exponents.at[exponents.count++] =
            (dmd_exponent){CMPLX(log(cabs(value)), fabs(carg(value))) / record->clock.usual_lapse,
                           cimag(value) > 0 || (creal(value) < 0 && !record->clock.on_grid), false};
      }
    }
  }
  dmd_scratch_rewind(scope, mark);
  return exponents;
}

dmd_exponents dmd_propose_by_slope(dmd_scope* scope, const dmd_record* record) {
  const dmd_clock* clock = &record->clock;
  dmd_matrix values = record->values;
  while (
      values.columns > dmd_max(record->rank, 1) &&
      (record->rank > 0 || dmd_norm(dmd_columns(values, values.columns - 1, 1)) < 10 * record->negligible)) {
    values.columns--;
  }
  const dmd_matrix middles = dmd_zeros(scope, values.rows, values.columns);
  const dmd_matrix slopes = dmd_zeros(scope, values.rows, values.columns);
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t j = 1; j < values.rows; j++) {
      if (clock->lapses[j] > 0) {
        DMD_AT(middles, j, c) = (DMD_AT(values, j, c) + DMD_AT(values, j - 1, c)) / 2;
        DMD_AT(slopes, j, c) = (DMD_AT(values, j, c) - DMD_AT(values, j - 1, c)) / clock->lapses[j];
      }
    }
  }
  const dmd_eigen eigen =
      dmd_eigen_decomposition(scope, dmd_least_squares(scope, middles, slopes, DBL_EPSILON));
  dmd_exponents exponents = {DMD_NEW(scope, dmd_exponent, values.columns), 0};
  for (size_t i = 0; i < values.columns; i++) {
    if (cimag(eigen.values[i]) >= 0) {
      exponents.at[exponents.count++] = (dmd_exponent){eigen.values[i], cimag(eigen.values[i]) > 0, false};
    }
  }
  return exponents;
}

bool dmd_has_usual_step(const dmd_clock* clock) {
  size_t usual = 0;
  for (size_t j = 0; j < clock->steps; j++) {
    usual += stretch_at(clock, j, 1) > 1;
  }
  return 3 * usual > clock->steps - clock->run_count;
}

dmd_exponents dmd_propose_decays(dmd_scope* scope, const dmd_record* record) {
  enum { MOST_DECADES = 8 };
  const dmd_clock* clock = &record->clock;
  dmd_exponents decays = {DMD_NEW(scope, dmd_exponent, 1 + MOST_DECADES), 1};
  decays.at[0].constant = true;
  // Each needs a few steps of its life.
  const double shortest = dmd_quantile(scope, clock->times, clock->steps, 4 / (double)clock->usual_length);
  for (double life = clock->span / 3;
       life > shortest && decays.count <= dmd_min(MOST_DECADES, clock->usual_length / 6); life /= 10) {
    decays.at[decays.count++].rate = -1 / life;
  }
  const dmd_target plain = {clock, .values = record->values, .floor = record->floor, .ridge = DBL_EPSILON};
  decays = dmd_refine(scope, &plain, decays, DMD_FULL_STEPS).exponents;
  return (dmd_exponents){decays.at + 1, decays.count - 1};
}

typedef struct peak {
  dmd_exponent exponent;
  double power, width;
  bool stands_out;
} peak;

static int by_falling_power(const void* a, const void* b) {
  const double difference = ((const peak*)b)->power - ((const peak*)a)->power;
  return (difference > 0) - (difference < 0);
}

// The median around each frequency, which lines do not raise, as an estimate of the mean.
static double* local_levels(dmd_scope* scope, const double* power, size_t count, double freedom) {
  double* levels = DMD_NEW(scope, double, count);
  const size_t width = dmd_min(NEIGHBOURS, count);
  for (size_t first = 0; first < count; first += NEIGHBOURS / 2) {
    const size_t from = dmd_min(first - dmd_min(first, NEIGHBOURS / 4), count - width);
    const double level = dmd_quantile(scope, power + from, width, 0.5) / pow(1 - 2 / (9 * freedom), 3);
    for (size_t k = first; k < dmd_min(first + NEIGHBOURS / 2, count); k++) {
      levels[k] = level;
    }
  }
  return levels;
}

typedef struct peak_search {
  dmd_matrix values;
  double freedom; // of the power at one frequency
  double* levels;
  double resolution; // of the levels
  size_t level_count;
  peak* peaks;
  size_t count;
} peak_search;

static void add_peaks(peak_search* search, const dmd_scanner* scanner, const double* power) {
  const size_t last = scanner->count - 1;
  size_t highest = 0;
  for (size_t k = 0; k <= last; k++) {
    highest = power[k] > power[highest] ? k : highest;
  }
  for (size_t k = 0; k <= last; k++) {
    const double before = power[k > 0 ? k - 1 : 1];
    const double after = power[k < last ? k + 1 : last - 1];
    const double place = (double)k * scanner->resolution / search->resolution;
    const double ratio = power[k] / search->levels[dmd_min((size_t)place, search->level_count - 1)];
    if (power[k] <= before || power[k] < after || (ratio <= 1 && k != highest)) {
      continue;
    }
    const double freedom = search->freedom;
    const bool stands_out = dmd_surprise((dmd_squares){ratio, freedom},
                                         (dmd_squares){NEIGHBOURS / 2.0, freedom * NEIGHBOURS / 2}) >
                            dmd_least_surprise((double)search->level_count / 10);
    if (stands_out || k == highest) {
      const double offset = (before - after) / (2 * (before + after - 2 * power[k]));
      const double complex rate = CMPLX(scanner->growth, ((double)k + offset) * scanner->resolution);
      search->peaks[search->count++] = (peak){{rate, k > 0 && (k < last || !scanner->clock->on_grid), false},
                                              power[k],
                                              fmax(fabs(scanner->growth), 2 / scanner->clock->span),
                                              stands_out};
    }
  }
}

// A line's own skirt falls as a Lorentzian, and is seen by the filters of other widths too.
static bool is_in_skirt(const peak* weaker, const peak* stronger) {
  const double distance = cimag(weaker->exponent.rate - stronger->exponent.rate);
  const double width = weaker->width + stronger->width;
  const double overlap = 4 * weaker->width * stronger->width / (distance * distance + width * width);
  return weaker->power < 4 * overlap * stronger->power;
}

void dmd_propose_peaks(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, double freedom, bool bold,
                       size_t most, dmd_exponents* exponents) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_scanner steady = dmd_scanner_for(clock, 0);
  const double* power = dmd_periodogram(scope, &steady, values);
  peak_search search = {.freedom = 2 * (double)(values.columns * clock->run_count),
                        .resolution = steady.resolution,
                        .level_count = steady.count,
                        .peaks = DMD_NEW(scope, peak, 2 * steady.count + 128)};
  search.levels = local_levels(scope, power, steady.count, search.freedom);
  dmd_scale(dmd_matrix_view(search.levels, steady.count, 1), (double)clock->steps / fmax(freedom, 1));
  add_peaks(&search, &steady, power);
  // Filters this far apart in their decay miss at most a third of a line's energy. Growth is only seen late.
  const int octaves = (int)fmin(log2(clock->span / clock->usual_lapse), 40);
  for (int octave = 2; octave <= octaves + 1; octave += 2) {
    for (int sign = -1; sign <= (octave <= 4 ? 1 : -1); sign += 2) {
      const dmd_scanner scanner = dmd_scanner_for(clock, sign * ldexp(1 / clock->span, octave));
      if (search.count + scanner.count / 2 < 2 * steady.count + 128) {
        add_peaks(&search, &scanner, dmd_periodogram(scope, &scanner, values));
      }
    }
  }
  qsort(search.peaks, search.count, sizeof(peak), by_falling_power);
  size_t taken = 0;
  for (size_t k = 0; k < search.count && taken < most; k++) {
    bool is_new = search.peaks[k].stands_out || (bold && k == 0);
    for (size_t other = 0; other < taken && is_new; other++) {
      is_new = !is_in_skirt(&search.peaks[k], &search.peaks[other]);
    }
    if (is_new) {
      search.peaks[taken++] = search.peaks[k];
      exponents->at[exponents->count++] = search.peaks[k].exponent;
    }
  }
  dmd_scratch_rewind(scope, mark);
}
