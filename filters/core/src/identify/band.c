#include "identify/band.h"

#include <float.h>
#include <math.h>

dmd_band dmd_band_at(dmd_scope* scope, const dmd_clock* clock, dmd_exponent exponent, size_t wanted) {
  enum { LEAST_IN_A_RUN = 8 };
  const size_t in_a_run = dmd_max(wanted * clock->usual_length / clock->steps, LEAST_IN_A_RUN);
  const double half_lifetime = 0.5 / (fabs(creal(exponent.rate)) * clock->usual_lapse);
  dmd_band band = {
      .clock = clock,
      .frequency = cimag(exponent.rate),
      .width = dmd_max((size_t)fmin((double)clock->usual_length / (double)in_a_run, half_lifetime), 1),
      .run_starts = DMD_NEW(scope, size_t, clock->run_count + 1),
      .phases = DMD_NEW(scope, double complex, clock->steps)};
  for (size_t run = 0; run < clock->run_count; run++) {
    band.run_starts[run + 1] = band.count += dmd_min(dmd_run_length(clock, run) / band.width, 4 * in_a_run);
  }
  band.first_steps = DMD_NEW(scope, size_t, band.count);
  band.times = DMD_NEW(scope, double, band.count);
  for (size_t run = 0; run < clock->run_count; run++) {
    const size_t covered = (band.run_starts[run + 1] - band.run_starts[run]) * band.width;
    size_t step = creal(exponent.rate) > 0 ? clock->run_starts[run + 1] - covered : clock->run_starts[run];
    for (size_t b = band.run_starts[run]; b < band.run_starts[run + 1]; b++) {
      band.first_steps[b] = step;
      for (size_t k = 0; k < band.width; k++) {
        band.times[b] += clock->times[step++] / (double)band.width;
      }
    }
  }
  dmd_fill_powers(clock, (dmd_exponent){.rate = CMPLX(0, -band.frequency), .paired = true}, band.phases);
  return band;
}

dmd_cmatrix dmd_blocks_of(dmd_scope* scope, const dmd_band* band, dmd_matrix values) {
  const dmd_cmatrix blocks = dmd_czeros(scope, band->count, values.columns);
  const double scale = 1 / sqrt((double)band->width);
  for (size_t c = 0; c < values.columns; c++) {
    for (size_t b = 0; b < band->count; b++) {
      double complex sum = 0;
      for (size_t j = band->first_steps[b]; j < band->first_steps[b] + band->width; j++) {
        sum += band->phases[j] * DMD_AT(values, j, c);
      }
      DMD_AT(blocks, b, c) = scale * sum;
    }
  }
  return blocks;
}

dmd_cmatrix dmd_blocks_along(dmd_scope* scope, dmd_cmatrix blocks, dmd_cmatrix direction) {
  const dmd_cmatrix conjugate = dmd_ccopy(scope, direction);
  for (size_t c = 0; c < direction.rows; c++) {
    conjugate.data[c] = conj(direction.data[c]);
  }
  return dmd_cproduct(scope, blocks, 'N', conjugate, 'N');
}

double dmd_freedom_share(const dmd_band* band, dmd_cmatrix blocks) {
  double complex squares = 0;
  for (size_t b = 0; b < band->count; b++) {
    squares += blocks.data[b] * blocks.data[b] * cexp(2 * I * band->frequency * band->times[b]);
  }
  return 1 / (1 + pow(cabs(squares) / fmax(pow(dmd_cnorm(blocks), 2), DBL_MIN), 2));
}

// The columns are the lags, the slope and then the blocks themselves, with each run's transient taken out.
// `sizes` gets the transients' sums of squares.
static dmd_cmatrix regression_of(dmd_scope* scope, const dmd_band* band, const dmd_band_model* model,
                                 double* sizes) {
  const bool has_mode = model->slope.data != NULL;
  dmd_cmatrix columns = dmd_czeros(scope, band->count, model->lags + has_mode + 1);
  size_t rows = 0;
  for (size_t run = 0; run < band->clock->run_count; run++) {
    const size_t first = band->run_starts[run] + model->skipped;
    if (first >= band->run_starts[run + 1]) {
      continue;
    }
    const dmd_cmatrix own = dmd_crows(columns, rows, band->run_starts[run + 1] - first);
    for (size_t lag = 0; lag <= model->lags; lag++) {
      dmd_cassign(dmd_ccolumns(own, lag ? lag - 1 : own.columns - 1, 1),
                  dmd_crows(model->blocks, first - lag, own.rows));
    }
    if (has_mode) {
      dmd_cassign(dmd_ccolumns(own, model->lags, 1), dmd_crows(model->slope, first, own.rows));
      const dmd_cmatrix transient = dmd_crows(model->transient, first, own.rows);
      sizes[run] = pow(dmd_cnorm(transient), 2);
      if (sizes[run] > sqrt(DBL_MIN)) {
        dmd_cgemm(-1 / sizes[run], transient, 'N', dmd_cproduct(scope, transient, 'H', own, 'N'), 'N', 1,
                  own);
      }
    }
    rows += own.rows;
  }
  columns.rows = rows;
  return columns;
}

