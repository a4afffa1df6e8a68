#include "identify/search.h"

#include "identify/proposals.h"
#include "support/random.h"
#include "support/triangular.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { VALUES_PER_LAG = 16, MOST_VAIN_TRIES = 2, CHANNELS_AT_ONCE = 256 };

dmd_projection dmd_project_lines(dmd_scope* scope, const dmd_clock* clock, const dmd_lines* lines,
                                 dmd_matrix values) {
  const dmd_projection fit = {
      lines->exponents,
      .amplitudes = dmd_zeros(scope, dmd_state_count(lines->exponents), values.columns * clock->run_count)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  // A regression holds two copies of its channels, which may be all the coordinates.
  for (size_t first = 0; first < values.columns; first += CHANNELS_AT_ONCE) {
    const dmd_matrix some = dmd_columns(values, first, dmd_min(CHANNELS_AT_ONCE, values.columns - first));
    const dmd_target target = {clock, lines->colour, dmd_white_copy(scope, clock, lines->colour, some),
                               .ridge = lines->ridge};
    const dmd_matrix amplitudes = dmd_regress(scope, &target, lines->exponents).amplitudes;
    for (size_t run = 0; run < clock->run_count; run++) {
      dmd_assign(dmd_columns(fit.amplitudes, run * values.columns + first, some.columns),
                 dmd_columns(amplitudes, run * some.columns, some.columns));
    }
    dmd_scratch_rewind(scope, mark);
  }
  return fit;
}

void dmd_keep_exponents(dmd_line_search* self, dmd_exponents exponents) {
  self->lines.exponents.count = exponents.count;
  for (size_t i = 0; i < exponents.count; i++) {
    self->lines.exponents.at[i] = exponents.at[i];
  }
}

static void keep_colour(dmd_lines* lines, dmd_autoregression colour) {
  lines->colour.rows = lines->colour.columns = colour.columns;
  dmd_assign(lines->colour, colour);
}

double dmd_largest_fluctuation(dmd_matrix values) {
  double largest = DBL_MIN;
  for (size_t c = 0; c < values.columns; c++) {
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t j = 0; j < values.rows; j++) {
      low = DMD_AT(values, j, c) < low ? DMD_AT(values, j, c) : low;
      high = DMD_AT(values, j, c) > high ? DMD_AT(values, j, c) : high;
    }
    largest = fmax(largest, high - low);
  }
  return largest;
}

// A fit takes the noise along its exponentials with it. An autoregression would learn those holes, and make
// the lines look ever stronger. So they are filled with noise of the size that a first one expects there, as
// in restricted maximum likelihood.
static dmd_autoregression colour_of(dmd_scope* scope, const dmd_line_search* self, double freedom) {
  const dmd_clock* clock = &self->record->clock;
  // Channels that were picked from a crowd share the chance for which they were picked.
  const size_t witnesses = self->record->whole.columns > self->rest.columns ? 1 : self->rest.columns;
  const size_t most_lags =
      dmd_min(DMD_MOST_LAGS, dmd_max(clock->usual_length * witnesses / VALUES_PER_LAG, 2));
  // What the holes alone could make a lag gain.
  const double least_gain = pow(1 - freedom / (double)clock->steps, 2) / 2;
  const dmd_autoregression hollow = dmd_fit_autoregression(scope, clock, self->rest, most_lags, least_gain);
  if (hollow.columns == 0) {
    return hollow;
  }
  const dmd_matrix exponentials = dmd_exponentials(scope, clock, self->lines.exponents);
  const dmd_matrix white = dmd_white_copy(scope, clock, hollow, exponentials);
  const dmd_matrix filled = dmd_white_copy(scope, clock, hollow, self->rest);
  const double deviation = dmd_norm(filled) / sqrt(fmax(freedom, 1) * (double)filled.columns);
  dmd_assign(filled, self->rest);
  dmd_random random = dmd_random_stream(0, 0, 0);
  for (size_t run = 0; run < clock->run_count; run++) {
    const dmd_matrix gram = dmd_tall_gram(scope, dmd_run_rows(clock, white, run));
    const dmd_matrix amplitudes = dmd_zeros(scope, gram.rows, filled.columns);
    // The noise takes its channel's sign, which is arbitrary and must not matter.
    for (size_t k = 0; k < amplitudes.rows * amplitudes.columns; k++) {
      amplitudes.data[k] =
          copysign(deviation, dmd_random_normal(&random) * DMD_AT(self->rest, 0, k / amplitudes.rows));
    }
    for (size_t s = 0; s < gram.rows; s++) {
      DMD_AT(gram, s, s) += self->lines.ridge;
    }
    dmd_solve_upper(dmd_root(scope, gram), 'N', amplitudes);
    dmd_gemm(1, dmd_run_rows(clock, exponentials, run), 'N', amplitudes, 'N', 1,
             dmd_run_rows(clock, filled, run));
  }
  return dmd_fit_autoregression(scope, clock, filled, hollow.columns - 1, least_gain);
}

