#include "identify/drift.h"

#include "identify/jump.h"
#include "identify/significance.h"
#include "identify/trend.h"

#include <float.h>

typedef struct survey {
  dmd_structure* structure;
  dmd_matrix data, rest;
  dmd_cmatrix overlaps; // of the shapes
  dmd_trend* trends;    // behind each mode's drift
} survey;

static double complex* unsmoothed(const dmd_found_mode* mode) {
  return mode->filtered != NULL ? mode->filtered : mode->coefficients;
}

static void note(survey* self, size_t index, const dmd_trend* found, double drift) {
  if (drift > self->structure->modes[index].drift) {
    self->structure->modes[index].drift = drift;
    self->trends[index] = *found;
  }
}

// The coefficients of one mode's shape in `values`, which `form` makes steps x coordinates.
static dmd_cmatrix along_shape(dmd_scope* scope, const survey* self, size_t index, dmd_matrix values,
                               dmd_form form) {
  const dmd_found_mode* mode = &self->structure->modes[index];
  const dmd_matrix parts = dmd_product(
      scope, values, form, dmd_interleaved(dmd_cmatrix_view(mode->shape, 1, self->data.rows)), 'T');
  const double scale = (1 + mode->exponent.paired) / (creal(DMD_AT(self->overlaps, index, index)) + DBL_MIN);
  const dmd_cmatrix along = dmd_czeros(scope, parts.rows, 1);
  for (size_t j = 0; j < parts.rows; j++) {
    along.data[j] = scale * CMPLX(DMD_AT(parts, j, 0), -DMD_AT(parts, j, 1));
  }
  return along;
}

// The data in one mode's shape and near its frequency. A mean over one cycle cancels the harmonics, the
// conjugate and the mean flow.
static double complex* demodulated(dmd_scope* scope, const survey* self, size_t index) {
  const dmd_clock* clock = &self->structure->clock;
  const double frequency = cimag(self->structure->modes[index].exponent.rate);
  const dmd_cmatrix along = along_shape(scope, self, index, self->data, 'T');
  dmd_scale(dmd_interleaved(along), 1 / (dmd_cnorm(along) + DBL_MIN));
  double complex* phases = DMD_NEW(scope, double complex, clock->steps);
  double complex* sums = DMD_NEW(scope, double complex, clock->steps + 1);
  dmd_fill_powers(clock, (dmd_exponent){CMPLX(0, frequency), true, false}, phases);
  for (size_t j = 0; j < clock->steps; j++) {
    sums[j + 1] = sums[j] + conj(phases[j]) * along.data[j];
  }
  for (size_t run = 0; run < clock->run_count; run++) {
    const size_t length = dmd_run_length(clock, run);
    const size_t cycle = (size_t)fmin(round(2 * M_PI / (frequency * clock->usual_lapse)), (double)length);
    for (size_t k = 0, j = clock->run_starts[run]; k < length; k++, j++) {
      const size_t first = clock->run_starts[run] + dmd_min(k - dmd_min(k, cycle / 2), length - cycle);
      along.data[j] = phases[j] * (sums[first + cycle] - sums[first]);
    }
  }
  return along.data;
}

static bool has_cycles(const survey* self, size_t index) {
  const dmd_exponent exponent = self->structure->modes[index].exponent;
  return exponent.paired && cimag(exponent.rate) * self->structure->clock.span > 2 * M_PI * DMD_FEWEST_BLOCKS;
}

static dmd_exponent steady_as(const dmd_found_mode* mode) {
  return (dmd_exponent){CMPLX(0, cimag(mode->exponent.rate)), .paired = true};
}

// A mode that cancels against others shows that something changes, but only the data shows when.
static size_t step_of_change(dmd_scope* scope, const survey* self, size_t index) {
  const dmd_clock* clock = &self->structure->clock;
  if (!has_cycles(self, index)) {
    return self->trends[index].step;
  }
  const dmd_block_rates own = dmd_score_blocks(scope, clock, steady_as(&self->structure->modes[index]),
                                               demodulated(scope, self, index));
  const size_t step = dmd_trend_of(&own, clock->steps).step;
  return step > 0 ? step : self->trends[index].step;
}

