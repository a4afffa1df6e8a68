#include "basis/kriging.h"

#include "support/vectorize.h"

#include <math.h>

dmd_kriging dmd_fit_kriging(dmd_scope* scope, dmd_matrix steps, const size_t* centres, size_t count,
                            size_t reach, double noise) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix differences = dmd_zeros(scope, count * steps.rows, 2 * reach);
  for (size_t bit = 0; bit < differences.columns; bit++) {
    for (size_t k = 0; k < count; k++) {
      const double* centre = &DMD_AT(steps, 0, centres[k]);
      const double* neighbour = centre + dmd_neighbour_lag(bit) * (ptrdiff_t)steps.stride;
      for (size_t i = 0; i < steps.rows; i++) {
        DMD_AT(differences, k * steps.rows + i, bit) = centre[i] - neighbour[i];
      }
    }
  }
  dmd_kriging predictor = {.reach = reach};
  const dmd_matrix products = {predictor.products[0], 2 * reach, 2 * reach, DMD_MOST_NEIGHBOURS};
  dmd_add(products, 1 / (double)count, dmd_gram(scope, differences, 'T'));
  const double variance = noise * noise + 1e-12 * dmd_norm(products) + 1e-280;
  for (size_t a = 0; a < products.rows; a++) {
    for (size_t b = 0; b < products.rows; b++) {
      DMD_AT(products, a, b) += a == b ? 2 * variance : variance;
    }
  }
  dmd_scratch_rewind(scope, mark);
  return predictor;
}

dmd_kriging dmd_random_walk(size_t reach) {
  dmd_kriging walk = {.reach = reach};
  for (size_t a = 0; a < 2 * reach; a++) {
    for (size_t b = a % 2; b < 2 * reach; b += 2) {
      walk.products[a][b] = fabs((double)dmd_neighbour_lag(dmd_min(a, b)));
    }
  }
  return walk;
}

// The weights are C^-1 1 over their sum, with C = L D L^T. A call to LAPACK would cost more than the
// arithmetic.
dmd_stencil dmd_stencil_for(const dmd_kriging* predictor, dmd_neighbours neighbours, size_t most) {
  dmd_stencil stencil = {0};
  size_t bits[DMD_MOST_NEIGHBOURS];
  double lower[DMD_MOST_NEIGHBOURS][DMD_MOST_NEIGHBOURS];
  double pivots[DMD_MOST_NEIGHBOURS];
  double* weights = stencil.weights;
  double sum = 0;
  for (neighbours &= dmd_neighbours_within(predictor->reach); neighbours != 0 && stencil.count < most;
       neighbours &= neighbours - 1) {
    const size_t k = stencil.count++;
    bits[k] = (size_t)__builtin_ctz(neighbours);
    stencil.lags[k] = dmd_neighbour_lag(bits[k]);
    const double* products = predictor->products[bits[k]];
    double scaled[DMD_MOST_NEIGHBOURS];
    double solved = 1;
    pivots[k] = products[bits[k]];
    for (size_t j = 0; j < k; j++) {
      scaled[j] = products[bits[j]];
      for (size_t i = 0; i < j; i++) {
        scaled[j] -= scaled[i] * lower[j][i];
      }
      lower[k][j] = scaled[j] / pivots[j];
      pivots[k] -= scaled[j] * lower[k][j];
      solved -= scaled[j] * weights[j];
    }
    pivots[k] = fmax(pivots[k], 1e-13 * products[bits[k]]);
    weights[k] = solved / pivots[k];
    sum += solved * weights[k];
  }
  for (size_t k = stencil.count; k-- > 0;) {
    weights[k] /= sum;
    for (size_t j = k + 1; j < stencil.count; j++) {
      weights[k] -= lower[j][k] * weights[j];
    }
  }
  stencil.deviation = sum > 0 ? 1 / sqrt(sum) : INFINITY;
  return stencil;
}

DMD_VECTORIZED double dmd_stencil_error(const dmd_stencil* stencil, dmd_matrix steps, size_t j,
                                        double* restrict error) {
  const double* restrict centre = &DMD_AT(steps, 0, j);
  if (steps.rows == 1) {
    double sum = 0;
    for (size_t k = 0; k < stencil->count; k++) {
      sum += stencil->weights[k] * (*centre - centre[stencil->lags[k] * (ptrdiff_t)steps.stride]);
    }
    return fabs(*error = sum);
  }
  for (size_t i = 0; i < steps.rows; i++) {
    error[i] = 0;
  }
  for (size_t k = 0; k < stencil->count; k++) {
    const double* neighbour = centre + stencil->lags[k] * (ptrdiff_t)steps.stride;
    for (size_t i = 0; i < steps.rows; i++) {
      error[i] += stencil->weights[k] * (centre[i] - neighbour[i]);
    }
  }
  return dmd_norm(dmd_matrix_view(error, steps.rows, 1));
}
