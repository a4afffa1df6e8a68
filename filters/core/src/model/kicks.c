#include "model/kicks.h"

#include "model/expansion.h"

#include <float.h>
#include <math.h>

// The inner products of what each step adds to the coefficients of the driven modes.
static dmd_matrix surprise_products(dmd_scope* scope, const dmd_model* model,
                                    const dmd_mode_covariance* kicks) {
  const dmd_matrix products = dmd_zeros(scope, 2 * kicks->count, 2 * kicks->count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t run = 0; run < model->run_count; run++) {
    const size_t last = model->run_starts[run + 1] - 1;
    for (size_t first = model->run_starts[run]; first < last; first += DMD_STEP_BLOCK) {
      const dmd_cmatrix surprises = dmd_czeros(scope, kicks->count, dmd_min(DMD_STEP_BLOCK, last - first));
      for (size_t j = 0; j < surprises.columns; j++) {
        const double gap = dmd_model_steps_between(model, first + j, first + j + 1);
        for (size_t k = 0; k < kicks->count; k++) {
          const dmd_mode* mode = &model->dynamics.modes[kicks->modes[k]];
          const double complex* before = &DMD_AT(model->expansion.coefficients, kicks->modes[k], first + j);
          const double complex factor = gap == 1 ? mode->eigenvalue : dmd_mode_power(mode, gap);
          DMD_AT(surprises, k, j) = (before[model->expansion.coefficients.stride] - factor * *before) /
                                    model->posterior.process_deviations.data[kicks->modes[k]];
        }
      }
      dmd_add(products, 1, dmd_gram(scope, dmd_interleaved(surprises), 'N'));
      dmd_scratch_rewind(scope, mark);
    }
  }
  return products;
}

dmd_mode_covariance dmd_kick_covariance(dmd_scope* scope, const dmd_model* model, const bool* chosen) {
  const double* deviations = model->posterior.process_deviations.data;
  dmd_mode_covariance kicks = {.modes = DMD_NEW(scope, size_t, model->expansion.count)};
  for (size_t i = 0; i < model->expansion.count; i++) {
    if ((chosen == NULL || chosen[i]) && deviations[i] > 0) {
      kicks.modes[kicks.count++] = i;
    }
  }
  // The fitted coefficients give the correlations, and the method the variances.
  kicks.covariance = kicks.count > 0 ? surprise_products(scope, model, &kicks) : dmd_zeros(scope, 0, 0);
  for (size_t k = 0; k < kicks.count; k++) {
    const dmd_matrix own = dmd_square(kicks.covariance, 2 * k, 2);
    if (DMD_AT(own, 0, 0) + DMD_AT(own, 1, 1) == 0) {
      DMD_AT(own, 0, 0) = 1;
      DMD_AT(own, 1, 1) = model->dynamics.modes[kicks.modes[k]].paired;
    }
    const double scale = deviations[kicks.modes[k]] / sqrt(DMD_AT(own, 0, 0) + DMD_AT(own, 1, 1));
    dmd_scale(dmd_rows(kicks.covariance, 2 * k, 2), scale);
    dmd_scale(dmd_columns(kicks.covariance, 2 * k, 2), scale);
  }
  return kicks;
}

dmd_complex_moments dmd_kick_moments(const dmd_mode_covariance* kicks, size_t first, size_t second) {
  const dmd_matrix q = dmd_block(kicks->covariance, 2 * first, 2, 2 * second, 2);
  return (dmd_complex_moments){CMPLX(DMD_AT(q, 0, 0) + DMD_AT(q, 1, 1), DMD_AT(q, 1, 0) - DMD_AT(q, 0, 1)),
                               CMPLX(DMD_AT(q, 0, 0) - DMD_AT(q, 1, 1), DMD_AT(q, 1, 0) + DMD_AT(q, 0, 1))};
}

