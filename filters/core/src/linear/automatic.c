#include "linear/automatic.h"

#include <math.h>

dmd_fit dmd_fit_of_exponents(dmd_scope* scope, const dmd_series* series, dmd_exponents exponents) {
  const size_t count = exponents.count;
  const dmd_fit fit = {.count = count,
                       .eigenvalues = DMD_NEW(scope, double complex, count),
                       .logarithms = DMD_NEW(scope, double complex, count),
                       .paired = DMD_NEW(scope, bool, count),
                       .modes = dmd_czeros(scope, series->coordinates.rows, count),
                       .parallel_modes = true};
  for (size_t i = 0; i < count; i++) {
    const dmd_exponent exponent = exponents.at[i];
    fit.paired[i] = exponent.paired;
    // Off the grid, a sign that flips at each usual lapse is shown as one that flips at each time step.
    const double frequency = exponent.paired ? cimag(exponent.rate) : M_PI * (cimag(exponent.rate) > 0);
    fit.logarithms[i] = CMPLX(creal(exponent.rate), frequency);
    fit.eigenvalues[i] = dmd_power((dmd_exponent){fit.logarithms[i], exponent.paired, false}, 1);
  }
  return fit;
}

dmd_fit dmd_fit_of_structure(dmd_scope* scope, const dmd_series* series, const dmd_structure* structure) {
  const size_t count = structure->count;
  const dmd_exponents exponents = {DMD_NEW(scope, dmd_exponent, count), count};
  for (size_t i = 0; i < count; i++) {
    exponents.at[i] = structure->modes[i].exponent;
  }
  dmd_fit fit = dmd_fit_of_exponents(scope, series, exponents);
  fit.delays = structure->delays;
  fit.directions_used = structure->directions;
  fit.driven = DMD_NEW(scope, double, count);
  fit.drift = DMD_NEW(scope, double, count);
  fit.change = structure->change;
  fit.coefficients = dmd_czeros(scope, count, structure->clock.steps);
  fit.filtered = dmd_czeros(scope, count, structure->clock.steps);
  fit.schedule = structure->schedule;
  fit.gains = dmd_czeros(scope, count, fit.schedule != NULL ? fit.schedule->values.rows : 0);
  for (size_t i = 0; i < count; i++) {
    const dmd_found_mode* mode = &structure->modes[i];
    if (mode->gains != NULL) {
      dmd_cassign(dmd_crows(fit.gains, i, 1), dmd_cmatrix_view(mode->gains, 1, fit.gains.columns));
    }
    fit.driven[i] = mode->driven;
    fit.drift[i] = mode->drift;
    fit.drifts = fit.drifts || mode->drifts;
    dmd_cassign(dmd_ccolumns(fit.modes, i, 1), dmd_cmatrix_view(mode->shape, fit.modes.rows, 1));
    dmd_cassign(dmd_crows(fit.coefficients, i, 1),
                dmd_cmatrix_view(mode->coefficients, 1, fit.coefficients.columns));
    dmd_cassign(dmd_crows(fit.filtered, i, 1),
                dmd_cmatrix_view(mode->filtered != NULL ? mode->filtered : mode->coefficients, 1,
                                 fit.filtered.columns));
  }
  return fit;
}

void dmd_warn_if_cut(dmd_scope* scope, const dmd_settings* settings, size_t rank, size_t delays) {
  if (rank < (size_t)settings->rank) {
    dmd_warn(scope,
             "Rank was cut from %d to %zu: that is all that these steps hold above rounding error with "
             "Delays = %zu.",
             settings->rank, rank, delays);
  }
}
