#include "windowed/rates.h"

#include "model/expansion.h"
#include "windowed/merge.h"

#include <math.h>

// The misfit's level is taken from this many bins on each side of the mode's frequency.
enum { BINS = 8 };
// Of white noise, the mean of so many bins is above three times its level about once in ten million.
static const double RED = 3;

// What the free runs leave of the series, along each shape: count x steps, over the size of the coefficients.
static dmd_cmatrix misfits(dmd_scope* scope, const dmd_model* model, const dmd_series* series) {
  const dmd_cmatrix shapes = model->expansion.shapes;
  const dmd_cmatrix rest = dmd_cproduct(scope, shapes, 'N', dmd_free_runs(scope, model), 'N');
  for (size_t j = 0; j < rest.columns; j++) {
    for (size_t row = 0; row < rest.rows; row++) {
      DMD_AT(rest, row, j) = DMD_AT(series->coordinates, row, j) - creal(DMD_AT(rest, row, j));
    }
  }
  const dmd_cmatrix along = dmd_cproduct(scope, shapes, 'H', rest, 'N');
  for (size_t i = 0; i < along.rows; i++) {
    const double size = pow(dmd_cnorm(dmd_ccolumns(shapes, i, 1)), 2) *
                        dmd_cnorm(dmd_crows(model->expansion.coefficients, i, 1));
    dmd_scale(dmd_interleaved(dmd_crows(along, i, 1)), size > 0 ? 1 / size : 0);
  }
  return along;
}

// The fitted rate has taken up about one bin's worth.
static double level_beside(const dmd_model* model, dmd_cmatrix misfit, double frequency) {
  const double length = dmd_model_steps_between(model, 0, model->step_count - 1) + 1;
  double level = 0;
  for (int bin = 0; bin < 2 * BINS; bin++) {
    const double turn = frequency + (bin < BINS ? 1 : -1) * (1 + bin % BINS) * 2 * M_PI / length;
    double complex sum = 0;
    for (size_t j = 0; j < misfit.columns; j++) {
      sum += DMD_AT(misfit, 0, j) * cexp(-I * turn * dmd_model_steps_between(model, 0, j));
    }
    level += dmd_squared_magnitude(sum) / (double)misfit.columns / (2 * BINS - 1);
  }
  return level;
}

// From what is new at each step, which for white noise is twice its level. 0 without pairs of steps.
static double white_level(dmd_cmatrix misfit, const dmd_timeline* timeline, double frequency) {
  const double complex turn = cexp(I * frequency);
  double sum = 0;
  for (size_t j = 0; j + 1 < misfit.columns; j++) {
    sum += timeline->follows[j]
               ? dmd_squared_magnitude(DMD_AT(misfit, 0, j + 1) - turn * DMD_AT(misfit, 0, j))
               : 0;
  }
  return 2 * timeline->pair_count > misfit.columns ? sum / 2 / (double)timeline->pair_count : 0;
}

// The Cramer-Rao bound of a free run whose coefficients have norm 1.
static double free_deviation(const dmd_model* model, dmd_cmatrix own, bool paired, double level) {
  double moments[2] = {0};
  for (size_t j = 0; j < own.columns; j++) {
    const double time = dmd_model_steps_between(model, 0, j);
    moments[0] += dmd_squared_magnitude(DMD_AT(own, 0, j)) * time;
    moments[1] += dmd_squared_magnitude(DMD_AT(own, 0, j)) * time * time;
  }
  return sqrt((paired ? 2 : 1) * level / (moments[1] - moments[0] * moments[0]));
}

// The eigenvalue that takes each coefficient to the next. An earlier one, which shares no measurement noise
// with either, is the instrument. Returns its deviation.
static double step_eigenvalue(const dmd_model* model, dmd_cmatrix own, const bool* follows,
                              const double* taper, dmd_mode* mode) {
  const size_t lag = model->dynamics.delays;
  double complex sums[2] = {0};
  for (size_t j = lag; j + 1 < own.columns; j++) {
    const double complex instrument = follows[j] * taper[j] * conj(DMD_AT(own, 0, j - lag));
    sums[0] += instrument * DMD_AT(own, 0, j);
    sums[1] += instrument * DMD_AT(own, 0, j + 1);
  }
  const double complex eigenvalue = sums[1] / sums[0];
  if (!isnormal(cabs(eigenvalue))) {
    return 0;
  }
  double variance = 0;
  for (size_t j = lag; j + 1 < own.columns; j++) {
    const double complex news = DMD_AT(own, 0, j + 1) - eigenvalue * DMD_AT(own, 0, j);
    variance += follows[j] * dmd_squared_magnitude(taper[j] * DMD_AT(own, 0, j - lag) * news);
  }
  mode->eigenvalue = mode->paired ? CMPLX(creal(eigenvalue), fabs(cimag(eigenvalue))) : creal(eigenvalue);
  mode->logarithm = dmd_logarithm_near(mode->eigenvalue, 0.5 * M_PI * I);
  return sqrt(variance / (mode->paired ? 2 : 1)) / cabs(sums[1]);
}

double* dmd_settle_rates(dmd_scope* scope, dmd_model* model, const dmd_series* series) {
  const dmd_timeline* timeline = &series->timeline;
  const dmd_cmatrix all = misfits(scope, model, series);
  const double* taper = dmd_window_taper(scope, model);
  double* deviations = DMD_NEW(scope, double, all.rows);
  for (size_t i = 0; i < all.rows; i++) {
    dmd_mode* mode = &model->dynamics.modes[i];
    const dmd_cmatrix own = dmd_ccopy(scope, dmd_crows(model->expansion.coefficients, i, 1));
    dmd_scale(dmd_interleaved(own), 1 / dmd_cnorm(own));
    const dmd_cmatrix misfit = dmd_crows(all, i, 1);
    const double level = level_beside(model, misfit, cimag(mode->logarithm));
    const double white = white_level(misfit, timeline, cimag(mode->logarithm));
    deviations[i] = free_deviation(model, own, mode->paired, level);
    dmd_mode stepped = *mode;
    if (white > 0 && level > RED * white) {
      const double deviation = step_eigenvalue(model, own, timeline->follows, taper, &stepped);
      // Noise sustains only what would decay, and under a smooth drift the steps hold no news. Otherwise the
      // free run's rate is the better.
      *mode = deviation > deviations[i] && creal(stepped.logarithm) < 0 ? stepped : *mode;
      deviations[i] = fmax(deviations[i], deviation);
    }
    deviations[i] = fmin(deviations[i], M_PI);
  }
  dmd_measure_residuals(model, timeline->follows);
  return deviations;
}
