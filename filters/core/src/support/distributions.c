#include "support/distributions.h"

#include <math.h>

// P(a, x) = x^a e^-x / Gamma(a + 1) times the sum over k of x^k / ((a + 1) ... (a + k)).
static double gamma_probability(double shape, double x) {
  double term = exp(shape * log(x) - x - lgamma(shape + 1));
  double sum = term;
  for (int k = 1; term > 1e-17 * sum; k++) {
    term *= x / (shape + k);
    sum += term;
  }
  return sum;
}

double dmd_gamma_quantile(double shape, double probability) {
  // Within these lies all but 1e-15 of the distribution, and the first term does not underflow.
  double low = fmax(shape - 9 * sqrt(shape), 1e-40);
  double high = shape + 9 * sqrt(shape) + 40;
  while (high > low * (1 + 1e-12)) {
    const double middle = sqrt(low * high);
    *(gamma_probability(shape, middle) < probability ? &low : &high) = middle;
  }
  return high;
}

double dmd_normal_half_width(double probability) {
  return sqrt(2 * dmd_gamma_quantile(0.5, probability));
}
