#include "identify/sighting.h"

#include "identify/band.h"
#include "identify/bursts.h"

#include <float.h>
#include <string.h>

enum {
  LEVEL_BLOCKS = 48, // give the level to a seventh
  VERDICT_BLOCKS = 256
};

// A driven mode leaves more of its energy outside any one free run, unless the record is a tenth of its life.
// Outside k of them it leaves more than this over k^2.
static const double LEAST_UNHELD = 0.02;

static const double FREE_ODDS = 2; // before a line is heard
// A free line that is taken for driven loses accuracy, so that needs strong evidence (Kass and Raftery 1995).
static const double STRONG_ODDS = 20;

// Times a band's usual level.
static const double PEAK = 4;

// Kicks that move a rate by d over a time T leave this times (d T)^2 of the energy unheld, and seldom more or
// less by this factor.
static const double UNHELD_BY_MOVE = 1.0 / 15;
static const double UNHELD_RANGE = 3;

// The share of a tone at this distance from the band's middle that a block keeps.
static double passed(const dmd_band* band, double distance) {
  const double angle = distance * band->clock->usual_lapse / 2;
  const double width = (double)band->width;
  return fabs(sin(angle)) > 1e-9 ? pow(sin(width * angle) / (width * sin(angle)), 2) : 1;
}

// The blocks, less what the fit has taken from them.
static double blocks_left(const dmd_band* band, const dmd_projection* fit, size_t index) {
  const double runs = (double)band->clock->run_count;
  const double covered = (double)(band->count * band->width) / (double)band->clock->steps;
  double left = (double)band->count;
  for (size_t i = 0; i < fit->exponents.count; i++) {
    const dmd_exponent line = fit->exponents.at[i];
    const double states = passed(band, cimag(line.rate) - band->frequency) +
                          line.paired * passed(band, cimag(line.rate) + band->frequency);
    left -= states * (runs + !line.constant / (double)fit->misfit.columns) * (i == index ? 1 : covered);
  }
  return left;
}

static dmd_cmatrix direction_of(dmd_scope* scope, const dmd_clock* clock, const dmd_projection* fit,
                                size_t index) {
  return dmd_leading_direction(scope, dmd_amplitudes_of(scope, fit, index, clock->run_count));
}

// By how much the noise is louder where a line lives than in all of its band's steps, less what chance gives.
static double loudness_of(const dmd_band* band, const dmd_projection* fit, double growth) {
  const dmd_matrix misfit = fit->misfit;
  const dmd_clock* clock = band->clock;
  if (fabs(growth) * clock->span < 1) {
    return 1;
  }
  double plain = DBL_MIN;
  double weighted = 0;
  double weights = DBL_MIN;
  double squares = DBL_MIN;
  for (size_t run = 0; run < clock->run_count; run++) {
    const double anchor = dmd_anchor(clock, (dmd_exponent){.rate = growth}, run);
    for (size_t b = band->run_starts[run]; b < band->run_starts[run + 1]; b++) {
      const double energy = pow(dmd_norm(dmd_rows(misfit, band->first_steps[b], band->width)), 2);
      const double weight = exp(2 * growth * (band->times[b] - anchor));
      plain += energy / (double)band->count;
      weighted += weight * energy;
      weights += weight;
      squares += weight * weight;
    }
  }
  const double chance = sqrt(2 * squares / (double)(band->width * misfit.columns)) / weights;
  // The lines that live there too have taken their share of that noise.
  double left = 1;
  for (size_t i = 0; i < fit->exponents.count; i++) {
    const double other = fmax(creal(fit->exponents.at[i].rate) / growth, 0);
    left -= (1 + fit->exponents.at[i].paired) *
            -expm1(-2 * fabs(growth) * clock->usual_lapse * other / (1 + other));
  }
  return fmax(weighted / weights / plain * (1 - chance) / fmax(left, 0.25), 1);
}

static dmd_sighting sight_among(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit,
                                size_t index, size_t frequencies) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t taken = dmd_state_count(fit->exponents) * (target->clock->run_count - 1);
  const dmd_band band = dmd_band_at(scope, target->clock, fit->exponents.at[index], frequencies + taken);
  const dmd_cmatrix blocks = dmd_blocks_of(scope, &band, fit->misfit);
  const dmd_cmatrix own = dmd_blocks_along(scope, blocks, direction_of(scope, target->clock, fit, index));
  const double left = fmax(blocks_left(&band, fit, index), 0);
  const double scale = loudness_of(&band, fit, creal(fit->exponents.at[index].rate)) / fmax(left, 1);
  const dmd_sighting sighting = {.level = scale * pow(dmd_cnorm(own), 2) + DBL_MIN,
                                 .freedom = 2 * left * dmd_freedom_share(&band, own),
                                 .total = scale * pow(dmd_cnorm(blocks), 2) + DBL_MIN,
                                 .burstiness = dmd_burstiness(scope, target, fit, index)};
  dmd_scratch_rewind(scope, mark);
  return sighting;
}