static void try_driven(dmd_scope* scope, survey* self, size_t index) {
  const dmd_clock* clock = &self->structure->clock;
  const dmd_found_mode* mode = &self->structure->modes[index];
  const dmd_block_rates own = dmd_score_blocks(scope, clock, mode->exponent, unsmoothed(mode));
  const dmd_trend found = dmd_trend_of(&own, clock->steps);
  note(self, index, &found, dmd_drift_of(&found, (double)own.count));
}

// How the misfit would move a line's rate in the steps [first, end), and the spread of its energy there in
// time.
static double complex shift_in(const dmd_clock* clock, const double complex* line,
                               const double complex* misfit, size_t first, size_t end, double* spread) {
  double energy = DBL_MIN;
  double moment = 0;
  for (size_t j = first; j < end; j++) {
    energy += dmd_squared_magnitude(line[j]);
    moment += dmd_squared_magnitude(line[j]) * clock->times[j];
  }
  double complex score = 0;
  *spread = DBL_MIN;
  for (size_t j = first; j < end; j++) {
    const double complex slope = (clock->times[j] - moment / energy) * line[j];
    score += conj(slope) * misfit[j];
    *spread += dmd_squared_magnitude(slope);
  }
  return score / *spread;
}

// A line is far better known over many steps than from one to the next, so it is fitted to each half of its
// energy.
static void try_line(dmd_scope* scope, survey* self, size_t index) {
  const dmd_clock* clock = &self->structure->clock;
  const dmd_found_mode* mode = &self->structure->modes[index];
  const dmd_cmatrix misfit = along_shape(scope, self, index, self->rest, 'N');
  dmd_trend found = {0};
  double left = pow(dmd_cnorm(dmd_cmatrix_view(mode->coefficients, clock->steps, 1)), 2) / 2;
  while (left > 0 && found.step + 1 < clock->steps) {
    left -= dmd_squared_magnitude(mode->coefficients[found.step++]);
  }
  double spreads[3];
  shift_in(clock, mode->coefficients, misfit.data, 0, clock->steps, &spreads[0]);
  found.shift = shift_in(clock, mode->coefficients, misfit.data, found.step, clock->steps, &spreads[1]) -
                shift_in(clock, mode->coefficients, misfit.data, 0, found.step, &spreads[2]);
  // The variance is that of a weighted fit. This plain one errs at least as its own misfit says.
  const double plain = pow(dmd_cnorm(misfit), 2) / (double)clock->steps;
  const double level =
      fmax(2 * DMD_AT(self->structure->covariance, mode->state, mode->state) * spreads[0], plain);
  note(self, index, &found,
       cabs(found.shift) / sqrt(level * (1 / spreads[1] + 1 / spreads[2]) / 2 + DBL_MIN));
}

// What forgets within a cycle of a line is its background.
static bool is_background_of(const dmd_found_mode* mode, const dmd_found_mode* line) {
  return line->is_line && !mode->is_line &&
         -2 * M_PI * creal(mode->exponent.rate) > cimag(line->exponent.rate);
}

// Whether the oscillation b could be part of one that has changed: in the shape of the family's first, and,
// if it or the member a is a line, about as near to that in frequency as they are wide.
static bool are_kin(const survey* self, size_t first, size_t a, size_t b) {
  const dmd_found_mode* modes = self->structure->modes;
  const double likeness = dmd_squared_magnitude(DMD_AT(self->overlaps, first, b)) /
                          creal(DMD_AT(self->overlaps, first, first) * DMD_AT(self->overlaps, b, b));
  const bool are_driven = !modes[a].is_line && !modes[b].is_line;
  return modes[a].exponent.paired && modes[b].exponent.paired && !modes[a].exponent.constant &&
         likeness > 0.5 && !is_background_of(&modes[a], &modes[b]) &&
         !is_background_of(&modes[b], &modes[a]) &&
         (are_driven || dmd_overlap(&self->structure->clock, modes[a].exponent, modes[b].exponent, 2));
}

