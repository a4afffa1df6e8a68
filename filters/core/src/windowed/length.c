#include "windowed/length.h"

#include "support/fourier.h"
#include "support/sorting.h"

#include <math.h>

// Two cycles keep an oscillation apart from the mean and from its own harmonic. The half is a margin.
static const double CYCLES = 2.5;
// The deviation of the leading frequency, as a share of it, that is clear enough.
static const double CLEAR = 0.01;
enum { LEAST_AUTOMATIC = 16, LEAST_WINDOWS = 4, MOST_WINDOWS = 256, LEADING_ROWS = 16 };

dmd_window dmd_longest_run(const dmd_timeline* timeline) {
  dmd_window longest = {0};
  for (size_t run = 0; run < timeline->run_count; run++) {
    const size_t count = timeline->run_starts[run + 1] - timeline->run_starts[run];
    if (count > longest.count) {
      longest = (dmd_window){.first = timeline->run_starts[run], .count = count, .run = run};
    }
  }
  return longest;
}

// Of the leading rows' fluctuation under a sine window, from frequency 0 to half of `size`.
static double* periodogram(dmd_scope* scope, dmd_matrix rows, size_t size) {
  const dmd_cmatrix values = dmd_czeros(scope, rows.rows, size);
  const double unit = dmd_norm(rows);
  for (size_t i = 0; i < rows.rows; i++) {
    double mean = 0;
    for (size_t j = 0; j < rows.columns; j++) {
      mean += DMD_AT(rows, i, j) / (double)rows.columns;
    }
    for (size_t j = 0; j < rows.columns; j++) {
      DMD_AT(values, i, j) =
          (DMD_AT(rows, i, j) - mean) / unit * sin(M_PI * ((double)j + 0.5) / (double)rows.columns);
    }
  }
  dmd_fourier_transform_rows(scope, values);
  double* power = DMD_NEW(scope, double, size / 2 + 1);
  for (size_t k = 0; k <= size / 2; k++) {
    power[k] = pow(dmd_cnorm(dmd_ccolumns(values, k, 1)), 2);
  }
  return power;
}

// In steps; 0 if nothing stands out. Power is weighed by frequency, so that a trend does not count as slow
// and strong.
static double slowest_strong_period(dmd_scope* scope, dmd_matrix rows) {
  const size_t size = dmd_fast_fourier_length(rows.columns);
  double* power = periodogram(scope, rows, size);
  // No bin of white noise is likely to be above this.
  const double noise = dmd_quantile(scope, power, size / 2 + 1, 0.5) * log2(20.0 * (double)size);
  double highest = 0;
  for (size_t k = 0; k <= size / 2; k++) {
    power[k] = power[k] > noise ? power[k] * (double)k : 0;
    highest = fmax(highest, power[k]);
  }
  // A slower one could not fill a window.
  for (size_t k = LEAST_WINDOWS; k <= size / 2 && highest > 0; k++) {
    if (power[k] >= highest / 4) {
      return (double)size / (double)k;
    }
  }
  return 0;
}

// In most of the probes.
static bool is_clear(const dmd_window* probes) {
  size_t clear = 0;
  for (const dmd_window* probe = probes; probe < probes + DMD_PROBES; probe++) {
    const dmd_window_mode* mode = probe->mode_count > 0 ? &probe->modes[probe->leading - 1] : NULL;
    clear += mode != NULL &&
             creal(mode->deviation) <= CLEAR * fmax(cabs(mode->logarithm), 2 * M_PI / (double)probe->count);
  }
  return 2 * clear > DMD_PROBES;
}

size_t dmd_choose_window_length(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                                dmd_window probes[DMD_PROBES]) {
  const dmd_window run = dmd_longest_run(&series->timeline);
  const dmd_matrix rows = dmd_block(series->coordinates, 0, dmd_min(series->coordinates.rows, LEADING_ROWS),
                                    run.first, run.count);
  const size_t least = dmd_max(
      LEAST_AUTOMATIC, dmd_max(run.count / MOST_WINDOWS, 2 * (size_t)(settings->rank + settings->delays)));
  const size_t most = dmd_min(run.count, dmd_max(least, run.count / LEAST_WINDOWS));
  size_t length = dmd_max(least, (size_t)(CYCLES * slowest_strong_period(scope, rows)));
  for (; length < most; length += length / 2) {
    dmd_release_windows(probes, DMD_PROBES);
    for (size_t p = 0; p < DMD_PROBES; p++) {
      probes[p] =
          (dmd_window){.first = run.first + (run.count - length) * p / (DMD_PROBES - 1), .count = length};
    }
    dmd_fit_windows(scope, series, settings, probes, DMD_PROBES);
    if (is_clear(probes)) {
      break;
    }
  }
  return dmd_min(length, most);
}
