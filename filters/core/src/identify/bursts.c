#include "identify/bursts.h"

#include <float.h>
#include <math.h>

enum { OWN_LIVES = 2 }; // after which a line has taken nothing from the misfit

// Sums over the steps, of a filter's outputs.
typedef struct moments {
  double count, energy, fourths;
  double complex squares;
} moments;

// The line's matched filter, which has these factors, slides along a channel.
static moments slide(const dmd_clock* clock, dmd_exponent line, const double complex* factors,
                     const double* channel) {
  moments sums = {.count = DBL_MIN};
  double complex output = 0;
  for (size_t run = 0; run < clock->run_count; run++) {
    const double anchor = dmd_anchor(clock, line, run);
    for (size_t j = clock->run_starts[run]; j < clock->run_starts[run + 1]; j++) {
      output = factors[j] * output + channel[j];
      if (fabs(creal(line.rate) * (clock->times[j] - anchor)) > OWN_LIVES) {
        const double energy = dmd_squared_magnitude(output);
        sums.count++;
        sums.energy += energy;
        sums.fourths += energy * energy;
        sums.squares += output * output;
      }
    }
  }
  return sums;
}

// The relative variance of the level in the line's band. It is the excess of the outputs' fourth moment over
// a Gaussian's, less twice that one's sampling error.
static double scatter_of_levels(dmd_scope* scope, const dmd_clock* clock, dmd_matrix misfit,
                                dmd_exponent line) {
  const double decay = fabs(creal(line.rate));
  double complex* factors = DMD_NEW(scope, double complex, clock->steps);
  dmd_fill_factors(clock, (dmd_exponent){CMPLX(-decay, cimag(line.rate)), line.paired, false}, factors);
  double fourths = 0;
  double expected = DBL_MIN;
  double variance = 0;
  for (size_t c = 0; c < misfit.columns; c++) {
    const moments sums = slide(clock, line, factors, &DMD_AT(misfit, 0, c));
    const double gaussian =
        (2 * sums.energy * sums.energy + dmd_squared_magnitude(sums.squares)) / sums.count;
    fourths += sums.fourths;
    expected += gaussian;
    variance += gaussian * gaussian / (sums.count * fmin(decay * clock->usual_lapse, 1));
  }
  return fmax((fourths - 2 * sqrt(variance)) / expected - 1, 0);
}

double dmd_burstiness(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit, size_t index) {
  const dmd_clock* clock = target->clock;
  const dmd_exponent line = fit->exponents.at[index];
  if (target->colour.columns == 0 || fabs(creal(line.rate)) * clock->span < OWN_LIVES + 1) {
    return 0;
  }
  const double scatter = scatter_of_levels(scope, clock, fit->misfit, line);
  // A line far above the background is no burst of it. So the scatter counts by the colour's share of all the
  // variance at the line's peak, where the white part is 1.
  const double background = pow(target->colour.data[0], -2);
  const double peak = pow(dmd_cnorm(dmd_amplitudes_of(scope, fit, index, clock->run_count)), 2) /
                      (double)((1 + line.paired) * fit->misfit.columns * clock->run_count);
  return (background - 1) / (background + peak) * scatter / (2 + 4 * scatter);
}
