#include "identify/lines.h"

#include "identify/confirmation.h"
#include "identify/exact.h"
#include "identify/proposals.h"
#include "identify/selection.h"

#include <float.h>

enum {
  MOST_ROUNDS = 12,
  MOST_IDLE_ROUNDS = 2, // that end with no more lines than an earlier one
  FEW_BLOCKS = 16
};

static const double SLOWEST = 0.01; // rate times span

// A line that is strong enough hides from the whitened misfit, since the autoregression cancels it.
static void propose(dmd_scope* scope, dmd_line_search* self, size_t most_states) {
  dmd_exponents* lines = &self->lines.exponents;
  const dmd_clock* clock = self->target.clock;
  const size_t known = lines->count;
  const bool coloured = self->target.colour.columns > 0;
  const double freedom = dmd_freedom_after(self->record, *lines);
  dmd_propose_peaks(scope, clock, coloured ? self->rest : self->fit.misfit, freedom, true, known + 3, lines);
  const size_t unwhitened = lines->count;
  if (coloured) {
    dmd_propose_peaks(scope, clock, self->fit.misfit, freedom, false, known + 3, lines);
  }
  const size_t proposed = lines->count;
  lines->count = unwhitened;
  for (size_t i = unwhitened; i < proposed; i++) {
    bool is_new = true;
    for (size_t k = known; k < unwhitened; k++) {
      is_new = is_new && !dmd_overlap(clock, lines->at[i], lines->at[k], 1);
    }
    lines->at[lines->count] = lines->at[i];
    lines->count += is_new;
  }
  while (lines->count > known && dmd_state_count(*lines) > most_states) {
    lines->count--;
  }
}

static void grow(dmd_scope* scope, dmd_line_search* self, size_t most_states) {
  const dmd_clock* clock = &self->record->clock;
  dmd_exponents* lines = &self->lines.exponents;
  size_t most_lines = lines->count;
  bool is_fruitful = true;
  for (int round = 0;
       round < MOST_ROUNDS && self->idle_rounds < MOST_IDLE_ROUNDS && self->rest_norm > self->record->ample;
       round++) {
    const size_t known = lines->count;
    const double log_volume = self->log_volume;
    dmd_line_memo before;
    dmd_note_lines(self, &before);
    propose(scope, self, is_fruitful ? most_states : dmd_min(most_states, dmd_affordable_states(self)));
    if (lines->count == known) {
      return;
    }
    dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
    dmd_settle_lines(scope, self, DMD_QUICK_STEPS / 2);
    dmd_try_unwhitened(scope, self, most_states);
    while (dmd_prune_lines(scope, self, 1)) {
    }
    dmd_simplify_lines(scope, self, false);
    dmd_settle_lines(scope, self, DMD_QUICK_STEPS);
    if (lines->count > known) {
      dmd_confirm_lines(scope, self);
    }
    // Lines that are equal to rounding error can spoil the fit of all.
    const bool is_spoilt = self->log_volume > log_volume + log(100) * (double)self->rest.columns;
    if (is_spoilt || dmd_are_lines_a_basis(scope, self)) {
      dmd_return_to_lines(scope, self, &before);
      self->idle_rounds = MOST_IDLE_ROUNDS;
      return;
    }
    // Lines may also have given way to better ones.
    const double gain = (log_volume - self->log_volume) * (double)clock->steps / 2;
    if (lines->count <= known &&
        gain < dmd_least_surprise(dmd_line_looks(clock)) + (double)self->rest.columns) {
      return;
    }
    // The round has taken a sixth off the background's variance.
    is_fruitful = log_volume - self->log_volume > 0.18 * (double)self->rest.columns;
    self->idle_rounds += lines->count <= most_lines ||
                         (!is_fruitful && 2 * dmd_state_count(*lines) > dmd_affordable_states(self));
    most_lines = dmd_max(most_lines, lines->count);
  }
}

static void estimate_covariance(dmd_scope* scope, dmd_line_search* self, const dmd_sighting* sightings) {
  dmd_lines* lines = &self->lines;
  lines->covariance = dmd_inverse_curvature(scope, &self->fit);
  for (size_t i = 0; i < lines->exponents.count; i++) {
    const dmd_sighting* sighting = &sightings[i];
    // The noise in a shape adds to the curvature, and tells nothing of the rate.
    const double noise =
        sighting->total * (double)((1 + lines->exponents.at[i].paired) * self->target.clock->run_count);
    const double signal = fmax(1 - noise / self->fit.gains[i], 0.25);
    // Whitening has made the level 1 on the whole. That counts where few blocks cannot show it to be lower
    // here.
    const double steps = fmax(dmd_freedom_after(self->record, lines->exponents), 1);
    const dmd_squares local = {sighting->level * sighting->freedom, sighting->freedom};
    const bool is_usual = self->weights.scales != NULL && sighting->level < 1 &&
                          (sighting->freedom < FEW_BLOCKS ||
                           dmd_surprise((dmd_squares){steps, steps}, local) < dmd_least_surprise(1));
    const double freedom = fmax(is_usual ? steps : sighting->freedom, 2);

    dmd_scale_deviations(lines->covariance, lines->exponents, i,
                         sqrt((is_usual ? 1 : sighting->level) * dmd_student_inflation(freedom)) /
                             (signal * self->target.mixing_loss));
    dmd_add_doubt(lines->covariance, dmd_states_before(lines->exponents, i), lines->exponents.at[i].paired,
                  sighting->doubt);
  }
}

