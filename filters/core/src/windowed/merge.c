#include "windowed/merge.h"

#include <math.h>

// Two modes are one if, as functions of place and time, the cosine between them is above this. For modes of
// one shape that is a distance of about 0.8 cycles in the window.
static const double LEAST_LIKENESS = 0.5;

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

// Labels each mode with the first of its group.
static size_t* find_groups(dmd_scope* scope, dmd_cmatrix overlap) {
  size_t* groups = DMD_NEW(scope, size_t, overlap.rows);
  for (size_t b = 0; b < overlap.rows; b++) {
    groups[b] = b;
    for (size_t a = 0; a < b; a++) {
      const double sizes = sqrt(creal(DMD_AT(overlap, a, a))) * sqrt(creal(DMD_AT(overlap, b, b)));
      const size_t kept = dmd_min(groups[a], groups[b]);
      const size_t gone = dmd_max(groups[a], groups[b]);
      for (size_t i = 0; i <= b && cabs(DMD_AT(overlap, a, b)) > LEAST_LIKENESS * sizes; i++) {
        groups[i] = groups[i] == gone ? kept : groups[i];
      }
    }
  }
  return groups;
}

// <y, dy/dt> / <y, y> for the sum y of a group.
static double complex rate_of_sum(const dmd_model* model, dmd_cmatrix overlap, const size_t* groups,
                                  size_t group) {
  double complex change = 0;
  double size = 0;
  for (size_t b = group; b < overlap.rows; b++) {
    for (size_t a = group; a < overlap.rows && groups[b] == group; a++) {
      change += groups[a] == group ? DMD_AT(overlap, a, b) * model->dynamics.modes[b].logarithm : 0;
      size += groups[a] == group ? creal(DMD_AT(overlap, a, b)) : 0;
    }
  }
  return size > 0 ? change / size : model->dynamics.modes[group].logarithm;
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
    double complex logarithm = rate_of_sum(model, overlap, groups, group);
    bool paired = true;
    for (size_t i = group; i < count; i++) {
      paired &= groups[i] != group || model->dynamics.modes[i].paired;
    }
    // With a real mode in it, the sum is no oscillation unless it alternates at every step.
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
