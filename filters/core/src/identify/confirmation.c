#include "identify/confirmation.h"

#include "identify/contrast.h"
#include "identify/power_law.h"
#include "identify/sighting.h"
#include "identify/significance.h"
#include "identify/volume.h"

// Weak lines in a row that prove real, after which the stronger ones are taken to be.
enum { MOST_MISSES = 4 };

// Times the gain of noise.
static const double BEYOND_DOUBT = 1000;
static const double CLEAR_TONE = 100;

// Each shape of a background may have a resonance of its own, which no colour common to all can whiten.
static double least_log_volume(dmd_scope* scope, const dmd_line_search* self, size_t mixed) {
  const dmd_record* record = self->record;
  const double freedom = dmd_freedom_after(record, self->lines.exponents);
  const double plain =
      dmd_least_log_volume(scope, &record->clock, self->raw_rest, freedom, record->floor, mixed);
  if (self->lines.colour.columns == 0) {
    return plain;
  }
  const dmd_matrix white = dmd_white_copy(scope, &record->clock, self->lines.colour, self->raw_rest);
  const double starts = self->log_volume - self->weights.log_volume;
  // Enough lags cancel any lines, so they pay Akaike's price.
  const double price = 2 * (double)(self->lines.colour.columns - 1) / fmax(freedom, 2);
  return fmin(plain, starts + price +
                         dmd_least_log_volume(scope, &record->clock, white, freedom, record->floor, mixed));
}

// What a line with so many amplitudes must add to twice the log likelihood: more than chance would, and
// Occam's factor for how sharply its `gain` over its own background pins it down.
static double price_of(const dmd_clock* clock, double fitted, double gain) {
  const double chance = dmd_chance_gain(fitted, dmd_line_looks(clock));
  return chance + (fmin(fitted, 4 * (double)clock->run_count) + 2) * log(fmax(gain / chance, 1));
}

static double gain_over_noise(const dmd_line_search* self, size_t index) {
  return self->fit.gains[index] / (double)(self->rest.columns * self->target.clock->run_count *
                                           (1 + self->fit.exponents.at[index].paired));
}

// Against a smooth misfit every line looks strong.
static bool is_beyond_doubt(const dmd_line_search* self, size_t index) {
  return gain_over_noise(self, index) > BEYOND_DOUBT && !dmd_is_misfit_smooth(self);
}

static bool is_half_free(const dmd_line_search* self) {
  return dmd_freedom_after(self->record, self->lines.exponents) > (double)self->target.clock->steps / 2;
}

// A steady wave has noise on either side of it, so no hole can flatter it this much. Yet a colour that needs
// many lags anyway would cancel it for little more than its price.
static bool is_clear_tone(const dmd_line_search* self, size_t index) {
  const dmd_exponent line = self->fit.exponents.at[index];
  return line.paired && !dmd_is_slow_wave(self->target.clock, line) &&
         fabs(creal(line.rate)) * self->target.clock->span < 2 * M_PI &&
         gain_over_noise(self, index) > CLEAR_TONE && is_half_free(self);
}

// A line may be a chance among a crowd of directions, unless it lies in those far above the crowd or is
// beyond doubt. A colour of many lags, as a filter's edge gives, leaves ripples that add up over the crowd.
static bool is_in_crowd(dmd_scope* scope, const dmd_line_search* self, size_t index) {
  const bool has_ripples =
      self->lines.colour.columns > DMD_MOST_LAGS / 2 && self->rest.columns > DMD_FEW_DIRECTIONS;
  const size_t runs = self->target.clock->run_count;
  const dmd_cmatrix shapes = dmd_amplitudes_of(scope, &self->fit, index, runs);
  return (self->record->whole.columns > 0 || has_ripples) &&
         dmd_cnorm(dmd_crows(shapes, 0, self->record->leaders)) < M_SQRT1_2 * dmd_cnorm(shapes) &&
         !is_beyond_doubt(self, index) && !is_clear_tone(self, index);
}