dmd_sighting dmd_sight_line(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit,
                            size_t index) {
  return sight_among(scope, target, fit, index, LEVEL_BLOCKS);
}

static dmd_squares background_of(const dmd_sighting* sighting, double level, double freedom) {
  freedom /= 1 + freedom * sighting->burstiness;
  return (dmd_squares){level * freedom, freedom};
}

// The shape was chosen to gain most. By Cauchy and Schwarz, noise then gains no more, over its level in that
// shape, than white noise in all the channels would, however they are correlated.
bool dmd_is_gain_real(const dmd_target* target, const dmd_sighting* sighting, double gain, size_t states,
                      double looks) {
  const double channels = (double)target->values.columns;
  const double fitted = (double)(states * target->clock->run_count);
  // The channels were weighted by the misfit, which makes that look smaller than the noise in a line.
  gain *= target->mixing_loss;
  const double own = dmd_surprise((dmd_squares){gain, fitted * channels},
                                  background_of(sighting, sighting->level, sighting->freedom));
  const double equals = fmin(fmax(sighting->total / sighting->level, 1), channels);
  const double freedom =
      fmax(fmin(equals * sighting->freedom, (double)target->clock->steps), sighting->freedom);
  const double all = dmd_surprise((dmd_squares){gain, fitted * equals},
                                  background_of(sighting, sighting->total / equals, freedom));
  return gain > pow(target->floor, 2) && sighting->freedom >= 1 && fmax(own, all) > dmd_least_surprise(looks);
}

typedef struct hearing {
  const dmd_target* target;
  const dmd_projection* fit;
  dmd_matrix exponentials, rest; // not whitened in time, which would blur what noise does on uneven steps
  size_t index;
  dmd_band band;
  dmd_cmatrix direction;
  dmd_sighting* sightings;
} hearing;

// A line's blocks, along the direction of the one that is judged. Between pairs, only the positive frequency.
static dmd_cmatrix blocks_of_line(dmd_scope* scope, const hearing* self, size_t line) {
  const dmd_exponents lines = self->fit->exponents;
  const size_t runs = self->target->clock->run_count;
  const size_t channels = self->direction.rows;
  const size_t state = dmd_states_before(lines, line);
  const dmd_cmatrix parts =
      dmd_blocks_of(scope, &self->band, dmd_columns(self->exponentials, state, 1 + lines.at[line].paired));
  const dmd_cmatrix blocks = dmd_czeros(scope, parts.rows, 1);
  for (size_t run = 0; run < runs; run++) {
    const dmd_matrix amplitudes =
        dmd_block(self->fit->amplitudes, state, parts.columns, run * channels, channels);
    const dmd_cmatrix along = dmd_blocks_along(scope, dmd_complex(scope, amplitudes), self->direction);
    if (lines.at[line].paired && lines.at[self->index].paired) {
      along.data[0] = (along.data[0] - I * along.data[1]) / 2;
      along.data[1] = I * along.data[0];
    }
    const size_t first = self->band.run_starts[run];
    const size_t count = self->band.run_starts[run + 1] - first;
    dmd_cgemm(1, dmd_crows(parts, first, count), 'N', along, 'N', 0, dmd_crows(blocks, first, count));
  }
  return blocks;
}

// What the free model saves if a weaker line is only part of this one's skirt: the price of its parameters,
// less the misfit in its other channels.
static double saving(dmd_scope* scope, const hearing* self, size_t line) {
  const dmd_cmatrix direction = direction_of(scope, self->target->clock, self->fit, line);
  const double overlap =
      dmd_squared_magnitude(dmd_cproduct(scope, direction, 'H', self->direction, 'N').data[0]);
  const double gain = self->fit->gains[line] / (2 * self->sightings[self->index].level);
  const double runs = (double)self->target->clock->run_count;
  const double blocks = (double)self->band.count / runs;
  return runs * log1p(gain / runs) + log1p(gain * blocks * blocks / 12) -
         fmax(gain * (1 - overlap) - runs * (double)direction.rows, 0);
}

