// Welch's estimate: the mean periodogram of Hann windows that overlap by at least half, summed over the
// coordinates.
#include "model/power.h"

#include "model/build.h"
#include "model/expansion.h"
#include "model/resample.h"
#include "support/decompose.h"
#include "support/fourier.h"
#include "support/threads.h"

#include <math.h>

// A short record is one window, since its lines need all the resolution that there is.
enum {
  LONGEST_WHOLE = 256,
  LONGEST_WINDOW = 16384,
  WINDOWS_IN_RECORD = 4,
  TASK_ROWS = 32,
  WORTH_A_THREAD = 1 << 14
};

typedef struct welch {
  const dmd_model* model;
  double spacing;
  size_t window;     // steps
  size_t length;     // of the transform
  dmd_matrix values; // any x m
  size_t task_rows;
  double unit;
  dmd_matrix sums; // frequencies x tasks
} welch;

static double* hann_window(dmd_scope* scope, size_t length) {
  double* taper = DMD_NEW(scope, double, length);
  for (size_t j = 0; j < length; j++) {
    taper[j] = pow(sin(M_PI * ((double)j + 0.5) / (double)length), 2);
  }
  return taper;
}

static void add_periodogram(dmd_scope* scope, const welch* self, dmd_matrix window, const double* taper,
                            double weight, double* sums) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix tapered = dmd_copy(scope, window);
  for (size_t j = 0; j < window.columns; j++) {
    dmd_scale(dmd_columns(tapered, j, 1), taper[j]);
  }
  dmd_add_squared_transforms(scope, sums, self->sums.rows, weight, tapered, self->length);
  dmd_scratch_rewind(scope, mark);
}

static void sum_rows(dmd_scope* scope, size_t task, void* arguments) {
  const welch* self = arguments;
  const size_t first = task * self->task_rows;
  const dmd_matrix rows = dmd_rows(self->values, first, dmd_min(self->task_rows, self->values.rows - first));
  const dmd_matrix centered = dmd_centered(scope, rows);
  dmd_scale(centered, 1 / self->unit);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < self->model->run_count; run++) {
    const dmd_instants steps = dmd_run_instants(scope, self->model, run);
    const dmd_matrix even =
        dmd_resample(scope, dmd_columns(centered, self->model->run_starts[run], steps.count), steps,
                     dmd_even_instants(scope, steps, self->spacing));
    const size_t window = dmd_min(self->window, even.columns);
    const size_t slack = even.columns - window;
    const size_t count = 1 + (2 * slack + window - 1) / window;
    const double* taper = hann_window(scope, window);
    for (size_t k = 0; k < count; k++) {
      add_periodogram(scope, self, dmd_columns(even, k * slack / dmd_max(count - 1, 1), window), taper,
                      (double)steps.count / (double)(count * window), &DMD_AT(self->sums, 0, task));
    }
    dmd_scratch_rewind(scope, mark);
  }
}

static double sides_at(size_t frequency, size_t count) {
  return frequency == 0 || frequency + 1 == count ? 1 : 2;
}

// Fills in a density, and returns the sum of its values. Its scale is the same for any rows of one model.
static double estimate(dmd_scope* scope, welch self, dmd_matrix values, dmd_matrix density) {
  self.values = values;
  self.task_rows = dmd_max(TASK_ROWS, WORTH_A_THREAD / values.columns);
  self.sums = dmd_zeros(scope, density.rows, (values.rows + self.task_rows - 1) / self.task_rows);
  dmd_parallel_for(scope, self.sums.columns, sum_rows, &self);
  double total = 0;
  for (size_t task = 0; task < self.sums.columns; task++) {
    for (size_t k = 0; k < density.rows; k++) {
      const double power = sides_at(k, density.rows) * DMD_AT(self.sums, k, task);
      density.data[k] += power;
      total += power;
    }
  }
  return total;
}

static size_t choose_window(const dmd_model* model, double spacing) {
  double longest = 0;
  for (size_t run = 0; run < model->run_count; run++) {
    longest =
        fmax(longest, dmd_model_steps_between(model, model->run_starts[run], model->run_starts[run + 1] - 1));
  }
  const size_t steps = (size_t)round(longest / spacing) + 1;
  return dmd_min(dmd_min(steps, LONGEST_WINDOW), dmd_max(steps / WINDOWS_IN_RECORD, LONGEST_WHOLE));
}

void dmd_add_power_spectrum(dmd_scope* scope, dmd_model* model, const dmd_series* series) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  welch self = {.model = model, .spacing = dmd_grid_spacing(model), .unit = series->singular_values[0]};
  self.window = choose_window(model, self.spacing);
  // An even length, so that the last row is the Nyquist frequency.
  self.length = 2 * dmd_fast_fourier_length((self.window + 1) / 2);
  const size_t count = self.length / 2 + 1;
  dmd_sheet* sheet = dmd_model_add_table(scope, model, "Power Spectrum", count, 3);
  double* frequencies = dmd_sheet_add(scope, sheet, "Frequency");
  double* power = dmd_sheet_add(scope, sheet, "Power");
  double* model_power = dmd_sheet_add(scope, sheet, "ModelPower");
  const double total = estimate(scope, self, series->coordinates, dmd_matrix_view(power, count, 1));
  const dmd_matrix modes = dmd_mode_columns(scope, model);
  const dmd_matrix in_span = dmd_product(scope, dmd_pivoted_qr(scope, modes, 0).q, 'T', modes, 'N');
  estimate(scope, self, dmd_sum_modes(scope, model, in_span, model->expansion.coefficients),
           dmd_matrix_view(model_power, count, 1));

  // The windows weigh the steps unequally, so the level is set by Parseval's theorem. What the basis dropped
  // is white.
  const double resolution = 1 / ((double)self.length * self.spacing * model->time_step);
  const double to_density = pow(self.unit * series->unit, 2) / (double)model->step_count / resolution;
  const double dropped = series->dropped_energy / self.unit / self.unit;
  const double scale = total > 0 ? pow(dmd_fluctuation(series->coordinates) / self.unit, 2) / total : 0;
  for (size_t k = 0; k < count; k++) {

    frequencies[k] = resolution * (double)k;
    power[k] = to_density * (scale * power[k] + dropped * sides_at(k, count) / (double)self.length);
    model_power[k] *= to_density * scale;
  }
  dmd_scratch_rewind(scope, mark);
}