// The misfit's highest peak may be a line after all, and so may a mean that was dropped. Each rate's variance
// gains its squared move if they were.
static void allow_for_more(dmd_scope* scope, const dmd_line_search* self, dmd_exponents with_mean) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_exponents lines = self->fit.exponents;
  dmd_exponents more = dmd_copy_exponents(scope, with_mean, 1);
  dmd_propose_peaks(scope, self->target.clock, self->fit.misfit, dmd_freedom_after(self->record, lines), true,
                    1, &more);
  // A peak on the mean itself would leave it by the way that rounding points.
  dmd_exponent* peak = &more.at[more.count - 1];
  peak->rate = peak->rate == 0 && !peak->constant ? -1 / self->target.clock->span : peak->rate;
  // Modes that are far from orthogonal can cancel, and be ten times the size that the ridge expects.
  dmd_target freer = self->target;
  freer.ridge /= 100;
  const dmd_exponents moved = dmd_refine(scope, &freer, more, DMD_QUICK_STEPS).exponents;
  dmd_add_moves(self->lines.covariance, lines, moved.at + with_mean.count - lines.count);
  dmd_scratch_rewind(scope, mark);
}

static dmd_lines fit_plainly(dmd_scope* scope, const dmd_record* record, dmd_exponents exponents,
                             bool is_curve) {
  dmd_line_search self = {.record = record, .lines.ridge = DBL_EPSILON};
  self.target = (dmd_target){&record->clock, .values = record->values, .ridge = DBL_EPSILON,
                             .floor = record->floor, .mixing_loss = 1};
  self.fit = is_curve ? dmd_project(scope, &self.target, exponents)
                      : dmd_refine(scope, &self.target, exponents, DMD_FULL_STEPS);
  self.lines.is_curve = is_curve;
  self.lines.exponents = self.fit.exponents;
  dmd_sighting* sightings = DMD_NEW(scope, dmd_sighting, exponents.count);
  for (size_t i = 0; i < exponents.count; i++) {
    sightings[i] = dmd_sight_line(scope, &self.target, &self.fit, i);
    // What was left out is no noise, and does not average out.
    sightings[i].level = fmax(sightings[i].level, self.fit.cost / 2);
  }
  estimate_covariance(scope, &self, sightings);
  return self.lines;
}

dmd_lines dmd_refit_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents exponents) {
  return fit_plainly(scope, record, exponents, false);
}

static dmd_record leading_channels(const dmd_record* record) {
  dmd_record leading = *record;
  leading.values.columns = dmd_min(record->standing + 1, record->values.columns);
  return leading;
}

// Uneven steps spoil the shift's proposals. Without noise, plain least squares can take one peak at a time.
static void grow_exactly(dmd_scope* scope, const dmd_record* record, dmd_lines* lines) {
  const dmd_target target = {&record->clock, .values = record->values, .floor = record->floor};
  // A state costs a single channel its rate and an amplitude in each run, and some steps must be left.
  const size_t most_states =
      dmd_min(2 * DMD_FEW_STATES, record->clock.steps * 3 / 4 / (record->clock.run_count + 1));
  dmd_projection fit = dmd_regress(scope, &target, (dmd_exponents){&(dmd_exponent){.constant = true}, 1});
  for (double before = INFINITY; fit.cost < 0.9 * before && dmd_state_count(fit.exponents) < most_states;) {
    before = fit.cost;
    dmd_exponents more = dmd_copy_exponents(scope, fit.exponents, 1);
    dmd_propose_peaks(scope, target.clock, fit.misfit, dmd_freedom_after(record, more), true, 1, &more);
    fit = dmd_refine(scope, &target, more, DMD_FULL_STEPS);
    // A pair nears a real rate ever more slowly.
    dmd_exponent* newest = &fit.exponents.at[fit.exponents.count - 1];
    if (newest->paired && cimag(newest->rate) < fabs(creal(newest->rate)) / 8) {
      *newest = (dmd_exponent){.rate = creal(newest->rate)};
      fit = dmd_refine(scope, &target, fit.exponents, DMD_FULL_STEPS);
    }
    if (dmd_fit_exactly(scope, record, fit.exponents, lines)) {
      return;
    }
  }
}

dmd_lines dmd_seed_lines(dmd_scope* scope, const dmd_record* record) {
  const dmd_record leading = leading_channels(record);
  const size_t deep = dmd_deepest_delays(&leading);
  dmd_lines lines = {0};
  if (deep == 1 || !dmd_could_be_exact(record, leading.values.columns) ||
      !dmd_fit_exactly(scope, record, dmd_propose_by_shift(scope, &leading, 1), &lines)) {
    lines.exponents = dmd_has_usual_step(&record->clock) ? dmd_propose_by_shift(scope, &leading, deep)
                                                         : dmd_propose_decays(scope, &leading);
    dmd_fit_exactly(scope, record, lines.exponents, &lines);
  }
  if (!lines.exact && record->unseen > 0 && !record->clock.on_grid) {
    grow_exactly(scope, record, &lines);
  }
  return lines;
}