// The weaker lines in the band that could be its skirt, nearest first.
static size_t list_neighbours(dmd_scope* scope, const hearing* self, size_t* neighbours) {
  const dmd_exponents lines = self->fit->exponents;
  size_t count = 0;
  for (size_t i = 0; i < lines.count; i++) {
    const double distance = fabs(cimag(lines.at[i].rate) - self->band.frequency);
    const bool weaker = self->fit->gains[i] < self->fit->gains[self->index] || self->sightings[i].wanders;
    if (i == self->index || lines.at[i].constant || !weaker || passed(&self->band, distance) < 0.5 ||
        saving(scope, self, i) <= 0) {
      continue;
    }
    size_t place = count++;
    for (; place > 0 && fabs(cimag(lines.at[neighbours[place - 1]].rate) - self->band.frequency) > distance;
         place--) {
      neighbours[place] = neighbours[place - 1];
    }
    neighbours[place] = i;
  }
  return count;
}

// The lags that one channel's blocks need, and what they then tell.
static dmd_band_evidence choose_lags(dmd_scope* scope, const dmd_band* band, dmd_cmatrix blocks,
                                     size_t* lags) {
  const size_t most = dmd_min(DMD_MOST_BAND_LAGS, band->count / band->clock->run_count / 8);
  dmd_band_evidence best = {.logarithm = -INFINITY};
  for (size_t count = 0; count <= most; count++) {
    const dmd_band_model model = {.blocks = blocks, .lags = count, .skipped = most};
    const dmd_band_evidence evidence = dmd_evidence_for(scope, band, &model);
    if (evidence.logarithm > best.logarithm) {
      best = evidence;
      *lags = count;
    }
  }
  return best;
}

static double largest_magnitude(dmd_cmatrix column) {
  double largest = DBL_MIN;
  for (size_t b = 0; b < column.rows; b++) {
    largest = fmax(largest, cabs(column.data[b]));
  }
  return largest;
}

// The line is in the fit already, so this is the evidence of the misfit, less the price of the line.
static dmd_band_evidence free_evidence(dmd_scope* scope, const hearing* self, dmd_band_model model,
                                       dmd_cmatrix line) {
  model.transient = dmd_ccopy(scope, line);
  const dmd_cmatrix slope = dmd_ccopy(scope, line);
  dmd_scale(dmd_interleaved(model.transient), 1 / largest_magnitude(line));
  for (size_t b = 0; b < line.rows; b++) {
    slope.data[b] *= self->band.times[b] / ((double)self->band.width * self->target->clock->usual_lapse);
  }
  model.slope = slope;
  return dmd_evidence_for(scope, &self->band, &model);
}

// By how much the line's variance must grow, for its 95% ellipse to hold as much of the posterior with these
// rivals. Their logarithms are odds against the line. Only those that forget faster than `least_memory`
// count.
static double doubt_of(const dmd_wanders* rivals, double least_memory, double complex rate, double variance) {
  enum { HALVINGS = 16 };
  const double outside = 0.05;
  double low = 0;
  double high = -log(DBL_EPSILON);
  for (int halving = 0; halving < HALVINGS; halving++) {
    const double growth = (low + high) / 2;
    double excess = FREE_ODDS * (pow(outside, exp(growth)) - outside);
    for (size_t k = 0; k < rivals->count; k++) {
      const dmd_wander rival = rivals->at[k];
      const double distance = cabs(rival.rate - rate);
      // A mode that lies farther away than it is wide is another.
      if (rival.memory > fmax(distance, least_memory)) {
        const double ratio = variance * exp(growth) / (rival.variance + distance * distance);
        excess += exp(fmin(rival.logarithm, 100)) * (pow(outside, ratio) - outside);
      }
    }
    *(excess > 0 ? &low : &high) = growth;
  }
  return variance * expm1(low);
}

// One over the time for which the record shows the line.
static double pace_of(const hearing* self) {
  return fmax(1 / self->target->clock->span, fabs(creal(self->fit->exponents.at[self->index].rate)));
}

typedef struct verdict {
  double odds; // that noise drives the line, as a logarithm
  double doubt;
} verdict;

