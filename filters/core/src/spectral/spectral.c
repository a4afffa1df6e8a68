#include "dmd/spectral.h"

#include "model/build.h"
#include "spectral/bands.h"
#include "spectral/cross_spectra.h"

#include <math.h>

enum { CHARTED_MODES = 5 };

// What all ranks work out together, in scratch memory.
typedef struct work {
  const dmd_spectral_settings* settings;
  dmd_blocks blocks;
  double resolution;
  dmd_matrix power; // modes x frequencies, in the series' unit
  size_t frequency, mode;
  dmd_matrix weights; // on the steps, of the shown mode's two parts
} work;

static void check_settings(dmd_scope* scope, const dmd_spectral_settings* settings) {
  DMD_REQUIRE(scope, settings->overlap >= 0 && settings->overlap < 1, DMD_BAD_SETTING,
              "Overlap is %g. Set it to at least 0 and below 1, such as 0.5.", settings->overlap);
  DMD_REQUIRE(scope, settings->credible_level >= 0 && settings->credible_level < 1, DMD_BAD_SETTING,
              "CredibleLevel is %g. Set it between 0 and 1, such as 0.95.", settings->credible_level);
}

// A red spectrum is highest at its edge, which is no peak. It is taken only if the peaks are ripples far
// below it.
static size_t highest_peak(dmd_matrix power) {
  size_t highest = 1;
  size_t peak = 0;
  for (size_t k = 1; k < power.columns; k++) {
    const double own = DMD_AT(power, 0, k);
    // Frequency 0 has no mirror image to double it.
    const bool rises = own > DMD_AT(power, 0, k - 1) * (k == 1 ? 2 : 1);
    peak = rises && (peak == 0 || own > DMD_AT(power, 0, peak)) ? k : peak;
    highest = own > DMD_AT(power, 0, highest) ? k : highest;
  }
  return peak > 0 && DMD_AT(power, 0, peak) > 0.01 * DMD_AT(power, 0, highest) ? peak : highest;
}

static void choose_shown(dmd_scope* scope, work* self) {
  const dmd_spectral_settings* settings = self->settings;
  const double highest = (double)self->blocks.length / 2 * self->resolution;
  DMD_REQUIRE(
      scope, settings->shown_frequency >= 0 && settings->shown_frequency <= highest + self->resolution / 2,
      DMD_BAD_SETTING,
      "ShownFrequency is %g, but the frequencies reach from 0 to %g. Set it to 0 for the highest peak.",
      settings->shown_frequency, highest);
  DMD_REQUIRE(scope, settings->shown_mode <= self->power.rows, DMD_BAD_SETTING,
              "ShownMode is %zu, but each frequency has %zu mode%s. Set it to 0 for the strongest.",
              settings->shown_mode, self->power.rows, self->power.rows == 1 ? "" : "s");
  self->mode = dmd_max(settings->shown_mode, 1) - 1;
  self->frequency =
      settings->shown_frequency > 0
          ? dmd_min((size_t)lround(settings->shown_frequency / self->resolution), self->power.columns - 1)
          : highest_peak(self->power);
}

static const dmd_series* analyse(dmd_scope* scope, dmd_basis* basis, const void* arguments) {
  work* self = *(work* const*)arguments;
  const dmd_spectral_settings* settings = self->settings;
  check_settings(scope, settings);
  // No direction is too weak, since its frequency may hold nothing else.
  const dmd_settings common = {.rank = DMD_MAX_RANK,
                               .time_step = settings->common.time_step,
                               .subtract_mean = true,
                               .unscaled = settings->common.unscaled};
  const dmd_series* series = dmd_basis_series_along(scope, basis, &common, (dmd_matrix){0});
  const dmd_blocks* blocks = &self->blocks;
  self->blocks = dmd_plan_blocks(scope, &series->timeline, settings->block_length, settings->overlap);
  self->resolution = 1 / series->timeline.time_step / (double)blocks->length;
  const dmd_cross_spectra spectra = dmd_find_cross_spectra(scope, basis, series, blocks);
  self->power = spectra.eigenvalues;
  for (size_t k = 0; k < self->power.columns; k++) {
    const double sides = k == 0 || 2 * k == blocks->length ? 1 : 2;
    dmd_scale(dmd_columns(self->power, k, 1),
              sides * series->timeline.time_step / blocks->window_squares / (double)blocks->count);
  }
  choose_shown(scope, self);
  self->weights = dmd_step_weights(scope, blocks, self->frequency,
                                   dmd_blocks_of_mode(scope, &spectra, blocks, self->frequency, self->mode));
  return dmd_series_is_focused(basis) ? dmd_basis_refocus(scope, basis, self->weights) : series;
}

static void add_row(dmd_scope* scope, dmd_sheet* sheet, const char* name, dmd_matrix row) {
  dmd_assign(dmd_matrix_view(dmd_sheet_add(scope, sheet, name), 1, row.columns), row);
}

// One zero would keep a chart from its logarithmic axis.
static void add_curve(dmd_scope* scope, dmd_sheet* sheet, const char* name, dmd_matrix row) {
  double* values = dmd_sheet_add(scope, sheet, name);
  for (size_t k = 0; k < row.columns; k++) {
    values[k] = DMD_AT(row, 0, k) > 0 ? DMD_AT(row, 0, k) : NAN;
  }
}

