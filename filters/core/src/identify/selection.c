#include "identify/selection.h"

#include "identify/contrast.h"
#include "identify/power_law.h"

// Weak lines in a row that prove real, after which the stronger ones are taken to be.
enum { MOST_MISSES = 4 };

// Times the gain of noise.
static const double BEYOND_DOUBT = 1000;
static const double CLEAR_TONE = 100;

bool dmd_prune_lines(dmd_scope* scope, dmd_line_search* self, int most_steps) {
  const dmd_exponents all = self->fit.exponents;
  const double* gains = self->fit.gains;
  const dmd_clock* clock = self->target.clock;
  bool* doubtful = DMD_NEW(scope, bool, all.count);
  for (size_t i = 0; i < all.count; i++) {
    if (!all.at[i].constant) {
      const dmd_sighting sighting = dmd_sight_line(scope, &self->target, &self->fit, i);
      // What grows twentyfold in a step is only the misfit of the last one, and would overflow any forecast.
      doubtful[i] =
          creal(all.at[i].rate) * clock->usual_lapse > 3 ||
          !dmd_is_gain_real(&self->target, &sighting, gains[i], 1 + all.at[i].paired, dmd_line_looks(clock));
    }
  }
  dmd_exponents* kept = &self->lines.exponents;
  kept->count = 0;
  for (size_t i = 0; i < all.count; i++) {
    size_t weaker = 0;
    size_t stronger = 0;
    for (size_t k = 0; k < all.count; k++) {
      const bool rival = k != i && doubtful[k] && dmd_overlap(clock, all.at[i], all.at[k], 1);
      weaker += rival && gains[k] < gains[i];
      stronger += rival && gains[k] >= gains[i];
    }
    if (!doubtful[i] || weaker > stronger) {
      kept->at[kept->count++] = all.at[i];
    }
  }
  if (kept->count < all.count) {
    self->fit = dmd_refine(scope, &self->target, *kept, most_steps);
    dmd_keep_exponents(self, self->fit.exponents);
  }
  return kept->count < all.count;
}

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
      self->lines.colour.columns > DMD_MOST_LAGS / 2 && self->rest.columns > DMD_FEW_CHANNELS;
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

// The simpler set to try if a line's rate is not told apart from its conjugate or from another's. No lines if
// it is.
static dmd_exponents simpler_than(dmd_scope* scope, const dmd_line_search* self, size_t index,
                                  double deviation) {
  dmd_exponents simpler = dmd_copy_exponents(scope, self->fit.exponents, 0);
  const dmd_exponent line = simpler.at[index];
  // Rates that close in on each other do so ever more slowly, long before the noise hides their distance.
  const double reach = fmax(4 * deviation, fabs(creal(line.rate)) / 8);
  const double axis = self->target.clock->on_grid && cimag(line.rate) > M_PI_2 ? M_PI : 0;
  // Within a quarter of a cycle in the record, a pair can draw any slow curve.
  if (line.paired && fabs(cimag(line.rate) - axis) < reach + M_PI_2 / self->target.clock->span) {
    simpler.at[index] = (dmd_exponent){.rate = CMPLX(creal(line.rate), axis)};
    return simpler;
  }
  for (size_t i = 0; i < simpler.count; i++) {
    if (i != index && cabs(simpler.at[i].rate - line.rate) < reach &&
        (simpler.at[i].constant || self->fit.gains[i] >= self->fit.gains[index])) {
      simpler.at[index] = simpler.at[--simpler.count];
      return simpler;
    }
  }
  return (dmd_exponents){0};
}

bool dmd_adopt_if_as_good(dmd_scope* scope, dmd_line_search* self, dmd_exponents simpler, size_t index,
                          double looks) {
  const dmd_sighting sighting = dmd_sight_line(scope, &self->target, &self->fit, index);
  const dmd_projection fit = dmd_refine(scope, &self->target, simpler, 2 * DMD_QUICK_STEPS);
  const size_t fewer = dmd_state_count(self->fit.exponents) - dmd_state_count(simpler);
  if (dmd_is_gain_real(&self->target, &sighting, fit.cost - self->fit.cost, fewer, looks)) {
    return false;
  }
  self->fit = fit;
  dmd_keep_exponents(self, fit.exponents);
  return true;
}