void dmd_settle_lines(dmd_scope* scope, dmd_line_search* self, int most_steps) {
  const dmd_record* record = self->record;
  const dmd_clock* clock = &record->clock;
  dmd_lines* lines = &self->lines;
  dmd_scratch_rewind(scope, self->mark);
  const dmd_projection unweighted = dmd_project_lines(scope, clock, lines, record->values);
  const dmd_matrix rest = dmd_copy(scope, record->values);
  dmd_add_exponentials(scope, clock, &unweighted, -1, rest);
  self->rest_norm = dmd_norm(rest);
  self->raw_rest = rest;
  const double freedom = dmd_freedom_after(record, lines->exponents);
  // Weights from a coloured background would take its colour out along with its covariance.
  const dmd_matrix white = dmd_white_copy(scope, clock, lines->colour, rest);
  dmd_channel_weights weights = dmd_weigh_channels(scope, white, freedom, record->floor, white.columns);
  self->rest = dmd_weighted(scope, &weights, rest);
  const dmd_autoregression colour =
      self->rest_norm > record->floor ? colour_of(scope, self, freedom) : (dmd_matrix){0};
  if (colour.columns + lines->colour.columns > 0) {
    dmd_assign(white, rest);
    dmd_whiten_in_time(scope, clock, colour, white);
    weights = dmd_weigh_channels(scope, white, freedom, record->floor, white.columns);
  }
  keep_colour(lines, colour);
  self->weights = weights;
  self->log_volume = weights.log_volume;
  for (size_t order = 0; order < colour.columns; order++) {
    self->log_volume -= 2 * log(DMD_AT(colour, 0, order)) * (double)(rest.columns * clock->stretch_count) /
                        (double)clock->steps;
  }
  self->target = (dmd_target){clock, colour, dmd_weighted(scope, &weights, record->values), .floor = INFINITY,
                              .mixing_loss = 1 - (double)weights.mixing.rows / fmax(freedom, 1)};
  // The background now has unit variance, and an amplitude is expected within the data's range.
  self->target.ridge = lines->ridge = pow(dmd_largest_fluctuation(self->target.values), -2);
  dmd_whiten_in_time(scope, clock, colour, self->target.values);
  for (size_t c = 0; c < rest.columns; c++) {
    self->target.floor = fmin(self->target.floor, record->floor * weights.scales[c]);
  }
  self->fit = dmd_refine(scope, &self->target, lines->exponents, most_steps);
  dmd_keep_exponents(self, self->fit.exponents);
}

bool dmd_is_misfit_smooth(const dmd_line_search* self) {
  return self->target.colour.columns > 0 && self->target.colour.data[0] < 0.1;
}

void dmd_note_lines(const dmd_line_search* self, dmd_line_memo* memo) {
  memo->count = self->lines.exponents.count;
  memo->columns = self->lines.colour.columns;
  memo->ridge = self->lines.ridge;
  memcpy(memo->exponents, self->lines.exponents.at, memo->count * sizeof(dmd_exponent));
  dmd_assign(dmd_matrix_view(memo->colour, memo->columns, memo->columns), self->lines.colour);
}

void dmd_return_to_lines(dmd_scope* scope, dmd_line_search* self, dmd_line_memo* memo) {
  dmd_keep_exponents(self, (dmd_exponents){memo->exponents, memo->count});
  self->lines.ridge = memo->ridge;
  keep_colour(&self->lines, dmd_matrix_view(memo->colour, memo->columns, memo->columns));
  dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
}

size_t dmd_affordable_states(const dmd_line_search* self) {
  const double linear = (double)(self->rest.columns + self->target.colour.columns + 16);
  const double states = (sqrt(linear * linear + 1e8 / (double)self->rest.rows) - linear) / 2;
  return dmd_max((size_t)states, DMD_FEW_STATES);
}

void dmd_try_unwhitened(dmd_scope* scope, dmd_line_search* self, size_t most_states) {
  const bool is_cheap = dmd_state_count(self->lines.exponents) <= dmd_affordable_states(self);
  if (self->lines.colour.columns == 0 || self->vain_tries >= (is_cheap ? MOST_VAIN_TRIES : 1)) {
    return;
  }
  dmd_line_memo before;
  dmd_note_lines(self, &before);
  const double log_volume = self->log_volume;
  const dmd_target plain = {self->target.clock, .values = self->record->values, .floor = self->record->floor,
                            .ridge = pow(self->rest_norm / dmd_largest_fluctuation(self->record->values), 2) /
                                     (double)(self->rest.rows * self->rest.columns)};
  const dmd_projection fit = dmd_refine(scope, &plain, self->lines.exponents, 2 * DMD_QUICK_STEPS);
  dmd_keep_exponents(self, fit.exponents);
  // With more than two lags it can cancel a further line, and still be a background.
  if (before.columns > 3 && dmd_state_count(fit.exponents) + 2 <= most_states) {
    dmd_propose_peaks(scope, plain.clock, fit.misfit, dmd_freedom_after(self->record, fit.exponents), true, 1,
                      &self->lines.exponents);
    dmd_keep_exponents(self, dmd_refine(scope, &plain, self->lines.exponents, DMD_QUICK_STEPS).exponents);
  }
  keep_colour(&self->lines, (dmd_autoregression){0});
  self->lines.ridge = plain.ridge;
  dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
  if (self->log_volume > log_volume) {
    self->vain_tries++;
    dmd_return_to_lines(scope, self, &before);
  }
}

void dmd_start_search(dmd_scope* scope, dmd_line_search* self) {
  const dmd_record* record = self->record;
  const dmd_clock* clock = &record->clock;
  self->lines.colour = dmd_block(dmd_zeros(scope, DMD_MOST_LAGS + 1, DMD_MOST_LAGS + 1), 0, 0, 0, 0);
  keep_colour(&self->lines, dmd_fit_autoregression(scope, clock, record->values, 1, 0));
  self->lines.ridge = DBL_EPSILON;
  self->mark = dmd_scratch_mark(scope);
  dmd_settle_lines(scope, self, 0);
}