// Whether these lines only decay, from a start at which they do not cancel.
static bool ring_down(dmd_scope* scope, const survey* self, const size_t* family, size_t size,
                      const double complex* sum) {
  const dmd_matrix along = dmd_interleaved(along_shape(scope, self, family[0], self->data, 'T'));
  const dmd_matrix steps = dmd_matrix_view(along.data, 2, along.rows / 2);
  // Other families may cancel them. The data then starts with under an eighth of its usual energy.
  if (dmd_fluctuation(dmd_columns(steps, 0, steps.columns / DMD_FEWEST_BLOCKS)) * DMD_FEWEST_BLOCKS <
      dmd_fluctuation(steps)) {
    return false;
  }
  double parts = 0;
  for (size_t k = 0; k < size; k++) {
    const dmd_found_mode* mode = &self->structure->modes[family[k]];
    if (creal(mode->exponent.rate) * self->structure->clock.span > 1) {
      return false;
    }
    parts +=
        dmd_squared_magnitude(mode->coefficients[0]) * creal(DMD_AT(self->overlaps, family[k], family[k]));
  }
  return parts < 10 * dmd_squared_magnitude(sum[0]) * creal(DMD_AT(self->overlaps, family[0], family[0]));
}

// How many of its lifetimes the record spans: negative if it grows, and 0 for a line.
static double lifetimes_of(const survey* self, size_t index) {
  const dmd_found_mode* mode = &self->structure->modes[index];
  return mode->is_line ? 0 : -creal(mode->exponent.rate) * self->structure->clock.span;
}

// How much of some values has the course of a mode's coefficient. The largest mode may only cancel against
// others.
static double held_by(dmd_scope* scope, const dmd_found_mode* mode, dmd_cmatrix values) {
  const dmd_cmatrix own = dmd_cmatrix_view(mode->coefficients, values.rows, 1);
  return cabs(dmd_cproduct(scope, own, 'H', values, 'N').data[0]) / dmd_cnorm(own);
}

// The member with most of the data.
static size_t carrier_of(dmd_scope* scope, const survey* self, const size_t* family, size_t size) {
  const dmd_cmatrix along = along_shape(scope, self, family[0], self->data, 'T');
  size_t carrier = family[0];
  double most = 0;
  for (size_t k = 0; k < size; k++) {
    const double held = held_by(scope, &self->structure->modes[family[k]], along);
    if (held > most && has_cycles(self, family[k])) {
      most = held;
      carrier = family[k];
    }
  }
  return carrier;
}

// Driven modes take turns to lead, each for half its lifetime, which ties a block to its neighbours.
static double independent_blocks(double count, double lifetimes, double fewest) {
  const double turns = 2 * lifetimes / count;
  return fmin(fmax(count * (1 + expm1(-turns) / turns), fewest), count);
}

// Enough exponentials fit any change, and each of them then seems to hold. Their sum, along the first one's
// shape, shows it. Two lines are a simpler account than a change, and so is a ring-down.
static void try_together(dmd_scope* scope, survey* self, const size_t* family, size_t size) {
  const dmd_clock* clock = &self->structure->clock;
  const dmd_found_mode* modes = self->structure->modes;
  const size_t first = family[0];
  double complex* sum = DMD_NEW(scope, double complex, clock->steps);
  bool all_forget = true;
  double lifetimes = INFINITY; // of the slowest mode that does not outlive the record
  for (size_t k = 0; k < size; k++) {
    const double complex share =
        DMD_AT(self->overlaps, first, family[k]) / DMD_AT(self->overlaps, first, first);
    for (size_t j = 0; j < clock->steps; j++) {
      sum[j] += share * unsmoothed(&modes[family[k]])[j];
    }
    if (modes[family[k]].energy > DMD_TELLING_SHARE * modes[first].energy) {
      const double own = lifetimes_of(self, family[k]);
      all_forget = all_forget && own > 1;
      lifetimes = fabs(own) > 1 ? fmin(lifetimes, fabs(own)) : lifetimes;
    }
  }
  if (isinf(lifetimes) && (size < 3 || ring_down(scope, self, family, size, sum))) {
    return;
  }
  // Modes that hold or grow may cancel against those of other families, which spoils their own sum.
  const size_t carrier = all_forget ? first : carrier_of(scope, self, family, size);
  sum = !all_forget && has_cycles(self, carrier) ? demodulated(scope, self, carrier) : sum;
  const dmd_block_rates own = dmd_score_blocks(scope, clock, steady_as(&modes[carrier]), sum);
  dmd_trend found = dmd_trend_of(&own, clock->steps);
  // A rate that one mode holds is stirred in all directions, so what leans is the change's own curve.
  found.lean *= all_forget;
  const double independent =
      independent_blocks((double)own.count, lifetimes, (all_forget ? 1 : 2) * DMD_FEWEST_BLOCKS);
  for (size_t k = 0; k < size; k++) {
    note(self, family[k], &found, dmd_drift_of(&found, independent));
  }
}

