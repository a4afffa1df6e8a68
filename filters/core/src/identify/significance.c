#include "identify/significance.h"

#include <float.h>

// The beta distribution's tail by the saddlepoint formula of Barndorff-Nielsen (1986), which keeps its
// relative accuracy far out and at few degrees of freedom.
double dmd_surprise(dmd_squares explained, dmd_squares rest) {
  const double a = explained.freedom / 2;
  const double b = rest.freedom / 2;
  const double total = explained.sum + rest.sum;
  const double excess = (b * explained.sum - a * rest.sum) / total * sqrt((a + b) / (a * b));
  if (!(a > 0 && b > 0 && excess > 0.01)) {
    return 0;
  }
  const double root = sqrt(2 * (a * log(a * total / ((a + b) * explained.sum)) +
                                b * log(b / (a + b) / fmax(rest.sum / total, DBL_MIN))));
  const double deviate = root + log(excess / root) / root;
  const double tail = erfc(deviate / M_SQRT2) / 2;
  return tail > DBL_MIN ? -log(tail) : deviate * deviate / 2;
}
