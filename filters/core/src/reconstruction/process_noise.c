// The noise that drives the dynamics. Modes that are not orthogonal get large kicks that partly cancel, so
// unlike the other errors of a forecast it cannot be added up mode by mode.
#include "model/expansion.h"
#include "reconstruction/reconstruction.h"

#include <math.h>

// The inner products of what each step adds to the coefficients of the driven modes.
static dmd_matrix surprise_products(dmd_scope* scope, const dmd_model* model,
                                    const dmd_mode_covariance* noise) {
  const dmd_matrix products = dmd_zeros(scope, 2 * noise->count, 2 * noise->count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < model->run_count; run++) {
    const size_t last = model->run_starts[run + 1] - 1;
    for (size_t first = model->run_starts[run]; first < last; first += DMD_STEP_BLOCK) {
      const dmd_cmatrix surprises = dmd_czeros(scope, noise->count, dmd_min(DMD_STEP_BLOCK, last - first));
      for (size_t j = 0; j < surprises.columns; j++) {
        const double gap = dmd_model_steps_between(model, first + j, first + j + 1);
        for (size_t k = 0; k < noise->count; k++) {
          const dmd_mode* mode = &model->dynamics.modes[noise->modes[k]];
          const double complex* before = &DMD_AT(model->expansion.coefficients, noise->modes[k], first + j);
          const double complex factor = gap == 1 ? mode->eigenvalue : dmd_mode_power(mode, gap);
          DMD_AT(surprises, k, j) = (before[model->expansion.coefficients.stride] - factor * *before) /
                                    model->posterior.process_deviations.data[noise->modes[k]];
        }
      }
      dmd_add(products, 1, dmd_gram(scope, dmd_interleaved(surprises), 'N'));
      dmd_scratch_rewind(scope, mark);
    }
  }
  return products;
}

void dmd_learn_process_noise(dmd_scope* scope, dmd_reconstruction* reconstruction) {
  const dmd_model* model = reconstruction->model;
  dmd_mode_covariance* noise = &reconstruction->noise;
  noise->modes = dmd_arena_allocate(scope, &reconstruction->arena, model->expansion.count, sizeof(size_t));
  for (size_t i = 0; i < model->expansion.count; i++) {
    if (reconstruction->chosen[i] && model->posterior.process_deviations.data[i] > 0) {
      noise->modes[noise->count++] = i;
    }
  }
  if (noise->count == 0) {
    return;
  }
  // The fitted coefficients give the correlations, and the method the variances.
  const dmd_matrix covariance = noise->covariance =
      dmd_keep(scope, &reconstruction->arena, surprise_products(scope, model, noise));
  for (size_t k = 0; k < noise->count; k++) {
    const dmd_mode* mode = &model->dynamics.modes[noise->modes[k]];
    const dmd_matrix own = dmd_block(covariance, 2 * k, 2, 2 * k, 2);
    if (DMD_AT(own, 0, 0) + DMD_AT(own, 1, 1) == 0) {
      DMD_AT(own, 0, 0) = 1;
      DMD_AT(own, 1, 1) = mode->paired;
    }
    const double scale = model->posterior.process_deviations.data[noise->modes[k]] /
                         sqrt(DMD_AT(own, 0, 0) + DMD_AT(own, 1, 1));
    dmd_scale(dmd_rows(covariance, 2 * k, 2), scale);
    dmd_scale(dmd_columns(covariance, 2 * k, 2), scale);
  }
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
      const dmd_matrix q = dmd_block(noise->covariance, 2 * i, 2, 2 * j, 2);
      const double complex first = modes[noise->modes[i]].logarithm;
      const double complex second = modes[noise->modes[j]].logarithm;
      // E[a conj(b)] and E[a b] of two errors each grow by one factor at every step.
      const double complex proper =
          CMPLX(DMD_AT(q, 0, 0) + DMD_AT(q, 1, 1), DMD_AT(q, 1, 0) - DMD_AT(q, 0, 1)) *
          geometric_sum(first + conj(second), steps);
      const double complex pseudo =
          CMPLX(DMD_AT(q, 0, 0) - DMD_AT(q, 1, 1), DMD_AT(q, 1, 0) + DMD_AT(q, 0, 1)) *
          geometric_sum(first + second, steps);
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
