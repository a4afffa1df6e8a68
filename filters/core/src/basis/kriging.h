// Predicting a step from whichever of its neighbours in time can be trusted, with the same weights for all
// rows (ordinary kriging).
#ifndef DMD_BASIS_KRIGING_H
#define DMD_BASIS_KRIGING_H

#include "support/matrix.h"

enum { DMD_MOST_REACH = 12, DMD_MOST_NEIGHBOURS = 2 * DMD_MOST_REACH };

// A set of neighbours has bit 2 (l - 1) for the step l before, and the next bit for the step l after.
typedef uint32_t dmd_neighbours;
enum { DMD_BEFORE = 0x555555, DMD_AFTER = 0xaaaaaa };

static inline dmd_neighbours dmd_neighbours_within(size_t reach) {
  return ((dmd_neighbours)1 << 2 * dmd_min(reach, DMD_MOST_REACH)) - 1;
}

static inline ptrdiff_t dmd_neighbour_lag(size_t bit) {
  return (bit % 2 ? 1 : -1) * (ptrdiff_t)(bit / 2 + 1);
}

// The mean products of a step's differences from its neighbours.
typedef struct dmd_kriging {
  size_t reach;
  double products[DMD_MOST_NEIGHBOURS][DMD_MOST_NEIGHBOURS];
} dmd_kriging;

// From the steps that `centres` lists, each of which has all its neighbours within the reach. They
// are taken to have white noise of that norm on top.
dmd_kriging dmd_fit_kriging(dmd_scope* scope, dmd_matrix steps, const size_t* centres, size_t count,
                            size_t reach, double noise);

dmd_kriging dmd_random_walk(size_t reach);

// The error of step j is the sum of weights[k] (x[j] - x[j + lags[k]]).
typedef struct dmd_stencil {
  size_t count;
  ptrdiff_t lags[DMD_MOST_NEIGHBOURS];
  double weights[DMD_MOST_NEIGHBOURS];
  double deviation; // of the error's norm; infinite without neighbours
} dmd_stencil;

// The best on the nearest `most` of these neighbours.
dmd_stencil dmd_stencil_for(const dmd_kriging* predictor, dmd_neighbours neighbours, size_t most);

// Writes the error of step j, and returns its norm.
double dmd_stencil_error(const dmd_stencil* stencil, dmd_matrix steps, size_t j, double* error);

#endif
