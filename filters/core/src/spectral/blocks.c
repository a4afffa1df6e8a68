#include "spectral/blocks.h"

#include "support/vectorize.h"

#include <math.h>

// A break of up to this many time steps is bridged by a straight line.
enum { LONGEST_BRIDGE = 4, LEAST_LENGTH = 4, LARGEST_PRIME_FACTOR = 2048 };

static double steps_between(const dmd_timeline* timeline, size_t from, size_t to) {
  const double steps = (timeline->times[to] - timeline->times[from]) / timeline->time_step;
  return timeline->on_grid ? round(steps) : steps;
}

// Lays a grid over each unbroken stretch. Returns their number, and where each ends among the samples.
static size_t sample(dmd_scope* scope, const dmd_timeline* timeline, dmd_blocks* self, size_t* ends) {
  self->samples =
      DMD_NEW(scope, dmd_sample, timeline->even ? self->step_count : (LONGEST_BRIDGE + 1) * self->step_count);
  size_t stretches = 0;
  for (size_t run = 0; run < timeline->run_count; run++) {
    const size_t end = timeline->run_starts[run + 1];
    for (size_t step = timeline->run_starts[run], first = step, taken = 0; step < end; step++) {
      const double here = steps_between(timeline, first, step);
      const double gap = step + 1 < end ? steps_between(timeline, step, step + 1) : INFINITY;
      const bool bridged = gap <= LONGEST_BRIDGE;
      for (; (double)taken < here + (bridged ? gap : 1e-6); taken++) {
        const double share = bridged ? ((double)taken - here) / gap : 0;
        self->samples[self->sample_count++] = (dmd_sample){step, share};
        self->interpolated += share > 0;
      }
      if (!bridged) {
        ends[stretches++] = self->sample_count;
        first = step + 1;
        taken = 0;
      }
    }
  }
  return stretches;
}

// A power of two near 4 sqrt(steps), so that the resolution and the number of blocks grow alike.
static size_t automatic_length(size_t samples, size_t longest) {
  size_t length = (size_t)1 << (unsigned)lround(log2(4 * sqrt((double)samples)));
  while (length > LEAST_LENGTH && 2 * length > longest) {
    length /= 2;
  }
  return length;
}

static void check_length(dmd_scope* scope, size_t length, size_t longest) {
  DMD_REQUIRE(scope, length >= LEAST_LENGTH, DMD_BAD_SETTING,
              "BlockLength is %zu. Set it to at least %d, or to 0 for an automatic choice.", length,
              LEAST_LENGTH);
  DMD_REQUIRE(
      scope, length <= longest, DMD_TOO_FEW_STEPS,
      "A block has %zu steps, but the longest stretch without a break has %zu. Lower BlockLength, or use "
      "more steps.",
      length, longest);
  size_t rest = length;
  for (size_t factor = 2; factor <= LARGEST_PRIME_FACTOR; factor++) {
    while (rest % factor == 0) {
      rest /= factor;
    }
  }
  DMD_REQUIRE(scope, rest == 1, DMD_BAD_SETTING,
              "BlockLength is %zu, which has a prime factor above %d. Use a round number, such as %zu.",
              length, LARGEST_PRIME_FACTOR, dmd_fast_fourier_length(length));
}

// Welch (1967): blocks that overlap are correlated by the square of their windows' overlap.
static double count_independent(const dmd_blocks* self, size_t hop) {
  double correlations = (double)self->count;
  for (size_t apart = 1; apart * hop < self->length; apart++) {
    double overlap = 0;
    for (size_t j = apart * hop; j < self->length; j++) {
      overlap += self->window[j] * self->window[j - apart * hop] / self->window_squares;
    }
    for (size_t b = apart; b < self->count; b++) {
      correlations += self->starts[b] - self->starts[b - apart] == apart * hop ? 2 * overlap * overlap : 0;
    }
  }
  return (double)self->count * (double)self->count / correlations;
}

dmd_blocks dmd_plan_blocks(dmd_scope* scope, const dmd_timeline* timeline, size_t length, double overlap) {
  dmd_blocks self = {.step_count = timeline->run_starts[timeline->run_count]};
  size_t* ends = DMD_NEW(scope, size_t, self.step_count + 1);
  const size_t stretches = sample(scope, timeline, &self, ends + 1);
  size_t longest = 0;
  for (size_t s = 0; s < stretches; s++) {
    longest = dmd_max(longest, ends[s + 1] - ends[s]);
  }
  self.length = length > 0 ? length : automatic_length(self.sample_count, longest);
  check_length(scope, self.length, longest);
  const size_t hop = dmd_max(1, self.length - (size_t)floor(overlap * (double)self.length + 1e-9));
  self.starts = DMD_NEW(scope, size_t, self.sample_count / hop + 1);
  for (size_t s = 0; s < stretches; s++) {
    for (size_t start = ends[s]; start + self.length <= ends[s + 1]; start += hop) {
      self.starts[self.count++] = start;
    }
  }
  self.frequency_count = self.length / 2 + 1;
  self.window = DMD_NEW(scope, double, self.length);
  for (size_t j = 0; j < self.length; j++) {
    self.window[j] = pow(sin(M_PI * (double)j / (double)self.length), 2);
    self.window_squares += self.window[j] * self.window[j];
  }
  self.independent = count_independent(&self, hop);
  return self;
}

