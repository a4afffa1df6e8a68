#include "windowed/merge.h"

#include <math.h>

// Two modes are one if, as functions of place and time, the cosine between them is above this. For modes of
// one shape that is a distance of about one cycle in the window.
static const double LEAST_LIKENESS = 1.0 / 3;
// In e-folds over the window. Past that, the weak end is lost in the errors of the strong one.
static const double MOST_FLATTENED = 4;

double* dmd_window_taper(dmd_scope* scope, const dmd_model* model) {
  const double length = dmd_model_steps_between(model, 0, model->step_count - 1) + 1;
  double* taper = DMD_NEW(scope, double, model->step_count);
  for (size_t j = 0; j < model->step_count; j++) {
    const double place = (dmd_model_steps_between(model, 0, j) + 0.5) / length;
    taper[j] = place * (1 - place);
  }
  return taper;
}

dmd_cmatrix dmd_free_runs(dmd_scope* scope, const dmd_model* model) {
  const dmd_cmatrix runs = dmd_czeros(scope, model->expansion.count, model->step_count);
  for (size_t j = 0; j < runs.columns; j++) {
    for (size_t i = 0; i < runs.rows; i++) {
      DMD_AT(runs, i, j) = dmd_model_free_run(model, i, 0, dmd_model_steps_between(model, 0, j));
    }
  }
  return runs;
}

// Entry (a, b) is the tapered sum over time of <y_a, y_b>, where y_i is shape i times its free run.
static dmd_cmatrix overlaps(dmd_scope* scope, dmd_cmatrix shapes, dmd_cmatrix in_time) {
  const dmd_cmatrix products = dmd_cproduct(scope, shapes, 'H', shapes, 'N');
  for (size_t b = 0; b < products.columns; b++) {
    for (size_t a = 0; a < products.rows; a++) {
      DMD_AT(products, a, b) *= DMD_AT(in_time, b, a);
    }
  }
  return products;
}

// Each mode joins the most alike of those that are stronger, so a faint one cannot link two others. A group
// is labelled with its strongest.
static size_t* find_groups(dmd_scope* scope, dmd_cmatrix overlap) {
  size_t* groups = DMD_NEW(scope, size_t, overlap.rows);
  for (size_t b = 0; b < overlap.rows; b++) {
    groups[b] = b;
    const double own = creal(DMD_AT(overlap, b, b));
    double most = LEAST_LIKENESS;
    for (size_t a = 0; a < overlap.rows; a++) {
      const double other = creal(DMD_AT(overlap, a, a));
      const double likeness = cabs(DMD_AT(overlap, a, b)) / (sqrt(own) * sqrt(other));
      if ((other > own || (other == own && a < b)) && likeness > most) {
        most = likeness;
        groups[b] = a;
      }
    }
  }
  for (size_t b = 0; b < overlap.rows; b++) {
    while (groups[groups[b]] != groups[b]) {
      groups[b] = groups[groups[b]];
    }
  }
  return groups;
}

// <y, dy/dt> / <y, y> for the sum y of a group's tapered runs. The mean growth is taken out of the weights,
// or the strong end of the window would speak for all of it.
static double complex rate_of_sum(dmd_scope* scope, const dmd_model* model, dmd_cmatrix runs,
                                  const size_t* groups, size_t group) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_cmatrix members = dmd_czeros(scope, runs.rows, runs.columns);
  for (size_t i = 0; i < runs.rows; i++) {
    if (groups[i] == group) {
      dmd_cassign(dmd_crows(members, i, 1), dmd_crows(runs, i, 1));
    }
  }
  const dmd_cmatrix shapes = model->expansion.shapes;
  const dmd_cmatrix along =
      dmd_cproduct(scope, dmd_cproduct(scope, shapes, 'H', shapes, 'N'), 'N', members, 'N');
  const double length = dmd_model_steps_between(model, 0, runs.columns - 1);
  double complex rate = model->dynamics.modes[group].logarithm;
  double growth = 0;
  for (int pass = 0; pass < 2; pass++) {
    double complex change = 0;
    double size = 0;
    for (size_t j = 0; j < runs.columns; j++) {
      const double weight = exp(-2 * growth * (dmd_model_steps_between(model, 0, j) - length / 2));
      for (size_t i = 0; i < runs.rows; i++) {
        const double complex product = weight * conj(DMD_AT(along, i, j)) * DMD_AT(members, i, j);
        change += product * model->dynamics.modes[i].logarithm;
        size += creal(product);
      }
    }
    rate = size > 0 ? change / size : rate;
    growth = fmin(fmax(creal(rate), -MOST_FLATTENED / length), MOST_FLATTENED / length);
  }
  dmd_scratch_rewind(scope, mark);
  return rate;
}

dmd_fit dmd_merge_modes(dmd_scope* scope, const dmd_model* model) {
  const size_t count = model->expansion.count;
  const double* taper = dmd_window_taper(scope, model);
  const dmd_cmatrix runs = dmd_free_runs(scope, model);
  for (size_t j = 0; j < runs.columns; j++) {
    dmd_scale(dmd_interleaved(dmd_ccolumns(runs, j, 1)), sqrt(taper[j]) / model->singular_values[0]);
  }
  const dmd_cmatrix in_time = dmd_cproduct(scope, runs, 'N', runs, 'H');
  const dmd_cmatrix overlap = overlaps(scope, model->expansion.shapes, in_time);
  const size_t* groups = find_groups(scope, overlap);
  dmd_fit fit = {.eigenvalues = DMD_NEW(scope, double complex, count),
                 .logarithms = DMD_NEW(scope, double complex, count),
                 .paired = DMD_NEW(scope, bool, count),
                 .modes = dmd_czeros(scope, model->singular_count, count),
                 .delays = model->dynamics.delays,
                 .directions_used = model->directions_used};
  const dmd_cmatrix parts = dmd_czeros(scope, count, 1);
  for (size_t group = 0; group < count; group++) {
    if (groups[group] != group) {
      continue;
    }
    double complex logarithm = rate_of_sum(scope, model, runs, groups, group);
    // The sum is an oscillation if its strongest mode is. Otherwise it may still alternate at every step.
    const bool paired = model->dynamics.modes[group].paired;
    logarithm = CMPLX(creal(logarithm), paired                        ? fabs(cimag(logarithm))
                                        : cimag(logarithm) > M_PI / 2 ? M_PI
                                                                      : 0);
    // The shape is the part of the sum that turns at this rate.
    for (size_t i = 0; i < count; i++) {
      parts.data[i] = 0;
      for (size_t j = 0; j < runs.columns && groups[i] == group; j++) {
        parts.data[i] += DMD_AT(runs, i, j) * sqrt(taper[j]) *
                         cexp(-I * cimag(logarithm) * dmd_model_steps_between(model, 0, j));
      }
    }
    const dmd_cmatrix shape = dmd_ccolumns(fit.modes, fit.count, 1);
    dmd_cgemm(1, model->expansion.shapes, 'N', parts, 'N', 0, shape);
    for (size_t row = 0; row < shape.rows && !paired; row++) {
      shape.data[row] = creal(shape.data[row]);
    }
    fit.paired[fit.count] = paired;
    fit.logarithms[fit.count] = logarithm;
    fit.eigenvalues[fit.count++] = cexp(logarithm);
  }
  fit.modes.columns = fit.count;
  return fit;
}