// Laplace's approximation, with a prior of unit size on the coefficients: a pole may be anywhere in the disc.
dmd_band_evidence dmd_evidence_for(dmd_scope* scope, const dmd_band* band, const dmd_band_model* model) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  double* sizes = DMD_NEW(scope, double, band->clock->run_count);
  const dmd_cmatrix columns = regression_of(scope, band, model, sizes);
  const size_t last = columns.columns - 1;
  const dmd_cmatrix shares = dmd_czeros(scope, last, last + 1);
  double squares[DMD_MOST_BAND_LAGS + 2] = {0};
  const double told = pow(dmd_cnorm(dmd_ccolumns(columns, model->lags, last - model->lags)), 2);
  for (size_t k = 0; k <= last; k++) {
    const dmd_cmatrix own = dmd_ccolumns(columns, k, 1);
    squares[k] = pow(dmd_cnorm(own), 2) + sqrt(DBL_MIN);
    if (k < last) {
      const dmd_cmatrix later = dmd_ccolumns(columns, k + 1, last - k);
      const dmd_cmatrix row = dmd_cblock(shares, k, 1, k + 1, last - k);
      dmd_cgemm(1 / squares[k], own, 'H', later, 'N', 0, row);
      dmd_cgemm(-1, own, 'N', row, 'N', 1, later);
    }
  }
  const double unknowns = (double)(last + (model->slope.data != NULL) * band->clock->run_count);
  const double freedom = fmax((double)columns.rows - unknowns, 1);
  dmd_band_evidence evidence = {.variance = squares[last] / freedom};
  evidence.logarithm = -(double)columns.rows * log(evidence.variance) - freedom;
  double complex passed = 1;
  for (size_t k = last; k-- > 0;) {
    for (size_t later = k + 1; later < last; later++) {
      DMD_AT(shares, k, last) -= DMD_AT(shares, k, later) * DMD_AT(shares, later, last);
    }
    passed -= k < model->lags ? DMD_AT(shares, k, last) : 0;
  }
  evidence.level = evidence.variance / dmd_squared_magnitude(passed);
  // A mode is pinned down against the level at its frequency, which in a steep spectrum is not the
  // innovations'.
  for (size_t run = 0; run < band->clock->run_count; run++) {
    evidence.logarithm -= log1p(sizes[run] * pow(model->amplitude, 2) / evidence.level);
  }
  for (size_t k = 0; k < last; k++) {
    evidence.logarithm -= log1p(squares[k] / (k < model->lags ? evidence.variance : evidence.level));
  }
  // The lags have taken their share of what the slope predicts.
  evidence.slope = last > model->lags ? DMD_AT(shares, model->lags, last) / passed : 0;
  evidence.slope_variance = evidence.level / (told + evidence.level);
  dmd_scratch_rewind(scope, mark);
  return evidence;
}

// The steady Kalman filter of one mode is a leaky sum of the blocks before.
static void fill_filter(const dmd_band* band, double memory, const dmd_band_model* model) {
  for (size_t run = 0; run < band->clock->run_count; run++) {
    const size_t first = band->run_starts[run];
    for (size_t b = first; b < band->run_starts[run + 1]; b++) {
      const double kept = b > first ? exp(-memory * (band->times[b] - band->times[b - 1])) : 0;
      const bool alive = b > first && cabs(model->transient.data[b - 1]) > DBL_EPSILON;
      model->transient.data[b] = alive ? kept * model->transient.data[b - 1] : b == first;
      model->slope.data[b] = b > first ? kept * model->slope.data[b - 1] + model->blocks.data[b - 1] : 0;
    }
  }
}

dmd_wanders dmd_wander_in(dmd_scope* scope, const dmd_band* band, dmd_band_model model, double decay) {
  const dmd_clock* clock = band->clock;
  const double lapse = (double)band->width * clock->usual_lapse;
  const size_t most_lags = model.lags;
  const dmd_mark mark = dmd_scratch_mark(scope);
  model.transient = dmd_czeros(scope, band->count, 1);
  model.slope = dmd_czeros(scope, band->count, 1);
  // A mode that remembers its whole life runs freely, and one that remembers no block has no more to forget.
  const double slowest = fmax(2 / clock->span, decay);
  dmd_wanders all = {.count = (size_t)fmin(fmax(log2(4 / (slowest * lapse)), 1), DMD_MOST_MEMORIES),
                     .likeliest.logarithm = -INFINITY,
                     .logarithm = -INFINITY};
  for (size_t octave = 0; octave < all.count; octave++) {
    const double memory = decay + ldexp(slowest, (int)octave);
    dmd_wander* own = &all.at[octave];
    fill_filter(band, memory, &model);
    for (model.lags = 0; model.lags <= most_lags; model.lags++) {
      const dmd_band_evidence evidence = dmd_evidence_for(scope, band, &model);
      const double logarithm = evidence.logarithm - log((double)all.count);
      if (model.lags == 0 || logarithm > own->logarithm) {
        const double complex factor = exp(-memory * lapse) + evidence.slope;
        *own = (dmd_wander){memory, logarithm, clog(factor) / lapse + I * band->frequency,
                            evidence.slope_variance / dmd_squared_magnitude(factor * lapse)};
      }
      all.logarithm = fmax(all.logarithm, logarithm) + log1p(exp(-fabs(all.logarithm - logarithm)));
    }
    all.likeliest = own->logarithm > all.likeliest.logarithm ? *own : all.likeliest;
  }
  dmd_scratch_rewind(scope, mark);
  return all;
}
