#include "identify/lines.h"

#include "bayes/random.h"
#include "identify/contrast.h"
#include "identify/exact.h"
#include "identify/proposals.h"
#include "identify/sighting.h"
#include "support/triangular.h"

#include <float.h>
#include <string.h>

enum {
  MOST_STATES = 256,
  FEW_STATES = 16,
  MOST_ROUNDS = 12,
  MOST_IDLE_ROUNDS = 2, // that end with no more lines than an earlier one
  MOST_MISSES = 4,      // weak lines in a row that prove real, after which the stronger ones are taken to be
  MOST_LAGS = 32,
  STEPS_PER_LAG = 16,
  QUICK_STEPS = 4, // of refinement, between two looks at the background
  FULL_STEPS = 40
};

static const double SLOWEST = 0.01; // rate times span

dmd_projection dmd_project_lines(dmd_scope* scope, const dmd_clock* clock, const dmd_lines* lines,
                                 dmd_matrix values) {
  const dmd_target target = {clock, lines->colour, dmd_copy(scope, values), .ridge = lines->ridge};
  dmd_whiten_in_time(scope, clock, lines->colour, target.values);
  return dmd_regress(scope, &target, lines->exponents);
}

// What lasts from round to round is in `lines`, which has room for the most. The rest is scratch.
typedef struct search {
  const dmd_record* record;
  dmd_lines lines;
  dmd_target target;
  dmd_channel_weights weights;
  dmd_matrix raw_rest, rest; // what the lines leave, and that weighted across the channels
  double rest_norm, log_volume;
  dmd_projection fit;
  dmd_mark mark;
  int idle_rounds;
  bool is_smooth_for_good; // refining without the colour did not help
} search;

static void keep_exponents(search* self, dmd_exponents exponents) {
  self->lines.exponents.count = exponents.count;
  for (size_t i = 0; i < exponents.count; i++) {
    self->lines.exponents.at[i] = exponents.at[i];
  }
}

static void keep_colour(dmd_lines* lines, dmd_autoregression colour) {
  lines->colour.rows = lines->colour.columns = colour.columns;
  dmd_assign(lines->colour, colour);
}

