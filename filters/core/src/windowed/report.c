#include "windowed/report.h"

#include "dmd/windowed.h"
#include "model/build.h"
#include "support/distributions.h"

#include <math.h>

// More would not make a chart.
enum { CHARTED_TRACKS = 6 };

typedef enum quantity {
  FREQUENCY_LOW,
  FREQUENCY_HIGH,
  GROWTH_LOW,
  GROWTH_HIGH,
  AMPLITUDE,
  FREQUENCY,
  GROWTH,
  QUANTITIES
} quantity;

static const char* const NAMES[] = {"FrequencyLow", "FrequencyHigh", "GrowthRateLow", "GrowthRateHigh",
                                    "Amplitude",    "Frequency",     "GrowthRate"};

typedef struct report {
  dmd_model* model;
  const dmd_window* windows;
  size_t count;
  double half_width; // of an interval, in deviations
} report;

static double value_of(const report* self, const dmd_window_mode* mode, quantity which) {
  const double side = which == FREQUENCY_LOW || which == GROWTH_LOW ? -1 : which < AMPLITUDE;
  const double complex rate =
      (mode->logarithm + side * self->half_width * mode->deviation) / self->model->time_step;
  const bool growth = which == GROWTH_LOW || which == GROWTH_HIGH || which == GROWTH;
  return which == AMPLITUDE ? mode->amplitude : growth ? creal(rate) : fmax(cimag(rate), 0) / (2 * M_PI);
}

static double middle_time(const dmd_model* model, const dmd_window* window) {
  return (model->stamps[window->first] + model->stamps[window->first + window->count - 1]) / 2;
}

static double* column_named(dmd_scope* scope, dmd_sheet* sheet, const char* name) {
  const double* found = dmd_table_column(&sheet->table, name);
  return found != NULL ? (double*)found : dmd_sheet_add(scope, sheet, name);
}

static void add_eigenvalues(dmd_scope* scope, const report* self) {
  enum { MOST_COLUMNS = 48 };
  size_t rows = 0;
  for (size_t w = 0; w < self->count; w++) {
    rows += self->windows[w].mode_count;
  }
  dmd_sheet* sheet = dmd_model_add_table(scope, self->model, "Eigenvalues", rows, MOST_COLUMNS);
  double* times = dmd_sheet_add(scope, sheet, "Time");
  double* tracks = dmd_sheet_add(scope, sheet, "Track");
  double* runs = dmd_sheet_add(scope, sheet, "Run");
  size_t first = 0;
  for (const dmd_window* window = self->windows; window < self->windows + self->count; window++) {
    const dmd_table* own = window->eigenvalues;
    for (size_t c = 0; own != NULL && c < own->column_count; c++) {
      double* column = column_named(scope, sheet, own->names[c]);
      for (size_t i = 0; i < window->mode_count; i++) {
        column[first + i] = own->values[c * own->row_count + i];
      }
    }
    for (quantity which = 0; own != NULL && which <= AMPLITUDE; which++) {
      double* column = column_named(scope, sheet, NAMES[which]);
      for (size_t i = 0; i < window->mode_count; i++) {
        column[first + i] = value_of(self, &window->modes[i], which);
      }
    }
    for (size_t i = 0; i < window->mode_count; i++, first++) {
      times[first] = middle_time(self->model, window);
      tracks[first] = (double)window->modes[i].track;
      runs[first] = (double)self->model->run_labels[window->run] + 1;
    }
  }
}