// Whether the record has no noise and many steps for its directions, and turns no more often in any of its
// directions than a polynomial would.
static bool is_a_curve(const dmd_record* record) {
  const dmd_matrix values = record->values;
  if (record->unseen == 0 || record->clock.usual_length <= 4 * values.columns) {
    return false;
  }
  for (size_t c = 0; c < values.columns; c++) {
    size_t crossings = 0;
    for (size_t j = 1; j < values.rows; j++) {
      crossings += record->clock.lapses[j] > 0 && DMD_AT(values, j, c) * DMD_AT(values, j - 1, c) < 0;
    }
    if (crossings > (c + 2) * record->clock.run_count) {
      return false;
    }
  }
  return true;
}

static dmd_lines search_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds) {
  const dmd_clock* clock = &record->clock;
  dmd_line_search self = {.record = record};
  // A run's own amplitudes must leave some of its steps to test them on.
  const size_t most_states = dmd_min(DMD_MOST_STATES, clock->usual_length - dmd_min(clock->usual_length, 3));
  dmd_exponents* lines = &self.lines.exponents;
  lines->at = DMD_NEW(scope, dmd_exponent, 3 * most_states + 16);
  lines->at[lines->count++] = (dmd_exponent){.constant = true};
  size_t still = 0;
  for (size_t i = 0;
       i < seeds.count && dmd_state_count(seeds) <= dmd_min(most_states, clock->usual_length * 3 / 4); i++) {
    // A seed of rate 0 is the mean. A second one is a trend, which a slow exponential beside the mean draws.
    const bool is_still = cabs(seeds.at[i].rate) * clock->span < SLOWEST;
    still += is_still * (1 + seeds.at[i].paired);
    lines->at[lines->count] = is_still ? (dmd_exponent){.rate = SLOWEST / clock->span} : seeds.at[i];
    lines->count += !is_still || still == 2;
  }
  dmd_start_search(scope, &self);
  // Lines that take more than a third of the steps leave a misfit full of holes, in which noise looks like
  // more.
  const size_t most_grown = dmd_min(most_states, dmd_max(clock->usual_length / 3, DMD_FEW_STATES));
  if (lines->count > 1) {
    while (dmd_prune_lines(scope, &self, 0)) {
    }
    dmd_settle_lines(scope, &self, DMD_QUICK_STEPS);
    if (dmd_are_lines_a_basis(scope, &self)) {
      lines->count = 1;
      dmd_settle_lines(scope, &self, 0);
    }
    dmd_confirm_lines(scope, &self);
  }
  grow(scope, &self, most_grown);
  if (dmd_pair_up_lines(scope, &self, most_states)) {
    self.idle_rounds = MOST_IDLE_ROUNDS - 1;
    dmd_settle_lines(scope, &self, DMD_QUICK_STEPS);
    grow(scope, &self, most_grown);
  }
  if (dmd_fit_exactly(scope, record, *lines, &self.lines)) {
    return self.lines;
  }

  if (lines->count > 1) {
    dmd_simplify_lines(scope, &self, true);
    dmd_settle_lines(scope, &self, DMD_FULL_STEPS);
    while (dmd_prune_lines(scope, &self, DMD_FULL_STEPS)) {
    }
  }
  if (lines->count > 1 && dmd_fit_exactly(scope, record, *lines, &self.lines)) {
    return self.lines;
  }
  // Exponentials draw a curve in countless ways, among which rounding would choose.
  if (is_a_curve(record)) {
    return fit_plainly(scope, record, dmd_propose_by_slope(scope, record), true);
  }
  const dmd_sighting* sightings = dmd_keep_free_lines(scope, &self);
  const dmd_exponents with_mean = self.fit.exponents;
  const dmd_exponents moving = {with_mean.at + 1, with_mean.count - 1};
  const bool has_no_mean = moving.count > 0 && dmd_adopt_if_as_good(scope, &self, moving, 0, 1);
  estimate_covariance(scope, &self, sightings + has_no_mean);
  if (moving.count > 0) {
    allow_for_more(scope, &self, with_mean);
  }
  return self.lines;
}

// The search leaves several copies of the record behind.
dmd_lines dmd_find_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds) {
  const dmd_mark start = dmd_scratch_mark(scope);
  dmd_lines lines = search_lines(scope, record, seeds);
  const dmd_mark end = dmd_scratch_mark(scope);
  lines.exponents = dmd_copy_exponents(scope, lines.exponents, 0);
  lines.covariance = dmd_copy(scope, lines.covariance);
  lines.colour = dmd_copy(scope, lines.colour);
  dmd_scratch_release(scope, start, end);
  return lines;
}
