#include "identify/selection.h"

#include "identify/contrast.h"

#include <string.h>

// Weak lines in a row that prove real, after which the stronger ones are taken to be.
enum { MOST_MISSES = 4 };

bool dmd_prune_lines(dmd_scope* scope, dmd_line_search* self, int most_steps) {
  const dmd_exponents all = self->fit.exponents;
  const double* gains = self->fit.gains;
  const dmd_clock* clock = self->target.clock;
  bool* doubtful = DMD_NEW(scope, bool, all.count);
  for (size_t i = 0; i < all.count; i++) {
    if (!all.at[i].constant) {
      const dmd_sighting sighting = dmd_sight_line(scope, &self->target, &self->fit, i);
      doubtful[i] =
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
static double least_log_volume(dmd_scope* scope, const dmd_line_search* self) {
  const dmd_record* record = self->record;
  const dmd_matrix white = dmd_copy(scope, self->raw_rest);
  dmd_whiten_in_time(scope, &record->clock, self->lines.colour, white);
  const double freedom = dmd_freedom_after(record, self->lines.exponents);
  const double coloured = dmd_log_volume_of_innovations(scope, &record->clock, white, freedom, record->floor);
  const double plain =
      dmd_log_volume_of_innovations(scope, &record->clock, self->raw_rest, freedom, record->floor);
  return fmin(self->log_volume + fmin(coloured - self->weights.log_volume, 0), plain);
}

// The background that the lines leave is judged without them, which flatters them where it is coloured. So
// the weak ones must also raise the likelihood, with the background fitted anew, by more than chance would.
static void confirm_by_likelihood(dmd_scope* scope, dmd_line_search* self) {
  const double beyond_doubt = 1000; // times the gain of noise
  const dmd_clock* clock = self->target.clock;
  const double values = (double)(self->rest.columns * clock->run_count);
  dmd_exponents* lines = &self->lines.exponents;
  dmd_exponent known[DMD_MOST_STATES + 1];
  dmd_exponents best = {known, lines->count};
  memcpy(known, lines->at, lines->count * sizeof *known);
  const size_t count = lines->count;
  double log_volume = NAN;
  double excess = 0;
  for (size_t misses = 0; lines->count > 1 && misses < MOST_MISSES;) {
    size_t weakest = 1;
    for (size_t i = 2; i < lines->count; i++) {
      weakest = self->fit.gains[i] < self->fit.gains[weakest] ? i : weakest;
    }
    const double fitted = values * (1 + lines->at[weakest].paired);
    if (self->fit.gains[weakest] > beyond_doubt * fitted && !dmd_is_misfit_smooth(self) &&
        dmd_freedom_after(self->record, *lines) > (double)clock->steps / 2) {
      break;
    }
    log_volume = isnan(log_volume) ? least_log_volume(scope, self) : log_volume;
    const double rest_norm = self->rest_norm;
    lines->at[weakest] = lines->at[--lines->count];
    dmd_settle_lines(scope, self, 0);
    // Without noise an autoregression predicts a line as well as the line does.
    if (self->rest_norm > beyond_doubt * rest_norm &&
        dmd_freedom_after(self->record, best) > (double)clock->steps / 2) {
      break;
    }
    const double without = least_log_volume(scope, self);
    excess += dmd_freedom_after(self->record, *lines) * (without - log_volume) + fitted -
              dmd_chance_gain(fitted, dmd_line_looks(clock));
    log_volume = without;
    misses++;
    if (excess < 0) {
      memcpy(known, lines->at, lines->count * sizeof *known);
      best.count = lines->count;
      excess = 0;
      misses = 0;
    }
  }
  if (lines->count < count) {
    dmd_keep_exponents(self, best);
    dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
  }
}

void dmd_confirm_lines(dmd_scope* scope, dmd_line_search* self) {
  const size_t count = self->lines.exponents.count;
  if (self->record->crowd <= dmd_state_count(self->lines.exponents) + 1) {
    confirm_by_likelihood(scope, self);
  } else if (count > 1) {
    dmd_keep_exponents(self, dmd_contrasting_lines(scope, self->record, self->lines.exponents));
    if (self->lines.exponents.count < count) {
      dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
    }
  }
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
  if (line.paired && fabs(cimag(line.rate) - axis) < reach) {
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
  for (size_t i = self->fit.exponents.count; i-- > 0;) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_exponents lines = self->fit.exponents;
    if (i >= lines.count || lines.at[i].constant) {
      continue;
    }
    const size_t last = dmd_states_before(lines, i + 1) - 1;
    const double variance = is_settled ? dmd_sight_line(scope, &self->target, &self->fit, i).level *
                                             DMD_AT(dmd_inverse_curvature(scope, &self->fit), last, last)
                                       : 0;
    const dmd_exponents simpler = simpler_than(scope, self, i, sqrt(variance));
    if (simpler.count > 0 &&
        dmd_adopt_if_as_good(scope, self, simpler, i, dmd_line_looks(self->target.clock))) {
      i += simpler.count == lines.count;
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
  for (size_t i = 0; i < lines.count; i++) {
    size_t above = 0;
    for (size_t k = 0; k < lines.count; k++) {
      const double bins = cimag(lines.at[k].rate - lines.at[i].rate) * self->target.clock->span / (2 * M_PI);
      above += lines.at[k].paired && bins >= 0 && bins < CROWD;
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

const dmd_sighting* dmd_keep_free_lines(dmd_scope* scope, dmd_line_search* self) {
  for (dmd_exponents* kept = &self->lines.exponents;; dmd_settle_lines(scope, self, DMD_QUICK_STEPS)) {
    const dmd_exponents all = self->fit.exponents;
    const dmd_matrix rest = dmd_weighted(scope, &self->weights, self->record->values);
    dmd_add_exponentials(scope, self->target.clock, &self->fit, -1, rest);
    const dmd_sighting* sightings = dmd_judge_lines(scope, &self->target, &self->fit, rest);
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