// A kick adds half its size times the mode's shape to the snapshot, and the conjugate of that. These are the
// mean inner products of all those terms on the mesh.
static dmd_cmatrix kick_products(dmd_scope* scope, const dmd_model* model, const dmd_mode_covariance* kicks) {
  const dmd_cmatrix shapes = model->expansion.shapes;
  const dmd_cmatrix proper = dmd_cproduct(scope, shapes, 'H', shapes, 'N');
  const dmd_cmatrix pseudo = dmd_cproduct(scope, shapes, 'T', shapes, 'N');
  const dmd_cmatrix products = dmd_czeros(scope, 2 * kicks->count, 2 * kicks->count);
  for (size_t l = 0; l < kicks->count; l++) {
    for (size_t k = 0; k < kicks->count; k++) {
      const dmd_complex_moments moments = dmd_kick_moments(kicks, k, l);
      const dmd_cmatrix block = dmd_cblock(products, 2 * k, 2, 2 * l, 2);
      DMD_AT(block, 0, 0) = moments.proper * DMD_AT(proper, kicks->modes[l], kicks->modes[k]) / 4;
      DMD_AT(block, 0, 1) = moments.pseudo * DMD_AT(pseudo, kicks->modes[l], kicks->modes[k]) / 4;
      DMD_AT(block, 1, 0) = conj(DMD_AT(block, 0, 1));
      DMD_AT(block, 1, 1) = conj(DMD_AT(block, 0, 0));
    }
  }
  return products;
}

// Of those terms, at a mode's eigenvalue. Its own is no error of its shape, and the record tells eigenvalues
// apart only to one over its length.
static dmd_cmatrix gains_at(dmd_scope* scope, const dmd_model* model, const dmd_mode_covariance* kicks,
                            size_t index) {
  const dmd_mode* modes = model->dynamics.modes;
  const dmd_cmatrix gains = dmd_czeros(scope, 1, 2 * kicks->count);
  for (size_t k = 0; k < gains.columns; k++) {
    const size_t other = kicks->modes[k / 2];
    const double complex gap =
        modes[index].eigenvalue - (k % 2 ? conj(modes[other].eigenvalue) : modes[other].eigenvalue);
    const bool is_own = other == index && (k % 2 == 0 || !modes[index].paired);
    gains.data[k] =
        is_own ? 0 : conj(gap) / (dmd_squared_magnitude(gap) + pow((double)model->step_count, -2));
  }
  return gains;
}

// To first order, as an eigenvector moves with its matrix. The shares are those of kicks that do not cancel,
// scaled to the sum of those that do.
dmd_matrix dmd_shape_leakage(dmd_scope* scope, const dmd_model* model) {
  const dmd_mode_covariance kicks = dmd_kick_covariance(scope, model, NULL);
  const size_t count = kicks.count > 0 ? model->expansion.count : 0;
  const dmd_matrix leakage = dmd_zeros(scope, count, count);
  const dmd_cmatrix products = kick_products(scope, model, &kicks);
  const double* sizes = dmd_squared_column_norms(scope, dmd_interleaved(model->expansion.shapes));
  for (size_t i = 0; i < count; i++) {
    const dmd_cmatrix gains = gains_at(scope, model, &kicks, i);
    dmd_scale(dmd_interleaved(gains), model->posterior.field_deviations.data[i]);
    double apart = DBL_MIN;
    for (size_t k = 0; k < gains.columns; k++) {
      const double share =
          dmd_squared_magnitude(gains.data[k] * model->posterior.process_deviations.data[kicks.modes[k / 2]]);
      DMD_AT(leakage, kicks.modes[k / 2], i) += share;
      apart += share * sizes[kicks.modes[k / 2]];
    }
    const double together = fmax(dmd_cinner(gains, dmd_cproduct(scope, gains, 'N', products, 'N')), 0);
    // A shape that is not known at all errs by its own size.
    dmd_scale(dmd_columns(leakage, i, 1), together / (1 + together / (sizes[i] + DBL_MIN)) / apart);
  }
  return leakage;
}
