// The choice of modes, run and times.
#include "reconstruction/reconstruction.h"

#include "model/expansion.h"
#include "model/posterior.h"

#include <math.h>

typedef struct create_call {
  const dmd_model* model;
  const dmd_reconstruction_settings* settings;
  const dmd_field_piece* pieces;
  size_t piece_count;
  dmd_reconstruction* result;
} create_call;

static double frequency(const dmd_model* model, size_t mode) {
  return creal(dmd_rates(model, model->dynamics.modes[mode].logarithm));
}

static size_t run_length(const dmd_reconstruction* self) {
  return self->model->run_starts[self->run + 1] - self->model->run_starts[self->run];
}

static size_t find_run(dmd_scope* scope, const dmd_model* model, int number) {
  for (size_t run = 0; run < model->run_count; run++) {
    if (number == 0 || (number > 0 && model->run_labels[run] == (size_t)number - 1)) {
      return run;
    }
  }
  dmd_fail(scope, DMD_BAD_SETTING, "Run is %d, but the model's runs are numbered from %zu to %zu.", number,
           model->run_labels[0] + 1, model->run_labels[model->run_count - 1] + 1);
}

// Returns whether there is any.
static bool choose_modes(dmd_scope* scope, dmd_reconstruction* self,
                         const dmd_reconstruction_settings* settings) {
  const dmd_model* model = self->model;
  const double low = settings->frequency_band[0];
  const double high = settings->frequency_band[1];
  const bool banded = low != 0 || high != 0;
  DMD_REQUIRE(scope, model->expansion.count > 0 || model->centered, DMD_BAD_INPUT,
              "The model has no modes to reconstruct from, since no dynamics were found. Set Rank in the "
              "decomposition to fit modes anyway.");
  DMD_REQUIRE(scope, low <= high, DMD_BAD_SETTING,
              "FrequencyBand is [%g, %g]. Give the lower end first, or [0, 0] for all frequencies.", low,
              high);
  self->chosen = dmd_arena_allocate(scope, &self->arena, model->expansion.count, sizeof(bool));
  for (size_t k = 0; k < settings->mode_count; k++) {
    const int number = settings->modes[k];
    DMD_REQUIRE(scope, number >= 1 && (size_t)number <= model->expansion.count, DMD_BAD_SETTING,
                "Modes lists %d, but the model has %zu modes, numbered from 1.", number,
                model->expansion.count);
    self->chosen[number - 1] = true;
  }
  size_t count = 0;
  for (size_t i = 0; i < model->expansion.count; i++) {
    self->chosen[i] = (self->chosen[i] || settings->mode_count == 0) &&
                      (!banded || (frequency(model, i) >= low && frequency(model, i) <= high));
    count += self->chosen[i];
  }
  // A subtracted mean counts as a mode of frequency 0 that has no number.
  self->with_mean = model->centered && settings->mode_count == 0 && low <= 0 && high >= 0;
  self->all_chosen = count == model->expansion.count && self->with_mean == model->centered;
  return count > 0 || self->with_mean;
}

// A band between the modes' frequencies still holds the flanks of those that noise drives.
static void choose_content(dmd_scope* scope, dmd_reconstruction* self,
                           const dmd_reconstruction_settings* settings) {
  const bool listed = settings->mode_count > 0;
  bool holds_any = choose_modes(scope, self, settings);
  self->steps = dmd_run_coefficients(self->model, self->run);
  if (self->coefficients == DMD_COEFFICIENTS_FITTED && !self->all_chosen && self->steps.rows > 0 &&
      dmd_model_has(self->model, DMD_PART_DYNAMICS)) {
    const double rounding = 1e-10;
    holds_any |= dmd_filter_chosen_modes(scope, self, listed ? NULL : settings->frequency_band) > rounding;
  }
  DMD_REQUIRE(scope, holds_any, DMD_BAD_SETTING,
              "FrequencyBand [%g, %g] holds none of the %smodes. Widen it, or set it to [0, 0] for all "
              "frequencies.",
              settings->frequency_band[0], settings->frequency_band[1], listed ? "listed " : "");
}

// The cycle is that of the strongest chosen oscillation. Without a list of modes, that one is shown alone.
static void choose_cycle(dmd_scope* scope, dmd_reconstruction* self, bool listed) {
  const dmd_model* model = self->model;
  size_t mode = dmd_max(dmd_model_leading_mode(model), 1) - 1;
  if (listed || model->expansion.count == 0 || !self->chosen[mode] || !(frequency(model, mode) > 0)) {
    for (mode = 0; mode < model->expansion.count && !(self->chosen[mode] && frequency(model, mode) > 0);
         mode++) {
    }
  }
  DMD_REQUIRE(
      scope, mode < model->expansion.count && isfinite(1 / frequency(model, mode)), DMD_BAD_SETTING,
      "Coefficients is One Cycle, but none of the chosen modes oscillates. Put one whose Frequency is "
      "above 0 in Modes, or use Free Run.");
  self->period = 1 / frequency(model, mode);
  for (size_t i = 0; i < model->expansion.count && !listed; i++) {
    self->chosen[i] = i == mode;
  }
  self->with_mean = self->all_chosen = false;
}