DMD_VECTORIZED static void add_rows(double* restrict sums, dmd_matrix rows) {
  for (size_t j = 0; j < rows.columns; j++) {
    for (size_t i = 0; i < rows.rows; i++) {
      sums[i] += DMD_AT(rows, i, j);
    }
  }
}

// Two real rows make one complex one.
DMD_VECTORIZED static void pack(const dmd_blocks* self, size_t block, dmd_matrix rows,
                                const double* restrict means, dmd_matrix packed) {
  for (size_t j = 0; j < self->length; j++) {
    const dmd_sample at = self->samples[self->starts[block] + j];
    const double* restrict before = &DMD_AT(rows, 0, at.step);
    const double* restrict after = &DMD_AT(rows, 0, at.step + (at.share > 0));
    double* restrict to = &DMD_AT(packed, 0, j);
    const double height = self->window[j];
    to[packed.rows - 1] = 0;
    for (size_t i = 0; i < rows.rows; i++) {
      to[i] = height * (before[i] + at.share * (after[i] - before[i]) - means[i]);
    }
  }
}

// With z = x + iy, X[k] = (Z[k] + conj Z[-k]) / 2 and Y[k] = (Z[k] - conj Z[-k]) / 2i.
DMD_VECTORIZED static void unpack(const double* restrict z, const double* restrict mirror, size_t rows,
                                  double* restrict to) {
  for (size_t i = 0; i + 1 < rows; i += 2) {
    to[2 * i] = (z[i] + mirror[i]) / 2;
    to[2 * i + 1] = (z[i + 1] - mirror[i + 1]) / 2;
    to[2 * i + 2] = (z[i + 1] + mirror[i + 1]) / 2;
    to[2 * i + 3] = (mirror[i] - z[i]) / 2;
  }
  if (rows % 2 == 1) {
    to[2 * rows - 2] = (z[rows - 1] + mirror[rows - 1]) / 2;
    to[2 * rows - 1] = (z[rows] - mirror[rows]) / 2;
  }
}

void dmd_transform_blocks(dmd_scope* scope, const dmd_blocks* blocks, dmd_matrix rows,
                          dmd_cmatrix transforms) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix means = dmd_zeros(scope, rows.rows, 1);
  add_rows(means.data, rows);
  dmd_scale(means, 1 / (double)rows.columns);
  const dmd_cmatrix packed = dmd_czeros(scope, (rows.rows + 1) / 2, blocks->length);
  const dmd_matrix parts = dmd_interleaved(packed);
  for (size_t block = 0; block < blocks->count; block++) {
    pack(blocks, block, rows, means.data, parts);
    dmd_fourier_transform_rows(scope, packed);
    for (size_t k = 0; k < blocks->frequency_count; k++) {
      unpack(&DMD_AT(parts, 0, k), &DMD_AT(parts, 0, (blocks->length - k) % blocks->length), rows.rows,
             (double*)&DMD_AT(transforms, 0, k * blocks->count + block));
    }
  }
  dmd_scratch_rewind(scope, mark);
}

dmd_matrix dmd_step_weights(dmd_scope* scope, const dmd_blocks* blocks, size_t frequency,
                            const double complex* sum) {
  const dmd_cmatrix weights = dmd_czeros(scope, 1, blocks->step_count);
  double complex total = 0;
  for (size_t block = 0; block < blocks->count; block++) {
    for (size_t j = 0; j < blocks->length; j++) {
      const dmd_sample at = blocks->samples[blocks->starts[block] + j];
      const double turns = (double)(j * frequency % blocks->length) / (double)blocks->length;
      const double complex weight = sum[block] * blocks->window[j] * cexp(-2 * M_PI * I * turns);
      weights.data[at.step] += (1 - at.share) * weight;
      weights.data[at.step + (at.share > 0)] += at.share * weight;
      total += weight;
    }
  }
  for (size_t step = 0; step < blocks->step_count; step++) {
    weights.data[step] -= total / (double)blocks->step_count;
  }
  return dmd_transpose(scope, dmd_interleaved(weights));
}