static void try_families(dmd_scope* scope, survey* self) {
  const size_t count = self->structure->count;
  size_t* family = DMD_NEW(scope, size_t, count);
  bool* taken = DMD_NEW(scope, bool, count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t first = 0; first < count; first++) {
    size_t size = !taken[first];
    family[0] = first;
    taken[first] = true;
    for (size_t k = 0; k < size; k++) {
      for (size_t other = first + 1; other < count; other++) {
        if (!taken[other] && are_kin(self, first, family[k], other)) {
          taken[other] = true;
          family[size++] = other;
        }
      }
    }
    if (size > 1) {
      try_together(scope, self, family, size);
      dmd_scratch_rewind(scope, mark);
    }
  }
}

static void try_jumps(dmd_scope* scope, survey* self) {
  const dmd_structure* structure = self->structure;
  const dmd_matrix means = dmd_block_means(scope, self->data);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t i = 0; i < structure->count; i++) {
    if (!structure->modes[i].exponent.constant && !has_cycles(self, i)) {
      // A jump is in one real shape, which a pair has at some phase.
      const dmd_matrix parts = dmd_interleaved(dmd_cmatrix_view(structure->modes[i].shape, 1, means.rows));
      const bool is_imaginary = dmd_norm(dmd_rows(parts, 1, 1)) > dmd_norm(dmd_rows(parts, 0, 1));
      const dmd_jump jump = dmd_find_jump(scope, &structure->clock, self->data, means,
                                          dmd_transpose(scope, dmd_rows(parts, is_imaginary, 1)));
      note(self, i, &(dmd_trend){.step = jump.step}, jump.deviations);
      dmd_scratch_rewind(scope, mark);
    }
  }
}

void dmd_measure_drift(dmd_scope* scope, dmd_structure* structure, dmd_matrix data, dmd_matrix rest) {
  if (structure->clock.steps < DMD_STEPS_PER_BLOCK * DMD_FEWEST_BLOCKS || structure->count == 0) {
    return;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_cmatrix shapes = dmd_czeros(scope, data.rows, structure->count);
  double energy = 0;
  for (size_t i = 0; i < structure->count; i++) {
    dmd_cassign(dmd_ccolumns(shapes, i, 1), dmd_cmatrix_view(structure->modes[i].shape, shapes.rows, 1));
    energy += structure->modes[i].exponent.constant ? 0 : structure->modes[i].energy;
  }
  survey self = {structure, data, rest, dmd_cproduct(scope, shapes, 'H', shapes, 'N'),
                 DMD_NEW(scope, dmd_trend, structure->count)};
  const dmd_mark prepared = dmd_scratch_mark(scope);
  for (size_t i = 0; i < structure->count; i++) {
    if (!structure->modes[i].exponent.constant) {
      (structure->modes[i].is_line && rest.rows > 0 ? try_line : try_driven)(scope, &self, i);
      dmd_scratch_rewind(scope, prepared);
    }
  }
  try_families(scope, &self);
  if (structure->clock.run_count == 1) {
    try_jumps(scope, &self);
  }
  const double least = sqrt(2 * dmd_least_surprise(DMD_MOST_BLOCKS * (double)structure->count));
  size_t strongest = structure->count;
  double most = 0;
  for (size_t i = structure->count; i-- > 0;) {
    dmd_found_mode* mode = &structure->modes[i];
    mode->drifts = mode->drift > least;
    if (!mode->drifts) {
      continue;
    }
    const double complex shift = self.trends[i].shift;
    for (size_t part = 0; part <= mode->exponent.paired && structure->covariance.rows > 0; part++) {
      DMD_AT(structure->covariance, mode->state + part, mode->state + part) +=
          pow(part ? cimag(shift) : creal(shift), 2) / 2;
    }
    if (mode->energy > DMD_TELLING_SHARE * energy) {
      const double held = sqrt(creal(DMD_AT(self.overlaps, i, i))) *
                          held_by(scope, mode, along_shape(scope, &self, i, data, 'T'));
      strongest = held >= most ? i : strongest;
      most = fmax(most, held);
      dmd_scratch_rewind(scope, prepared);
    }
  }
  if (strongest < structure->count) {
    structure->change = step_of_change(scope, &self, strongest);
  }
  dmd_scratch_rewind(scope, mark);
}
