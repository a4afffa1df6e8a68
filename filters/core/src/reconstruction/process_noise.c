// The noise that drives the dynamics, as it builds up in a forecast.
#include "reconstruction/reconstruction.h"

#include <math.h>

void dmd_learn_process_noise(dmd_scope* scope, dmd_reconstruction* self) {
  const dmd_mode_covariance kicks = dmd_kick_covariance(scope, self->model, self->chosen);
  self->noise = (dmd_mode_covariance){
      kicks.count, dmd_arena_copy(scope, &self->arena, kicks.modes, kicks.count, sizeof(size_t)),
      dmd_keep(scope, &self->arena, kicks.covariance)};
}

// 1 + e^z + e^2z + ..., for a number of terms that need not be whole.
static double complex geometric_sum(double complex z, double terms) {
  const double most_exponent = 400;
  z = CMPLX(creal(z), remainder(cimag(z), 2 * M_PI));
  if (cabs(z) < 1e-8) {
    return terms;
  }
  return (cexp(CMPLX(fmin(creal(z) * terms, most_exponent), cimag(z) * terms)) - 1) / (cexp(z) - 1);
}

dmd_mode_covariance dmd_gather_process_noise(dmd_scope* scope, const dmd_reconstruction* reconstruction,
                                             double steps) {
  const dmd_mode_covariance* noise = &reconstruction->noise;
  const dmd_mode* modes = reconstruction->model->dynamics.modes;
  const dmd_matrix result = dmd_zeros(scope, 2 * noise->count, 2 * noise->count);
  for (size_t j = 0; j < noise->count; j++) {
    for (size_t i = 0; i < noise->count; i++) {
      const dmd_complex_moments step = dmd_kick_moments(noise, i, j);
      const double complex first = modes[noise->modes[i]].logarithm;
      const double complex second = modes[noise->modes[j]].logarithm;
      // Each moment of two errors grows by one factor at every step.
      const double complex proper = step.proper * geometric_sum(first + conj(second), steps);
      const double complex pseudo = step.pseudo * geometric_sum(first + second, steps);
      // The imaginary field's weight is minus the imaginary part.
      const dmd_matrix block = dmd_block(result, 2 * i, 2, 2 * j, 2);
      DMD_AT(block, 0, 0) = creal(proper + pseudo) / 2;
      DMD_AT(block, 1, 1) = creal(proper - pseudo) / 2;
      DMD_AT(block, 0, 1) = cimag(proper - pseudo) / 2;
      DMD_AT(block, 1, 0) = -cimag(proper + pseudo) / 2;
    }
  }
  return (dmd_mode_covariance){noise->count, noise->modes, result};
}
