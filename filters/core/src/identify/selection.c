#include "identify/selection.h"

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