static void add_tables(dmd_scope* scope, const work* self, double unit, dmd_model* model) {
  const size_t modes = self->power.rows;
  const size_t count = self->power.columns;
  const dmd_matrix power = dmd_copy(scope, self->power);
  dmd_scale(power, unit * unit);
  const dmd_matrix columns[] = {dmd_zeros(scope, modes, count), dmd_zeros(scope, modes, count), power,
                                dmd_zeros(scope, modes, count), dmd_zeros(scope, modes, count)};
  const char* const names[] = {"Mode", "Frequency", "Power", "PowerLow", "PowerHigh"};
  const dmd_matrix total = dmd_zeros(scope, 1, count);
  for (size_t k = 0; k < count; k++) {
    for (size_t mode = 0; mode < modes; mode++) {
      DMD_AT(columns[0], mode, k) = (double)mode + 1;
      DMD_AT(columns[1], mode, k) = (double)k * self->resolution;
      total.data[k] += DMD_AT(power, mode, k);
    }
  }
  const double level = self->settings->credible_level;
  dmd_find_bands(&self->blocks, level > 0 ? level : 0.95, power, columns[3], columns[4]);
  dmd_sheet* sheet = dmd_model_add_table(scope, model, "Modal Power", modes * count, 5);
  for (size_t c = 0; c < 5; c++) {
    dmd_assign(dmd_matrix_view(dmd_sheet_add(scope, sheet, names[c]), count, modes),
               dmd_transpose(scope, columns[c]));
  }

  sheet = dmd_model_add_table(scope, model, "Power Spectrum", count, 4 + CHARTED_MODES);
  add_row(scope, sheet, "Frequency", dmd_rows(columns[1], 0, 1));
  add_row(scope, sheet, "Power", total);
  add_curve(scope, sheet, "mode01_low", dmd_rows(columns[3], 0, 1));
  add_curve(scope, sheet, "mode01_high", dmd_rows(columns[4], 0, 1));
  for (size_t mode = 0; mode < dmd_min(modes, CHARTED_MODES); mode++) {
    add_curve(scope, sheet, dmd_format(scope, &scope->scratch, "mode%02zu", mode + 1),
              dmd_rows(power, mode, 1));
  }
}

// As a steady oscillation of the size that a tone with this power would have, so that it can be filmed.
static void add_shown_mode(dmd_scope* scope, const work* self, const dmd_series* series, dmd_model* model) {
  const dmd_blocks* blocks = &self->blocks;
  const dmd_matrix parts = dmd_product(scope, series->coordinates, 'N', self->weights, 'N');
  const double norm = dmd_norm(parts);
  bool paired = self->frequency > 0 && 2 * self->frequency < blocks->length;
  // A Hann window spreads a tone over 1.5 bins.
  const double size =
      sqrt((paired ? 2 : 1) * 1.5 * self->resolution * DMD_AT(self->power, self->mode, self->frequency));
  double complex logarithm = I * 2 * M_PI * (double)self->frequency / (double)blocks->length;
  const dmd_fit fit = {.count = 1,
                       .eigenvalues = &(double complex){cexp(logarithm)},
                       .logarithms = &logarithm,
                       .paired = &paired,
                       .modes = dmd_czeros(scope, parts.rows, 1),
                       .directions_used = parts.rows,
                       .amplitudes = dmd_czeros(scope, 1, model->run_count),
                       .coefficients = dmd_czeros(scope, 1, model->step_count)};
  for (size_t row = 0; row < parts.rows && norm > 0; row++) {
    fit.modes.data[row] = CMPLX(DMD_AT(parts, row, 0), DMD_AT(parts, row, 1)) / norm;
  }
  for (size_t run = 0; run < model->run_count; run++) {
    fit.amplitudes.data[run] = size;
    for (size_t j = model->run_starts[run]; j < model->run_starts[run + 1]; j++) {
      fit.coefficients.data[j] =
          size * cexp(logarithm * dmd_model_steps_between(model, model->run_starts[run], j));
    }
  }
  dmd_model_assemble(scope, model, series, &fit);
}

static void add_summary(dmd_scope* scope, const work* self, dmd_model* model) {
  const dmd_fact facts[] = {{"Steps", (double)model->step_count},
                            {"Runs", (double)model->run_count},
                            {"TimeStep", model->time_step},
                            {"StartTime", model->stamps[0]},
                            {"EndTime", model->stamps[model->run_starts[1] - 1]},
                            {"BlockLength", (double)self->blocks.length},
                            {"Blocks", (double)self->blocks.count},
                            {"ShownFrequency", (double)self->frequency * self->resolution},
                            {"ShownMode", (double)self->mode + 1}};
  const size_t count = sizeof facts / sizeof *facts;
  dmd_sheet* sheet = dmd_model_add_table(scope, model, "Summary", 1, count);
  for (size_t f = 0; f < count; f++) {
    *dmd_sheet_add(scope, sheet, facts[f].name) = facts[f].value;
  }
}

static void build(dmd_scope* scope, dmd_basis* basis, const dmd_series* series, const void* arguments,
                  dmd_model* model) {
  const work* self = *(work* const*)arguments;
  add_shown_mode(scope, self, series, model);
  add_tables(scope, self, series->unit, model);
  add_summary(scope, self, model);
  if (self->blocks.interpolated > 0) {
    dmd_warn(scope,
             "The steps are uneven, so %zu of %zu were interpolated between their neighbours. That lowers "
             "the power "
             "of oscillations with only a few steps a cycle.",
             self->blocks.interpolated, self->blocks.sample_count);
  }
  if (!dmd_series_is_focused(basis) && model->dropped_share > 1e-9) {
    dmd_warn(
        scope,
        "The basis could not keep every step, and %.3g%% of the energy is missing from the weak modes and "
        "frequencies. Raise MemoryLimit, or in situ Directions.",
        100 * model->dropped_share);
  }
}

dmd_status dmd_fit_spectral(dmd_context* context, dmd_basis* basis, const dmd_spectral_settings* settings,
                            dmd_model** model) {
  work self = {.settings = settings};
  return dmd_model_build(context, basis,
                         &(dmd_builder){build, &(work*){&self}, &settings->common, .series = analyse}, model);
}
