// The spectrum as one table for a line chart. All series share the column X; a NaN breaks a line.
#include "model/posterior.h"

#include <math.h>

enum { CIRCLE_SEGMENTS = 360, ELLIPSE_SEGMENTS = 64 };

typedef struct chart {
  double *x, *eigenvalues, *circle, *ellipses, *modes;
  size_t rows;
} chart;

// Adds a row. A NULL series leaves a break in every line.
static void plot(chart* into, double* series, double complex point, double mode) {
  const size_t row = into->rows++;
  into->eigenvalues[row] = into->circle[row] = into->ellipses[row] = NAN;
  into->x[row] = creal(point);
  into->modes[row] = mode;
  if (series != NULL) {
    series[row] = cimag(point);
  }
}

// {d : d^T C^-1 d = -2 ln(1 - level)} about the mean, or the interval of a cloud that lies on a line.
static void trace_ellipse(dmd_scope* scope, dmd_cloud cloud, double level, double complex* outline) {
  const dmd_moments moments = dmd_cloud_moments(cloud);
  double complex center = moments.mean;
  double complex first_axis = 0;
  double complex second_axis = 0;
  if (moments.real_variance > 0 && moments.imaginary_variance > 0) {
    // The columns of C's Cholesky factor.
    const double radius = sqrt(-2 * log1p(-level));
    const double slope = moments.covariance / sqrt(moments.real_variance);
    first_axis = radius * CMPLX(sqrt(moments.real_variance), slope);
    second_axis = radius * CMPLX(0, sqrt(fmax(moments.imaginary_variance - slope * slope, 0)));
  } else {
    const dmd_interval interval = dmd_cloud_interval(scope, cloud, level);
    center = (interval.high + interval.low) / 2;
    first_axis = (interval.high - interval.low) / 2;
  }
  for (size_t k = 0; k <= ELLIPSE_SEGMENTS; k++) {
    const double angle = 2 * M_PI * (double)(k % ELLIPSE_SEGMENTS) / ELLIPSE_SEGMENTS;
    outline[k] = center + first_axis * cos(angle) + second_axis * sin(angle);
  }
}

static void plot_ellipses(dmd_scope* scope, const dmd_model* model, const dmd_view* view, chart* into) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t i = 0; i < model->expansion.count; i++) {
    double complex outline[ELLIPSE_SEGMENTS + 1];
    trace_ellipse(scope,
                  view->continuous_plane ? dmd_rate_draws(scope, model, i)
                                         : dmd_eigenvalue_draws(scope, model, i),
                  view->credible_level, outline);
    for (int mirrored = 0; mirrored <= (model->dynamics.modes[i].paired && !view->continuous_plane);
         mirrored++) {
      plot(into, NULL, outline[0], NAN);
      for (size_t k = 0; k <= ELLIPSE_SEGMENTS; k++) {
        plot(into, into->ellipses, mirrored ? conj(outline[k]) : outline[k], (double)i + 1);
      }
    }
    dmd_scratch_rewind(scope, mark);
  }
}

// In the continuous plane the unit circle is the line of zero growth.
static void plot_circle(const dmd_model* model, bool continuous, chart* into) {
  double highest = 0;
  for (size_t i = 0; i < model->expansion.count; i++) {
    highest = fmax(highest, creal(dmd_rates(model, model->dynamics.modes[i].logarithm)));
  }
  const double extent = highest > 0 ? 1.05 * highest : 0.5 / model->time_step;
  for (size_t k = 0; k <= CIRCLE_SEGMENTS; k++) {
    const double share = (double)k / CIRCLE_SEGMENTS;
    plot(into, into->circle, continuous ? share * extent : cexp(2 * M_PI * I * share), NAN);
  }
}

void dmd_tabulate_spectrum(dmd_scope* scope, const dmd_model* model, const dmd_view* view, dmd_sheet* sheet) {
  const bool continuous = view->continuous_plane;
  size_t points = 0;
  for (size_t i = 0; i < model->expansion.count; i++) {
    points += model->dynamics.modes[i].paired && !continuous ? 2 : 1;
  }
  const size_t ellipse_rows = dmd_model_is_bayesian(model) ? points * (ELLIPSE_SEGMENTS + 2) : 0;
  dmd_sheet_reserve(scope, sheet, points + CIRCLE_SEGMENTS + 1 + ellipse_rows, 5);
  chart into = {0};
  into.x = dmd_sheet_add(scope, sheet, "X");
  into.eigenvalues = dmd_sheet_add(scope, sheet, "Eigenvalues");
  into.circle = dmd_sheet_add(scope, sheet, "UnitCircle");
  into.ellipses = dmd_sheet_add(scope, sheet, "Ellipses");
  into.modes = dmd_sheet_add(scope, sheet, "Mode");
  for (size_t i = 0; i < model->expansion.count; i++) {
    const dmd_mode* mode = &model->dynamics.modes[i];
    plot(&into, into.eigenvalues, continuous ? dmd_rates(model, mode->logarithm) : dmd_shown_eigenvalue(mode),
         (double)i + 1);
    if (mode->paired && !continuous) {
      plot(&into, into.eigenvalues, conj(dmd_shown_eigenvalue(mode)), (double)i + 1);
    }
  }
  plot_circle(model, continuous, &into);
  if (ellipse_rows > 0) {
    plot_ellipses(scope, model, view, &into);
  }
}
