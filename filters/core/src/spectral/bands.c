// From N independent blocks, an eigenvalue that stands alone is the true one times a gamma variable of shape
// N, over N. The others shift it (Lawley 1956): each stronger one takes a block's worth away, and each weaker
// one adds about its own size over N, or more if it is close.
#include "spectral/bands.h"

#include "support/distributions.h"

#include <math.h>

// The most that the weaker modes are likely to have added.
static double gain_from_weaker(dmd_matrix power, size_t mode, double shape) {
  double gain = 0;
  for (size_t weaker = mode + 1; weaker < power.rows; weaker++) {
    // Closer than they scatter, the two cannot be told apart, and the shift stops growing.
    const double gap = fmax(1 - power.data[weaker] / power.data[mode], 1 / sqrt(shape));
    gain += power.data[weaker] / fmin(gap, 1) / shape;
  }
  return gain;
}

void dmd_find_bands(const dmd_blocks* blocks, double level, dmd_matrix power, dmd_matrix low,
                    dmd_matrix high) {
  for (size_t mode = 0; mode < power.rows; mode++) {
    // At frequency 0 and at half the sampling rate the transforms are real, which halves the shape.
    const double left = blocks->independent * (1 - (double)mode / (double)blocks->count);
    double quantiles[2][2];
    for (int real = 0; real < 2; real++) {
      quantiles[real][0] =
          dmd_gamma_quantile(left / (1 + real), (1 - level) / 2) * (1 + real) / blocks->independent;
      quantiles[real][1] =
          dmd_gamma_quantile(left / (1 + real), (1 + level) / 2) * (1 + real) / blocks->independent;
    }
    for (size_t k = 0; k < power.columns; k++) {
      const double* factors = quantiles[k == 0 || 2 * k == blocks->length];
      const double own = DMD_AT(power, mode, k);
      const double gain = own > 0 ? gain_from_weaker(dmd_columns(power, k, 1), mode, left) : 0;
      DMD_AT(low, mode, k) = fmin(fmax(own - gain, 0) / factors[1], own);
      DMD_AT(high, mode, k) = fmax(own / factors[0], own);
    }
  }
}