// Of the lines that the contrast does not vouch for. It has little to probe below two cycles. 0 if none is
// left.
static size_t weakest_unproven(dmd_scope* scope, const dmd_line_search* self) {
  size_t weakest = 0;
  for (size_t i = 1; i < self->fit.exponents.count; i++) {
    const bool is_slow = cimag(self->fit.exponents.at[i].rate) * self->target.clock->span < 4 * M_PI;
    if ((weakest == 0 || self->fit.gains[i] < self->fit.gains[weakest]) && !is_clear_tone(self, i) &&
        (is_slow || !is_in_crowd(scope, self, i))) {
      weakest = i;
    }
  }
  return weakest;
}

// The background that the lines leave is judged without them, which flatters them where it is coloured. So
// the weak ones must also raise the likelihood, with the background fitted anew, by more than chance would.
static void confirm_by_likelihood(dmd_scope* scope, dmd_line_search* self) {
  const dmd_clock* clock = self->target.clock;
  const double values = (double)(self->rest.columns * clock->run_count);
  dmd_exponents* lines = &self->lines.exponents;
  dmd_line_memo best;
  dmd_note_lines(self, &best);
  double freedom = dmd_freedom_after(self->record, *lines); // that those leave
  const size_t count = lines->count;
  const size_t mixed = dmd_min(self->rest.columns, (size_t)fmax(freedom / 2, 0));
  double log_volume = NAN;
  double excess = 0;
  for (size_t misses = 0, weakest = weakest_unproven(scope, self); weakest > 0 && misses < MOST_MISSES;
       weakest = weakest_unproven(scope, self)) {
    const double fitted = values * (1 + lines->at[weakest].paired);
    if (is_beyond_doubt(self, weakest) && is_half_free(self)) {
      break;
    }
    log_volume = isnan(log_volume) ? least_log_volume(scope, self, mixed) : log_volume;
    const double rest_norm = self->rest_norm;
    const double price = price_of(clock, fitted, self->fit.gains[weakest]);
    lines->at[weakest] = lines->at[--lines->count];
    // Another line may only have shared an eigenvalue with it.
    dmd_keep_exponents(self, dmd_refine(scope, &self->target, *lines, DMD_QUICK_STEPS / 2).exponents);
    dmd_settle_lines(scope, self, 0);
    // Without noise an autoregression predicts a line as well as the line does.
    if (self->rest_norm > BEYOND_DOUBT * rest_norm && freedom > (double)clock->steps / 2) {
      break;
    }
    const double without = least_log_volume(scope, self, mixed);
    excess += (dmd_freedom_after(self->record, *lines) - (double)mixed / 2) * (without - log_volume) +
              fitted - price;
    log_volume = without;
    misses++;
    // The lines that are left to try could save no more than their prices.
    if (excess > (double)(MOST_MISSES - misses) * price) {
      break;
    }
    if (excess < 0) {
      dmd_note_lines(self, &best);
      freedom = dmd_freedom_after(self->record, *lines);
      excess = 0;
      misses = 0;
    }
  }
  if (lines->count < count) {
    dmd_return_to_lines(scope, self, &best);
  }
}

static void keep_only(dmd_scope* scope, dmd_line_search* self, dmd_exponents kept) {
  if (kept.count < self->lines.exponents.count) {
    dmd_keep_exponents(self, kept);
    dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
  }
}

void dmd_confirm_lines(dmd_scope* scope, dmd_line_search* self) {
  keep_only(scope, self, dmd_lines_above_power_law(scope, self));
  const size_t count = self->lines.exponents.count;
  bool* is_sure = DMD_NEW(scope, bool, count);
  size_t doubtful = 0;
  for (size_t i = 1; i < count; i++) {
    is_sure[i] = !is_in_crowd(scope, self, i);
    doubtful += !is_sure[i];
  }
  if (doubtful > 0) {
    keep_only(scope, self, dmd_contrasting_lines(scope, self->record, self->lines.exponents, is_sure));
  }
  confirm_by_likelihood(scope, self);
}