void dmd_require_field(dmd_scope* scope, const dmd_reconstruction* reconstruction, size_t field) {
  for (size_t k = 0; k < reconstruction->piece_count; k++) {
    const dmd_field_piece* piece = &reconstruction->pieces[k];
    DMD_REQUIRE(
        scope, piece->fields[field] != NULL || piece->tuples == 0, DMD_BAD_INPUT,
        "The array '%s_%s' is missing. Keep the arrays of the Modes output when you filter or save it.",
        piece->name, dmd_model_field_name(reconstruction->model, field));
  }
}

static void copy_pieces(dmd_scope* scope, dmd_reconstruction* self, const dmd_field_piece* pieces,
                        size_t count) {
  const dmd_field_list* fields = &self->model->fields;
  self->pieces = dmd_arena_copy(scope, &self->arena, pieces, count, sizeof *pieces);
  self->piece_count = count;
  for (dmd_field_piece* piece = self->pieces; piece < self->pieces + count; piece++) {
    piece->name = dmd_format(scope, &self->arena, "%s", piece->name);
    piece->fields = dmd_arena_copy(scope, &self->arena, piece->fields, fields->count, sizeof(double*));
  }
  for (size_t field = 0; field < self->model->expansion.count * fields->per_mode; field++) {
    if (self->band_passed || self->chosen[field / fields->per_mode]) {
      dmd_require_field(scope, self, field);
    }
  }
  for (size_t i = 0; i < self->model->kernel.feedback.weights.rows && dmd_feeds_back(self, INFINITY); i++) {
    dmd_require_field(scope, self, fields->first_direction + i);
  }
  if (self->with_mean) {
    dmd_require_field(scope, self, fields->mean);
  }
}

bool dmd_has_field(const dmd_reconstruction* self, size_t field) {
  for (size_t k = 0; k < self->piece_count && field != SIZE_MAX; k++) {
    if (self->pieces[k].fields[field] == NULL && self->pieces[k].tuples > 0) {
      return false;
    }
  }
  return true;
}

// The blend and the deviation need more fields than the values do. They are left out if those were.
static void prepare_forecast(dmd_scope* scope, dmd_reconstruction* self) {
  const dmd_model* model = self->model;
  const dmd_field_list* fields = &model->fields;
  if (!dmd_model_has(model, DMD_PART_FORECAST) || self->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    return;
  }
  bool blendable =
      fields->last != SIZE_MAX && dmd_has_field(self, fields->last) && dmd_has_field(self, fields->average);
  for (size_t k = 0; k < model->forecast.late_directions.columns; k++) {
    blendable = blendable && dmd_has_field(self, fields->first_late + k);
  }
  bool whole = dmd_has_field(self, fields->misfit) && dmd_has_field(self, fields->mean);
  for (size_t i = 0; i < model->expansion.count; i++) {
    whole =
        whole && dmd_has_field(self, i * fields->per_mode) && dmd_has_field(self, i * fields->per_mode + 1);
  }
  if (self->all_chosen && self->coefficients == DMD_COEFFICIENTS_FITTED) {
    self->blends = blendable;
    self->best = whole ? self : NULL;
  } else if (whole && model->kernel.feedback.weights.rows == 0) {
    dmd_reconstruction* best = self->best = dmd_arena_copy(scope, &self->arena, self, 1, sizeof *self);
    best->coefficients = DMD_COEFFICIENTS_FITTED;
    best->steps = dmd_run_coefficients(model, self->run);
    best->chosen = dmd_arena_allocate(scope, &self->arena, model->expansion.count, sizeof(bool));
    for (size_t i = 0; i < model->expansion.count; i++) {
      best->chosen[i] = true;
    }
    best->all_chosen = best->saturates = true;
    best->with_mean = model->centered;
    best->blends = blendable;
    dmd_limit_bend(scope, best);
  }
}

// Modes without eigenvalues can only follow the steps.
static void check_parts(dmd_scope* scope, const dmd_model* model,
                        const dmd_reconstruction_settings* settings) {
  DMD_REQUIRE(scope, dmd_model_has(model, DMD_PART_EXPANSION), DMD_BAD_INPUT,
              "This result has no coefficients in time to reconstruct from. Use Dynamic Mode Decomposition "
              "or Proper Orthogonal Decomposition.");
  const char* needing = settings->forecast_steps > 0                        ? "ForecastSteps"
                        : settings->coefficients != DMD_COEFFICIENTS_FITTED ? "Coefficients other than Fitted"
                        : settings->frequency_band[0] != 0 || settings->frequency_band[1] != 0
                            ? "FrequencyBand"
                            : NULL;
  DMD_REQUIRE(scope, needing == NULL || dmd_model_has(model, DMD_PART_DYNAMICS), DMD_BAD_SETTING,
              "%s needs eigenvalues, and these modes have none. Leave it at its default, or use Dynamic Mode "
              "Decomposition.",
              needing);
}