// If noise drives the line, the weaker lines in `skirt` are part of it. If it runs freely they are either
// lines, at the price `saved`, or background.
static verdict verdict_on(dmd_scope* scope, const hearing* self, dmd_cmatrix misfit, dmd_cmatrix line,
                          dmd_cmatrix skirt, double saved) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_band_model alone = {.blocks = misfit, .amplitude = largest_magnitude(line)};
  dmd_band_model model = {.blocks = dmd_ccopy(scope, misfit), .amplitude = alone.amplitude};
  dmd_add(dmd_interleaved(model.blocks), 1, dmd_interleaved(skirt));
  choose_lags(scope, &self->band, alone.blocks, &alone.lags);
  choose_lags(scope, &self->band, model.blocks, &model.lags);
  alone.skipped = model.skipped = dmd_max(alone.lags, model.lags);
  const dmd_band_evidence among_lines = free_evidence(scope, self, alone, line);
  double free = fmax(among_lines.logarithm - saved, free_evidence(scope, self, model, line).logarithm);
  const double complex rate = self->fit->exponents.at[self->index].rate;
  // The background under a line may wander as well as the line could.
  bool rings = false;
  if (alone.lags > 0) {
    const double price = dmd_evidence_for(scope, &self->band, &alone).logarithm - among_lines.logarithm;
    dmd_band_model background = alone;
    background.lags = alone.skipped;
    const dmd_wanders under = dmd_wander_in(scope, &self->band, background, 0);
    rings = among_lines.level > PEAK * among_lines.variance &&
            cabs(under.likeliest.rate - rate) < cimag(rate) / 4;
    free = fmax(free, under.logarithm - price - saved);
  }
  dmd_add(dmd_interleaved(model.blocks), 1, dmd_interleaved(line));
  const double decay = fmax(-creal(rate), 0);
  model.lags = model.skipped;
  dmd_wanders driven = dmd_wander_in(scope, &self->band, model, decay);
  dmd_scratch_rewind(scope, mark);
  const double share = dmd_freedom_share(&self->band, misfit);
  const double prior = -log((double)driven.count);
  for (size_t k = 0; k < driven.count; k++) {
    driven.at[k].logarithm = prior + share * (driven.at[k].logarithm - prior - free);
    driven.at[k].variance /= share;
  }
  const double lapse = (double)self->band.width * self->target->clock->usual_lapse;
  // Where the background rings at its frequency anyway, it is the line that is one mode more.
  const double odds = share * (driven.logarithm - free) + rings * log(STRONG_ODDS);
  // Kicks too weak to make it driven still move its phase, but count only on strong evidence. A filter's
  // memory is the move that they give, times the line's height over the noise.
  const double weakest = sqrt(LEAST_UNHELD / UNHELD_RANGE / UNHELD_BY_MOVE / among_lines.level) *
                         dmd_cnorm(line) * pace_of(self);
  return (verdict){odds, doubt_of(&driven, odds > log(STRONG_ODDS) ? 0 : hypot(decay, weakest), rate,
                                  among_lines.slope_variance / (share * lapse * lapse))};
}

// Marks the line, and its skirt, if noise drives it.
static void weigh_against_kicks(dmd_scope* scope, const hearing* self, dmd_cmatrix misfit, dmd_cmatrix own,
                                bool is_coloured) {
  dmd_sighting* sighting = &self->sightings[self->index];
  size_t* neighbours = DMD_NEW(scope, size_t, self->fit->exponents.count);
  const size_t count = list_neighbours(scope, self, neighbours);
  const dmd_cmatrix skirt = dmd_czeros(scope, own.rows, 1);
  const double size = dmd_cnorm(own) + DBL_MIN;
  double best_odds = log(STRONG_ODDS);
  double saved = 0;
  size_t best_count = 0;
  for (size_t taken = 0, next = 0; taken <= count; taken++) {
    if (taken > 0) {
      dmd_add(dmd_interleaved(skirt), 1, dmd_interleaved(blocks_of_line(scope, self, neighbours[taken - 1])));
      saved += saving(scope, self, neighbours[taken - 1]);
    }
    if (taken != next && taken != count) {
      continue;
    }
    next += 1 + next / 2;
    const bool may_wander = pow((double)(taken + 1) * dmd_cnorm(misfit) / size, 2) > LEAST_UNHELD;
    if (may_wander || (taken == 0 && is_coloured)) {
      const verdict heard = verdict_on(scope, self, misfit, own, skirt, saved);
      sighting->doubt = fmax(sighting->doubt, heard.doubt);
      if (may_wander && heard.odds > best_odds) {
        sighting->wanders = true;
        best_count = taken;
        best_odds = heard.odds;
      }
    }
  }
  for (size_t k = 0; k < best_count; k++) {
    self->sightings[neighbours[k]].wanders = true;
  }
  // A rival may draw the background and not the line.
  dmd_add(dmd_interleaved(skirt), 1, dmd_interleaved(misfit));
  const double most = UNHELD_RANGE / UNHELD_BY_MOVE * pow(dmd_cnorm(skirt) / size * pace_of(self), 2);
  sighting->doubt = fmin(sighting->doubt, most);
}

