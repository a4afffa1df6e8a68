#include "windowed/window.h"

#include "linear/optimized.h"
#include "support/threads.h"
#include "windowed/merge.h"

#include <math.h>

typedef struct fitting {
  const dmd_series* record;
  const dmd_settings* settings;
  dmd_window* window;
  dmd_model* found;
  dmd_model* merged;
} fitting;

static dmd_model* assemble(dmd_scope* scope, dmd_model** owner, const dmd_series* series,
                           const dmd_fit* fit) {
  dmd_model* model = dmd_model_create(scope, owner);
  dmd_model_describe_series(scope, model, series);
  dmd_model_assemble(scope, model, series, fit);
  DMD_REQUIRE(scope, dmd_model_is_sound(model), DMD_NUMERICAL_FAILURE, "The modes of a window overflow.");
  return model;
}

// What the free runs leave of the series, along each shape: count x steps, in the unit of the coefficients.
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
    dmd_scale(dmd_interleaved(dmd_crows(along, i, 1)), 1 / pow(dmd_cnorm(dmd_ccolumns(shapes, i, 1)), 2));
  }
  return along;
}

// The Cramer-Rao bound of a mode's rates, for the level that the misfit has beside the mode's frequency. A
// rate that changes within the window leaves a misfit too, and so widens it.
static double deviation_of(const dmd_model* model, size_t mode, dmd_cmatrix misfit, double amplitude) {
  // On each side. The fitted rate takes up about one bin's worth.
  enum { BINS = 8 };
  const size_t steps = model->step_count;
  const double length = dmd_model_steps_between(model, 0, steps - 1) + 1;
  double level = 0;
  for (int bin = 0; bin < 2 * BINS; bin++) {
    const double offset = (bin < BINS ? 1 : -1) * (1 + bin % BINS) * 2 * M_PI / length;
    const double frequency = cimag(model->dynamics.modes[mode].logarithm) + offset;
    double complex sum = 0;
    for (size_t j = 0; j < steps; j++) {
      sum += DMD_AT(misfit, 0, j) / amplitude * cexp(-I * frequency * dmd_model_steps_between(model, 0, j));
    }
    level += dmd_squared_magnitude(sum) / (double)steps / (2 * BINS - 1);
  }
  double moments[3] = {0};
  for (size_t j = 0; j < steps; j++) {
    const double time = dmd_model_steps_between(model, 0, j);
    const double power = dmd_squared_magnitude(DMD_AT(model->expansion.coefficients, mode, j) / amplitude);
    moments[0] += power;
    moments[1] += power * time;
    moments[2] += power * time * time;
  }
  const double spread = moments[2] - moments[1] * moments[1] / moments[0];
  return fmin(sqrt((model->dynamics.modes[mode].paired ? 2 : 1) * level / spread), M_PI);
}

// The tapered geometric mean of the coefficients, which for a steady rate of growth is the size at the
// middle.
static double middle_amplitude(const dmd_model* model, size_t mode, const double* taper) {
  double sum = 0;
  double weight = 0;
  for (size_t j = 0; j < model->step_count; j++) {
    const double size = cabs(DMD_AT(model->expansion.coefficients, mode, j));
    sum += size > 0 ? taper[j] * log(size) : 0;
    weight += size > 0 ? taper[j] : 0;
  }
  return weight > 0 ? exp(sum / weight) : 0;
}

static void fit_window(dmd_scope* scope, void* arguments) {
  fitting* self = arguments;
  dmd_window* window = self->window;
  const dmd_series series = dmd_series_cut(scope, self->record, window->first, window->count);
  const dmd_fit fit = dmd_optimized_fit(scope, &series, self->settings);
  const dmd_model* found = assemble(scope, &self->found, &series, &fit);
  dmd_fit merged = dmd_merge_modes(scope, found);
  merged.parallel_modes = fit.parallel_modes;
  const dmd_model* model =
      merged.count < fit.count ? assemble(scope, &self->merged, &series, &merged) : found;

  const size_t count = model->expansion.count;
  const double* taper = dmd_window_taper(scope, model);
  const dmd_cmatrix misfit = misfits(scope, model, &series);
  window->modes = dmd_arena_allocate(scope, &window->arena, count, sizeof *window->modes);
  for (size_t i = 0; i < count; i++) {
    const dmd_mode* mode = &model->dynamics.modes[i];
    const double amplitude = middle_amplitude(model, i, taper);
    const double deviation = deviation_of(model, i, dmd_crows(misfit, i, 1), amplitude);
    window->modes[i] = (dmd_window_mode){.logarithm = mode->logarithm,
                                         .deviation = CMPLX(deviation, mode->paired ? deviation : 0),
                                         .paired = mode->paired,
                                         .energy = mode->energy,
                                         .amplitude = amplitude * series.unit};
  }
  const size_t rows = series.to_whole.rows;
  window->shapes = dmd_cmatrix_view(
      dmd_arena_allocate(scope, &window->arena, rows * count, sizeof(double complex)), rows, count);
  dmd_cgemm(1, dmd_complex(scope, series.to_whole), 'N', model->expansion.shapes, 'N', 0, window->shapes);
  window->leading = dmd_model_leading_mode(model);
  const dmd_status status = dmd_model_table(scope->context, model, "Eigenvalues", NULL, &window->eigenvalues);
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", scope->context->message);
  window->mode_count = count;
}

static void fit_task(dmd_scope* scope, size_t index, void* arguments) {
  const fitting* all = arguments;
  fitting own = {all->record, all->settings, &all->window[index], NULL, NULL};
  dmd_context quiet = {.threads = 1};
  const dmd_status status = dmd_run(&quiet, fit_window, &own);
  dmd_model_destroy(own.found);
  dmd_model_destroy(own.merged);
  DMD_REQUIRE(scope, status != DMD_NO_MEMORY && status != DMD_BAD_SETTING, status, "%s", quiet.message);
  dmd_progress(scope,
               (double)(own.window->first + own.window->count) / (double)all->record->coordinates.columns);
}

void dmd_fit_windows(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                     dmd_window* windows, size_t count) {
  dmd_parallel_for(scope, count, fit_task, &(fitting){series, settings, windows, NULL, NULL});
}

void dmd_release_windows(dmd_window* windows, size_t count) {
  for (size_t w = 0; w < count; w++) {
    dmd_table_destroy(windows[w].eigenvalues);
    dmd_arena_release(&windows[w].arena);
    windows[w] = (dmd_window){.first = windows[w].first, .count = windows[w].count, .run = windows[w].run};
  }
}
