#include "identify/trend.h"

#include "identify/significance.h"

#include <float.h>

// The instrument comes from the step before, so that the noise of a measurement biases nothing.
dmd_block_rates dmd_score_blocks(dmd_scope* scope, const dmd_clock* clock, dmd_exponent exponent,
                                 const double complex* values) {
  dmd_block_rates found = {.count = dmd_min(DMD_MOST_BLOCKS, clock->steps / DMD_STEPS_PER_BLOCK)};
  double complex* factors = DMD_NEW(scope, double complex, clock->steps);
  dmd_fill_factors(clock, exponent, factors);
  for (size_t k = 0; k < clock->stretch_count; k++) {
    for (size_t j = clock->stretch_starts[k] + 2; j < clock->stretch_starts[k + 1]; j++) {
      const double complex slope = clock->lapses[j] * factors[j] * factors[j - 1] * values[j - 2];
      const size_t block = j * found.count / clock->steps;
      found.scores[block] += conj(slope) * (values[j] - factors[j] * values[j - 1]);
      found.weights[block] += dmd_squared_magnitude(slope);
    }
  }
  // A filter starts with a burst, which would outweigh a whole side of any split.
  if (found.weights[0] > found.weights[1]) {
    found.scores[0] *= found.weights[1] / found.weights[0];
    found.weights[0] = found.weights[1];
  }
  return found;
}

dmd_trend dmd_trend_of(const dmd_block_rates* own, size_t steps) {
  double weight = DBL_MIN;
  double middle = 0;
  double complex score = 0;
  for (size_t b = 0; b < own->count; b++) {
    weight += own->weights[b];
    middle += own->weights[b] * (double)b;
    score += own->scores[b];
  }
  dmd_trend best = {0};
  double before = 0;
  double spread = DBL_MIN;
  double complex excess = 0;
  double complex ramp = 0;
  double complex squares = 0;
  double complex explained = 0;
  for (size_t b = 0; b < own->count; b++) {
    const double share = before * (weight - before) / weight;
    // A burst in the first or the last block is no change.
    const bool is_inside = dmd_min(b, own->count - b) * DMD_FEWEST_BLOCKS >= own->count;
    if (is_inside && share > DMD_TELLING_SHARE * weight &&
        dmd_squared_magnitude(excess) / share > cabs(explained)) {
      explained = excess * excess / share;
      best.shift = -excess / share;
      best.step = (b * steps + own->count - 1) / own->count;
    }
    const double complex offset = own->scores[b] - score / weight * own->weights[b];
    const double place = (double)b - middle / weight;
    const double complex square = offset * offset / fmax(own->weights[b], DBL_EPSILON * weight);
    best.total += cabs(square);
    squares += square;
    ramp += place * offset;
    spread += place * place * own->weights[b];
    excess += offset;
    before += own->weights[b];
  }
  if (best.step > 0 && dmd_squared_magnitude(ramp) / spread > cabs(explained)) {
    explained = ramp * ramp / spread;
  }
  best.explained = cabs(explained);
  best.lean = squares - explained;
  return best;
}

// The distance, in deviations, that has the same surprise in a plane. Rates that scatter along a line, as
// those of a real mode or of two that take turns do, have half the freedom (Satterthwaite 1946).
double dmd_drift_of(const dmd_trend* found, double independent) {
  const double scatter = fmax(found->total - found->explained, DBL_EPSILON * found->total);
  const double parts = 2 / (1 + pow(fmin(cabs(found->lean) / scatter, 1), 2));
  const dmd_squares rest = {scatter, parts * (independent - 2)};
  return found->explained > 0 ? sqrt(2 * dmd_surprise((dmd_squares){found->explained, parts}, rest)) : 0;
}