// One row a window, and NaN where a track has no mode.
static void add_tracks(dmd_scope* scope, const report* self, size_t track_count) {
  const size_t charted = dmd_min(track_count, CHARTED_TRACKS);
  dmd_sheet* sheet = dmd_model_add_table(scope, self->model, "Tracks", self->count, 1 + charted * QUANTITIES);
  double* times = dmd_sheet_add(scope, sheet, "Time");
  for (size_t w = 0; w < self->count; w++) {
    times[w] = middle_time(self->model, &self->windows[w]);
  }
  for (size_t track = 1; track <= charted; track++) {
    for (quantity which = 0; which < QUANTITIES; which++) {
      double* column = dmd_sheet_add(
          scope, sheet, dmd_format(scope, &scope->scratch, "track%02zu_%s", track, NAMES[which]));
      for (size_t w = 0; w < self->count; w++) {
        column[w] = NAN;
        for (size_t i = 0; i < self->windows[w].mode_count; i++) {
          const dmd_window_mode* mode = &self->windows[w].modes[i];
          column[w] = mode->track == track ? value_of(self, mode, which) : column[w];
        }
      }
    }
  }
}

static void add_windows(dmd_scope* scope, const report* self) {
  const char* const names[] = {"Time", "StartTime", "EndTime", "Run", "Modes", "LeadingMode"};
  enum { COLUMNS = sizeof names / sizeof *names };
  const dmd_model* model = self->model;
  dmd_sheet* sheet = dmd_model_add_table(scope, self->model, "Windows", self->count, COLUMNS);
  for (size_t c = 0; c < COLUMNS; c++) {
    double* column = dmd_sheet_add(scope, sheet, names[c]);
    for (size_t w = 0; w < self->count; w++) {
      const dmd_window* window = &self->windows[w];
      column[w] = (const double[]){middle_time(model, window),
                                   model->stamps[window->first],
                                   model->stamps[window->first + window->count - 1],
                                   (double)model->run_labels[window->run] + 1,
                                   (double)window->mode_count,
                                   (double)window->leading}[c];
    }
  }
}

static void add_fields(dmd_scope* scope, dmd_model* model, const dmd_window* window, size_t group) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix coordinates = dmd_zeros(scope, window->shapes.rows, 1);
  for (size_t i = 0; i < window->mode_count; i++) {
    dmd_field field = {.label = dmd_format(scope, &scope->scratch, "mode%02zu", i + 1),
                       .role = DMD_ROLE_MODE,
                       .number = i + 1,
                       .group = group};
    for (field.part = DMD_REAL; field.part <= DMD_IMAG; field.part++) {
      for (size_t row = 0; row < coordinates.rows; row++) {
        const double complex value = DMD_AT(window->shapes, row, i);
        coordinates.data[row] = field.part == DMD_REAL ? creal(value) : cimag(value);
      }
      dmd_model_add_field(scope, model, field, coordinates);
    }
  }
  dmd_scratch_rewind(scope, mark);
}

void dmd_report_windows(dmd_scope* scope, dmd_model* model, const dmd_window* windows, size_t count,
                        size_t track_count, double credible_level) {
  const report self = {model, windows, count, dmd_normal_half_width(credible_level)};
  add_eigenvalues(scope, &self);
  add_tracks(scope, &self, track_count);
  add_windows(scope, &self);
  for (size_t w = 0; w < count; w++) {
    add_fields(scope, model, &windows[w], w + 1);
  }
}

size_t dmd_window_at(const dmd_model* model, double time) {
  const dmd_table* table = dmd_model_stored_table(model, "Windows");
  const double* times = table != NULL ? dmd_table_column(table, "Time") : NULL;
  const double* runs = table != NULL ? dmd_table_column(table, "Run") : NULL;
  size_t window = 0;
  while (times != NULL && window < table->row_count && runs[window] == runs[0] &&
         (window == 0 || !(time <= (times[window - 1] + times[window]) / 2))) {
    window++;
  }
  return window;
}

size_t dmd_window_leading_mode(const dmd_model* model, size_t window) {
  const dmd_table* table = dmd_model_stored_table(model, "Windows");
  return table != NULL && window > 0 && window <= table->row_count
             ? (size_t)dmd_table_column(table, "LeadingMode")[window - 1]
             : 0;
}
