// The factor of data that is a few directions and white noise, without the products of all pairs of steps.
//
// A signed sum of the tiles gives the functions of time roughly. A pass takes the snapshots' shapes for those
// functions and the snapshots' products with the shapes, which is a step of subspace iteration. It also takes
// every row's periodogram and every step's energy, so what the shapes leave out is tested as a whole. Only
// the Gram matrix shows a short-lived mode just above the edge of the noise, so this serves a rank that is
// set, and that the strong directions fill. All of it is collective.
#ifndef DMD_BASIS_LOW_RANK_H
#define DMD_BASIS_LOW_RANK_H

#include "basis/sketch.h"

// How many directions of the stored snapshots stand clear of white noise. 0 if they are too many for that
// many steps, or if the rest does not look like such noise.
size_t dmd_count_clear_directions(dmd_scope* scope, const dmd_sketch* sketch, size_t steps);

typedef struct dmd_low_rank {
  size_t directions; // as above, and 0 if the rest is not white
  dmd_matrix factor; // of the mean and the snapshots less that; no rows if the directions are too few
  double rest;       // the energy that it lacks
} dmd_low_rank;

dmd_low_rank dmd_low_rank_factor(dmd_scope* scope, const dmd_sketch* sketch, size_t rank);

#endif