void dmd_simplify_lines(dmd_scope* scope, dmd_line_search* self, bool is_settled) {
  dmd_matrix inverse = {0};
  for (size_t i = self->fit.exponents.count; i-- > 0;) {
    const dmd_exponents lines = self->fit.exponents;
    if (i >= lines.count || lines.at[i].constant) {
      continue;
    }
    inverse = is_settled && inverse.rows == 0 ? dmd_inverse_curvature(scope, &self->fit) : inverse;
    const dmd_mark mark = dmd_scratch_mark(scope);
    const size_t last = dmd_states_before(lines, i + 1) - 1;
    const double variance =
        is_settled ? dmd_sight_line(scope, &self->target, &self->fit, i).level * DMD_AT(inverse, last, last)
                   : 0;
    const dmd_exponents simpler = simpler_than(scope, self, i, sqrt(variance));
    if (simpler.count > 0 &&
        dmd_adopt_if_as_good(scope, self, simpler, i, dmd_line_looks(self->target.clock))) {
      i += simpler.count == lines.count;
      inverse.rows = 0;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
}

bool dmd_pair_up_lines(dmd_scope* scope, dmd_line_search* self, size_t most_states) {
  const dmd_clock* clock = self->target.clock;
  bool changed = false;
  for (size_t i = 0; i < self->fit.exponents.count && dmd_state_count(self->fit.exponents) < most_states;
       i++) {
    const dmd_exponent line = self->fit.exponents.at[i];
    if (line.paired || line.constant) {
      continue;
    }
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_exponents richer = dmd_copy_exponents(scope, self->fit.exponents, 0);
    const double turn = fmin(fabs(creal(line.rate)) + 1 / clock->span, 1);
    richer.at[i] = (dmd_exponent){CMPLX(creal(line.rate), fabs(cimag(line.rate) - turn)), true, false};
    const dmd_projection fit = dmd_refine(scope, &self->target, richer, 2 * DMD_QUICK_STEPS);
    const dmd_sighting sighting = dmd_sight_line(scope, &self->target, &fit, i);
    if (dmd_is_gain_real(&self->target, &sighting, self->fit.cost - fit.cost, 1, dmd_line_looks(clock))) {
      self->fit = fit;
      dmd_keep_exponents(self, fit.exponents);
      changed = true;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
  return changed;
}

bool dmd_are_lines_a_basis(dmd_scope* scope, const dmd_line_search* self) {
  enum { CROWD = 6 };
  const dmd_exponents lines = self->fit.exponents;
  // A line takes the freedom of one frequency with its amplitudes, and of one more in one channel with its
  // rate.
  const double taken = 1 + 1 / (double)(self->rest.columns * self->target.clock->run_count);
  for (size_t i = 0; i < lines.count; i++) {
    size_t above = 0;
    for (size_t k = 0; k < lines.count; k++) {
      const double bins = cimag(lines.at[k].rate - lines.at[i].rate) * self->target.clock->span / (2 * M_PI);
      above += lines.at[k].paired && bins >= 0 && bins < CROWD * taken;
    }
    if (above >= CROWD) {
      return true;
    }
  }
  const dmd_clock* clock = self->target.clock;
  const dmd_projection plain = dmd_project_lines(scope, clock, &self->lines, self->record->values);
  const double largest = 10 * dmd_largest_fluctuation(self->record->values) * sqrt((double)clock->run_count);
  size_t count = 0;
  for (size_t i = 0; i < lines.count; i++) {
    count += lines.at[i].paired && dmd_cnorm(dmd_amplitudes_of(scope, &plain, i, clock->run_count)) > largest;
  }
  return count > 2;
}

// That of most channels, where a slow wave needs it. A driven pair colours two, which must not be most.
static dmd_autoregression shared_colour(dmd_scope* scope, const dmd_line_search* self) {
  const dmd_matrix values = self->record->values;
  bool has_slow_wave = false;
  for (size_t i = 0; i < self->fit.exponents.count; i++) {
    has_slow_wave = has_slow_wave || dmd_is_slow_wave(self->target.clock, self->fit.exponents.at[i]);
  }
  if (!has_slow_wave || self->lines.colour.columns == 0 || values.columns <= 4) {
    return (dmd_autoregression){0};
  }
  const dmd_autoregression colour = dmd_common_colour(scope, self->record, values);
  const dmd_matrix white = dmd_white_copy(scope, self->target.clock, colour, values);
  size_t predicted = 0;
  for (size_t c = 0; c < values.columns; c++) {
    predicted += dmd_norm(dmd_columns(white, c, 1)) < dmd_norm(dmd_columns(values, c, 1));
  }
  return predicted > values.columns / 2 ? colour : (dmd_autoregression){0};
}

const dmd_sighting* dmd_keep_free_lines(dmd_scope* scope, dmd_line_search* self) {
  for (dmd_exponents* kept = &self->lines.exponents;; dmd_settle_lines(scope, self, DMD_QUICK_STEPS)) {
    const dmd_exponents all = self->fit.exponents;
    const dmd_matrix rest = dmd_weighted(scope, &self->weights, self->record->values);
    dmd_add_exponentials(scope, self->target.clock, &self->fit, -1, rest);
    const dmd_sighting* sightings =
        dmd_judge_lines(scope, &self->target, &self->fit, rest, shared_colour(scope, self));
    kept->count = 0;
    for (size_t i = 0; i < all.count; i++) {
      kept->at[kept->count] = all.at[i];
      kept->count += !sightings[i].wanders;
    }
    if (kept->count == all.count) {
      return sightings;
    }
  }
}