static void judge_line(dmd_scope* scope, hearing* self) {
  const dmd_clock* clock = self->target->clock;
  const dmd_exponent line = self->fit->exponents.at[self->index];
  const double gain = self->fit->gains[self->index];
  dmd_sighting* sighting = &self->sightings[self->index];
  self->direction = direction_of(scope, clock, self->fit, self->index);
  const dmd_cmatrix white =
      dmd_blocks_along(scope, dmd_blocks_of(scope, &self->band, self->fit->misfit), self->direction);
  const dmd_cmatrix misfit =
      dmd_blocks_along(scope, dmd_blocks_of(scope, &self->band, self->rest), self->direction);
  size_t lags = 0;
  const dmd_band_evidence background = choose_lags(scope, &self->band, white, &lags);
  // Lags tell a peak under the line better than the mean around it. A dip is the hole that the fit has left.
  if (lags > 0 && background.level > sighting->level) {
    sighting->total = fmax(sighting->total - sighting->level, 0) + background.level;
    sighting->level = background.level;
    sighting->freedom = fmin(sighting->freedom, dmd_freedom_share(&self->band, white) *
                                                    floor((double)self->band.count / (double)lags));
  }
  // One colour for all shapes leaves each with peaks of its own, which only the nearest frequencies show.
  const dmd_sighting near = self->target->colour.columns > 0
                                ? sight_among(scope, self->target, self->fit, self->index, LEVEL_BLOCKS / 4)
                                : *sighting;
  if (near.level > sighting->level && near.freedom > 2) {
    sighting->total += near.level - sighting->level;
    sighting->level = near.level;
    sighting->freedom = near.freedom;
  }
  sighting->wanders = !dmd_is_gain_real(self->target, sighting, gain, 1 + line.paired, dmd_line_looks(clock));
  // The direction was chosen for the line, so the other channels' noise adds to it, and only to it.
  const double noise = (sighting->total - sighting->level) * (double)((1 + line.paired) * clock->run_count);
  const dmd_cmatrix own = blocks_of_line(scope, self, self->index);
  dmd_scale(dmd_interleaved(own), sqrt(fmax(1 - noise / gain, 0.25)));
  weigh_against_kicks(scope, self, misfit, own, lags + self->target->colour.columns > 0);
}

// The background's hump at zero can pass for a slow wave's skirt. So such a wave is heard again without the
// colour that the channels share. That may hide true kicks too, so the first hearing's doubt stays.
static void hear(dmd_scope* scope, hearing self, dmd_autoregression shared) {
  const dmd_clock* clock = self.target->clock;
  const size_t count = self.fit->exponents.count;
  dmd_sighting* before = memcpy(DMD_NEW(scope, dmd_sighting, count), self.sightings, count * sizeof *before);
  judge_line(scope, &self);
  if (self.sightings[self.index].wanders && shared.columns > 0 &&
      dmd_is_slow_wave(clock, self.fit->exponents.at[self.index])) {
    before[self.index].doubt = self.sightings[self.index].doubt;
    memcpy(self.sightings, before, count * sizeof *before);
    self.exponentials = dmd_white_copy(scope, clock, shared, self.exponentials);
    self.rest = dmd_white_copy(scope, clock, shared, self.rest);
    judge_line(scope, &self);
  }
}

dmd_sighting* dmd_judge_lines(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit,
                              dmd_matrix rest, dmd_autoregression shared) {
  const size_t count = fit->exponents.count;
  hearing self = {
      .target = target, .fit = fit, .rest = rest, .sightings = DMD_NEW(scope, dmd_sighting, count)};
  const dmd_mark mark = dmd_scratch_mark(scope);
  self.exponentials = dmd_exponentials(scope, target->clock, fit->exponents);

  bool* heard = DMD_NEW(scope, bool, count);
  for (size_t i = 0; i < count; i++) {
    self.sightings[i] = dmd_sight_line(scope, target, fit, i);
  }
  const dmd_mark prepared = dmd_scratch_mark(scope);
  for (size_t turn = 0; turn < count; turn++) {
    self.index = count;
    for (size_t i = 0; i < count; i++) {
      self.index =
          !heard[i] && (self.index == count || fit->gains[i] > fit->gains[self.index]) ? i : self.index;
    }
    heard[self.index] = true;
    if (!fit->exponents.at[self.index].constant && !self.sightings[self.index].wanders) {
      self.band = dmd_band_at(scope, target->clock, fit->exponents.at[self.index], VERDICT_BLOCKS);
      hear(scope, self, shared);
    }
    dmd_scratch_rewind(scope, prepared);
  }
  dmd_scratch_rewind(scope, mark);
  return self.sightings;
}