static double largest_fluctuation(dmd_matrix values) {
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
static dmd_autoregression colour_of(dmd_scope* scope, const search* self, double freedom) {
  const dmd_clock* clock = &self->record->clock;
  const size_t most_lags = dmd_min(MOST_LAGS, dmd_max(clock->usual_length / STEPS_PER_LAG, 2));
  // What the holes alone could make a lag gain.
  const double least_gain = pow(1 - freedom / (double)clock->steps, 2) / 2;
  const dmd_autoregression hollow = dmd_fit_autoregression(scope, clock, self->rest, most_lags, least_gain);
  if (hollow.columns == 0) {
    return hollow;
  }
  const dmd_matrix exponentials = dmd_exponentials(scope, clock, self->lines.exponents);
  const dmd_matrix white = dmd_copy(scope, exponentials);
  const dmd_matrix filled = dmd_copy(scope, self->rest);
  dmd_whiten_in_time(scope, clock, hollow, white);
  dmd_whiten_in_time(scope, clock, hollow, filled);
  const double deviation = dmd_norm(filled) / sqrt(fmax(freedom, 1) * (double)filled.columns);
  dmd_assign(filled, self->rest);
  dmd_random random = dmd_random_stream(0, 0, 0);
  for (size_t run = 0; run < clock->run_count; run++) {
    const dmd_matrix root = dmd_gram(scope, dmd_run_rows(clock, white, run), 'T');
    const dmd_matrix amplitudes = dmd_zeros(scope, root.rows, filled.columns);
    for (size_t k = 0; k < amplitudes.rows * amplitudes.columns; k++) {
      amplitudes.data[k] = copysign(deviation, dmd_random_normal(&random));
    }
    for (size_t s = 0; s < root.rows; s++) {
      DMD_AT(root, s, s) += self->lines.ridge;
    }
    dmd_cholesky_damped(scope, root);
    dmd_solve_upper(root, 'N', amplitudes);
    dmd_gemm(1, dmd_run_rows(clock, exponentials, run), 'N', amplitudes, 'N', 1,
             dmd_run_rows(clock, filled, run));
  }
  return dmd_fit_autoregression(scope, clock, filled, hollow.columns - 1, least_gain);
}

// Takes the background from what the lines leave, and refines them against it.
static void settle(dmd_scope* scope, search* self, int most_steps) {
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
  const dmd_matrix white = dmd_copy(scope, rest);
  dmd_whiten_in_time(scope, clock, lines->colour, white);
  dmd_channel_weights weights = dmd_weigh_channels(scope, white, freedom, record->floor);
  self->rest = dmd_weighted(scope, &weights, rest);
  const dmd_autoregression colour =
      self->rest_norm > record->floor ? colour_of(scope, self, freedom) : (dmd_matrix){0};
  if (colour.columns + lines->colour.columns > 0) {
    dmd_assign(white, rest);
    dmd_whiten_in_time(scope, clock, colour, white);
    weights = dmd_weigh_channels(scope, white, freedom, record->floor);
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
  self->target.ridge = lines->ridge = pow(largest_fluctuation(self->target.values), -2);
  dmd_whiten_in_time(scope, clock, colour, self->target.values);
  for (size_t c = 0; c < rest.columns; c++) {
    self->target.floor = fmin(self->target.floor, record->floor * weights.scales[c]);
  }
  self->fit = dmd_refine(scope, &self->target, lines->exponents, most_steps);
  keep_exponents(self, self->fit.exponents);
}

// Whether the steps before tell a step of the misfit to a tenth.
static bool is_smooth(const search* self) {
  return self->target.colour.columns > 0 && self->target.colour.data[0] < 0.1;
}

// Where the misfit is smooth, it may be the lines' own, and an autoregression that cancels it hides the way
// down.
static void try_unwhitened(dmd_scope* scope, search* self) {
  if (!is_smooth(self) || self->is_smooth_for_good) {
    return;
  }
  dmd_exponent known[MOST_STATES];
  const dmd_exponents before = {known, self->lines.exponents.count};
  memcpy(known, self->lines.exponents.at, before.count * sizeof *known);
  const double log_volume = self->log_volume;
  const dmd_target plain = {self->target.clock, .values = self->record->values, .floor = self->record->floor,
                            .ridge = pow(self->rest_norm / largest_fluctuation(self->record->values), 2) /
                                     (double)(self->rest.rows * self->rest.columns)};
  keep_exponents(self, dmd_refine(scope, &plain, before, 2 * QUICK_STEPS).exponents);
  settle(scope, self, QUICK_STEPS);
  if (self->log_volume > log_volume) {
    self->is_smooth_for_good = true;
    keep_exponents(self, before);
    settle(scope, self, 1);
  }
}

// Drops the lines that noise accounts for, and refits. Returns whether there were any.
static bool prune(dmd_scope* scope, search* self, int most_steps) {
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
    keep_exponents(self, self->fit.exponents);
  }
  return kept->count < all.count;
}

// A line that is strong enough hides from the whitened misfit, since the autoregression cancels it.
static void propose(dmd_scope* scope, search* self, size_t most_states) {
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

// Each shape of a background may have a resonance of its own, which no colour common to all can whiten.
static double least_log_volume(dmd_scope* scope, const search* self) {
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
static void confirm(dmd_scope* scope, search* self) {
  const double beyond_doubt = 1000; // times the gain of noise
  const dmd_clock* clock = self->target.clock;
  const double values = (double)(self->rest.columns * clock->run_count);
  dmd_exponents* lines = &self->lines.exponents;
  dmd_exponent known[MOST_STATES];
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
    if (self->fit.gains[weakest] > beyond_doubt * fitted && !is_smooth(self) &&
        dmd_freedom_after(self->record, *lines) > (double)clock->steps / 2) {
      break;
    }
    log_volume = isnan(log_volume) ? least_log_volume(scope, self) : log_volume;
    const double rest_norm = self->rest_norm;
    lines->at[weakest] = lines->at[--lines->count];
    settle(scope, self, 0);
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
    keep_exponents(self, best);
    settle(scope, self, QUICK_STEPS);
  }
}

// The simpler set to try if a line's rate is not told apart from its conjugate or from another's. No lines if
// it is.
static dmd_exponents simpler_than(dmd_scope* scope, const search* self, size_t index, double deviation) {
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

static bool adopt_if_as_good(dmd_scope* scope, search* self, dmd_exponents simpler, size_t index,
                             double looks) {
  const dmd_sighting sighting = dmd_sight_line(scope, &self->target, &self->fit, index);
  const dmd_projection fit = dmd_refine(scope, &self->target, simpler, 2 * QUICK_STEPS);
  const size_t fewer = dmd_state_count(self->fit.exponents) - dmd_state_count(simpler);
  if (dmd_is_gain_real(&self->target, &sighting, fit.cost - self->fit.cost, fewer, looks)) {
    return false;
  }
  self->fit = fit;
  keep_exponents(self, fit.exponents);
  return true;
}

// Two lines that share one eigenvalue each seem to be needed, as long as the other stays where it is.
static void simplify(dmd_scope* scope, search* self, bool is_settled) {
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
    if (simpler.count > 0 && adopt_if_as_good(scope, self, simpler, i, dmd_line_looks(self->target.clock))) {
      i += simpler.count == lines.count;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
}

// How many oscillations are each ten times the data's range, and cancel. Two may be a close pair of modes.
// More are only a means to draw a curve.
static size_t count_cancelling(dmd_scope* scope, const search* self) {
  size_t count = 0;
  for (size_t i = 0; i < self->fit.exponents.count; i++) {
    const double size = dmd_cnorm(dmd_amplitudes_of(scope, &self->fit, i, self->target.clock->run_count));
    count += self->fit.exponents.at[i].paired &&
             size * size * self->target.ridge > 100 * (double)self->target.clock->run_count;
  }
  return count;
}

// The states at which one fit takes about 1e8 multiplications. Long records of real things hold ever more
// faint lines, and past these the search for driven modes gets them.
static size_t affordable_states(const search* self) {
  const double linear = (double)(self->rest.columns + self->target.colour.columns + 16);
  const double states = (sqrt(linear * linear + 1e8 / (double)self->rest.rows) - linear) / 2;
  return dmd_max((size_t)states, FEW_STATES);
}

static void grow(dmd_scope* scope, search* self, size_t most_states) {
  const dmd_clock* clock = &self->record->clock;
  dmd_exponents* lines = &self->lines.exponents;
  size_t most_lines = lines->count;
  bool is_fruitful = true;
  for (int round = 0;
       round < MOST_ROUNDS && self->idle_rounds < MOST_IDLE_ROUNDS && self->rest_norm > self->record->floor;
       round++) {
    const size_t known = lines->count;
    const double log_volume = self->log_volume;
    dmd_exponent before[MOST_STATES];
    memcpy(before, lines->at, known * sizeof *before);
    propose(scope, self, is_fruitful ? most_states : dmd_min(most_states, affordable_states(self)));
    if (lines->count == known) {
      return;
    }
    settle(scope, self, QUICK_STEPS);
    settle(scope, self, QUICK_STEPS / 2);
    try_unwhitened(scope, self);
    while (prune(scope, self, 1)) {
    }
    simplify(scope, self, false);
    settle(scope, self, QUICK_STEPS);
    if (lines->count > known) {
      confirm(scope, self);
    }
    if (count_cancelling(scope, self) > 2) {
      keep_exponents(self, (dmd_exponents){before, known});
      settle(scope, self, QUICK_STEPS);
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
    self->idle_rounds +=
        lines->count <= most_lines || (!is_fruitful && 2 * dmd_state_count(*lines) > affordable_states(self));
    most_lines = dmd_max(most_lines, lines->count);
  }
}

// A slow or strongly damped oscillation peaks at frequency 0, and is proposed as a real line.
static bool pair_up(dmd_scope* scope, search* self, size_t most_states) {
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
    const dmd_projection fit = dmd_refine(scope, &self->target, richer, 2 * QUICK_STEPS);
    const dmd_sighting sighting = dmd_sight_line(scope, &self->target, &fit, i);
    if (dmd_is_gain_real(&self->target, &sighting, self->fit.cost - fit.cost, 1, dmd_line_looks(clock))) {
      self->fit = fit;
      keep_exponents(self, fit.exponents);
      changed = true;
    } else {
      dmd_scratch_rewind(scope, mark);
    }
  }
  return changed;
}

// Gives the lines that noise drives back to the background, against which the others are then judged again.
static const dmd_sighting* keep_free_lines(dmd_scope* scope, search* self) {
  for (dmd_exponents* kept = &self->lines.exponents;; settle(scope, self, QUICK_STEPS)) {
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

static void estimate_covariance(dmd_scope* scope, search* self, const dmd_sighting* sightings) {
  dmd_lines* lines = &self->lines;
  lines->covariance = dmd_inverse_curvature(scope, &self->fit);
  for (size_t i = 0; i < lines->exponents.count; i++) {
    const dmd_sighting* sighting = &sightings[i];
    // The noise in a shape adds to the curvature, and tells nothing of the rate.
    const double noise =
        sighting->total * (double)((1 + lines->exponents.at[i].paired) * self->target.clock->run_count);
    const double signal = fmax(1 - noise / self->fit.gains[i], 0.25);
    // With a level that is itself an estimate, 95% of the errors lie within this much more variance.
    const double freedom = fmax(sighting->freedom, 2);
    const double doubt = freedom / 6 * expm1(6 / freedom);
    // A wander that just escapes notice has a few times the background's power at the slowest frequencies.
    const double wander = sighting->may_wander ? 6 : 1;
    dmd_scale_deviations(lines->covariance, lines->exponents, i,
                         sqrt(sighting->level * doubt * wander) / (signal * self->target.mixing_loss));
  }
}

dmd_lines dmd_refit_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents exponents) {
  search self = {.record = record, .lines.ridge = DBL_EPSILON};
  self.target = (dmd_target){&record->clock, .values = record->values, .ridge = DBL_EPSILON,
                             .floor = record->floor, .mixing_loss = 1};
  self.fit = dmd_refine(scope, &self.target, exponents, FULL_STEPS);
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

static dmd_record leading_channels(const dmd_record* record) {
  dmd_record leading = *record;
  leading.values.columns = dmd_min(record->standing + 1, record->values.columns);
  return leading;
}

dmd_lines dmd_seed_lines(dmd_scope* scope, const dmd_record* record) {
  const dmd_record leading = leading_channels(record);
  const size_t deep = dmd_deepest_delays(&leading);
  dmd_lines lines = {dmd_propose_by_shift(scope, &leading, 1), .exact = false};
  if (!dmd_fit_exactly(scope, record, lines.exponents, &lines) && deep > 1) {
    lines.exponents = dmd_propose_by_shift(scope, &leading, deep);
    dmd_fit_exactly(scope, record, lines.exponents, &lines);
  }
  return lines;
}

dmd_lines dmd_find_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds) {
  const dmd_clock* clock = &record->clock;
  search self = {.record = record};
  // A run's own amplitudes must leave some of its steps to test them on.
  const size_t most_states = dmd_min(MOST_STATES, clock->usual_length - dmd_min(clock->usual_length, 3));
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
  self.lines.colour = dmd_block(dmd_zeros(scope, MOST_LAGS + 1, MOST_LAGS + 1), 0, 0, 0, 0);
  keep_colour(&self.lines, dmd_fit_autoregression(scope, clock, record->values, 1, 0));
  self.lines.ridge = DBL_EPSILON;
  self.mark = dmd_scratch_mark(scope);
  settle(scope, &self, 0);
  // Lines that take more than a third of the steps leave a misfit full of holes, in which noise looks like
  // more.
  const size_t most_grown = dmd_min(most_states, dmd_max(clock->usual_length / 3, FEW_STATES));
  if (lines->count > 1) {
    while (prune(scope, &self, 0)) {
    }
    settle(scope, &self, QUICK_STEPS);
    if (count_cancelling(scope, &self) > 2) {
      lines->count = 1;
      settle(scope, &self, 0);
    }
    confirm(scope, &self);
  }
  grow(scope, &self, most_grown);
  if (pair_up(scope, &self, most_states)) {
    self.idle_rounds = MOST_IDLE_ROUNDS - 1;
    settle(scope, &self, QUICK_STEPS);
    grow(scope, &self, most_grown);
  }
  if (dmd_fit_exactly(scope, record, *lines, &self.lines)) {
    return self.lines;
  }
  if (lines->count > 1 && record->whole.columns > 0) {
    keep_exponents(&self, dmd_contrasting_lines(scope, record, *lines));
    settle(scope, &self, QUICK_STEPS);
  }
  if (lines->count > 1) {
    simplify(scope, &self, true);
    settle(scope, &self, FULL_STEPS);
    while (prune(scope, &self, FULL_STEPS)) {
    }
  }
  if (lines->count > 1 && dmd_fit_exactly(scope, record, *lines, &self.lines)) {
    return self.lines;
  }
  const dmd_sighting* sightings = keep_free_lines(scope, &self);
  const dmd_exponents moving = {self.fit.exponents.at + 1, lines->count - 1};
  const bool has_no_mean = moving.count > 0 && adopt_if_as_good(scope, &self, moving, 0, 1);
  estimate_covariance(scope, &self, sightings + has_no_mean);
  return self.lines;
}