static void create(dmd_scope* scope, void* arguments) {
  create_call* call = arguments;
  const dmd_reconstruction_settings* settings = call->settings;
  DMD_REQUIRE(scope, settings->forecast_steps >= 0 && settings->forecast_steps <= DMD_MAX_FORECAST_STEPS,
              DMD_BAD_SETTING, "ForecastSteps is %d. Set it between 0 and %d.", settings->forecast_steps,
              DMD_MAX_FORECAST_STEPS);
  DMD_REQUIRE(scope, (unsigned)settings->coefficients <= DMD_COEFFICIENTS_ONE_CYCLE, DMD_BAD_SETTING,
              "Coefficients is %d. Choose Fitted, Free Run or One Cycle.", (int)settings->coefficients);
  check_parts(scope, call->model, settings);
  dmd_arena arena = {0};
  dmd_reconstruction* self = call->result = dmd_arena_allocate(scope, &arena, 1, sizeof *self);
  *self = (dmd_reconstruction){.arena = arena,
                               .model = call->model,
                               .coefficients = settings->coefficients,
                               .forecast_steps = (size_t)settings->forecast_steps};
  self->warned_outside = dmd_arena_allocate(scope, &self->arena, 1, sizeof(bool));
  self->run = find_run(scope, self->model, settings->run);
  self->start_time = self->model->stamps[self->model->run_starts[self->run]];
  choose_content(scope, self, settings);
  if (self->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    choose_cycle(scope, self, settings->mode_count > 0);
  }
  copy_pieces(scope, self, call->pieces, call->piece_count);
  dmd_prepare_forcing(scope, self);
  if (dmd_model_has(self->model, DMD_PART_DYNAMICS)) {
    self->mode_columns = dmd_keep(scope, &self->arena, dmd_mode_columns(scope, self->model));
    dmd_limit_bend(scope, self);
  }
  prepare_forecast(scope, self);
  if (dmd_model_is_bayesian(self->model)) {
    dmd_learn_rate_doubt(scope, self);
    dmd_learn_process_noise(scope, self);
  }
}

dmd_status dmd_reconstruction_create(dmd_context* context, const dmd_model* model,
                                     const dmd_reconstruction_settings* settings,
                                     const dmd_field_piece* pieces, size_t piece_count,
                                     dmd_reconstruction** reconstruction) {
  create_call call = {model, settings, pieces, piece_count, NULL};
  const dmd_status status = dmd_run(context, create, &call);
  if (status != DMD_OK) {
    dmd_reconstruction_destroy(call.result);
    call.result = NULL;
  }
  *reconstruction = call.result;
  return status;
}

void dmd_reconstruction_destroy(dmd_reconstruction* reconstruction) {
  if (reconstruction != NULL) {
    dmd_arena_release(&reconstruction->arena);
  }
}

const char* dmd_reconstruction_suffix(const dmd_reconstruction* reconstruction, dmd_output output) {
  if (output == DMD_OUTPUT_VALUE) {
    return "";
  }
  const bool bayesian = dmd_model_is_bayesian(reconstruction->model);
  if (output == DMD_OUTPUT_STDDEV) {
    return reconstruction->best != NULL || bayesian ? "_stddev" : NULL;
  }
  return output == DMD_OUTPUT_MODEL_STDDEV && bayesian ? "_model_stddev" : NULL;
}

size_t dmd_reconstruction_time_count(const dmd_reconstruction* reconstruction) {
  return reconstruction->coefficients == DMD_COEFFICIENTS_ONE_CYCLE
             ? DMD_CYCLE_FRAMES
             : run_length(reconstruction) + reconstruction->forecast_steps;
}

double dmd_reconstruction_time(const dmd_reconstruction* reconstruction, size_t index) {
  const dmd_model* model = reconstruction->model;
  if (reconstruction->coefficients == DMD_COEFFICIENTS_ONE_CYCLE) {
    return reconstruction->start_time + reconstruction->period * (double)index / DMD_CYCLE_FRAMES;
  }
  if (reconstruction->start != NULL) {
    return reconstruction->start_time + model->time_step * (double)index;
  }
  const size_t step = dmd_min(index, run_length(reconstruction) - 1);
  return model->stamps[model->run_starts[reconstruction->run] + step] +
         model->time_step * (double)(index - step);
}
