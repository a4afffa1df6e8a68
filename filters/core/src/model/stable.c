#include "model/stable.h"

#include <float.h>
#include <math.h>

static double complex within(double complex z, double radius) {
  double complex moved = cabs(z) > radius ? z * (radius / cabs(z)) : z;
  while (cabs(moved) > radius && isfinite(cabs(moved))) {
    moved *= 1 - DBL_EPSILON;
  }
  return moved;
}

void dmd_stabilize(dmd_fit* fit) {
  const dmd_cmatrix draws = fit->posterior.eigenvalues;
  for (size_t i = 0; i < fit->count; i++) {
    if (cabs(fit->eigenvalues[i]) > 1) {
      // They were those of the growth.
      fit->amplitudes = (dmd_cmatrix){0};
    }
    fit->eigenvalues[i] = within(fit->eigenvalues[i], 1);
    if (fit->logarithms != NULL) {
      fit->logarithms[i] = CMPLX(fmin(creal(fit->logarithms[i]), 0), cimag(fit->logarithms[i]));
    }
    // Their median goes through a logarithm and back, which rounds.
    for (size_t row = 0; row < draws.rows; row++) {
      DMD_AT(draws, row, i) = within(DMD_AT(draws, row, i), 1 - 2 * DBL_EPSILON);
    }
  }
}
