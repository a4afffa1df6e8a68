// The one-step map of the features with its pre-image, for both algorithms.
#ifndef DMD_KERNEL_MAP_H
#define DMD_KERNEL_MAP_H

#include "kernel/problem.h"
#include "pairs/low_rank.h"

typedef struct dmd_feature_map {
  dmd_kernel_algorithm algorithm;
  dmd_weight_map linear;
  // The outputs are readout w: at the state's own step for Williams, one step later for Optimal.
  dmd_matrix readout;
  dmd_matrix mean; // of the outputs that were fitted
} dmd_feature_map;

// Fits the pairs of states before[j] and before[j] + 1. `outputs` is what to read at each step.
dmd_feature_map dmd_fit_feature_map(dmd_scope* scope, dmd_kernel_algorithm algorithm,
                                    const dmd_embedding* embedding, dmd_matrix outputs, dmd_starts before);

// The weights above the cut, but enough for the rank; Williams' algorithm has no use for more.
size_t dmd_kept_weights(const dmd_feature_map* map, double cut, size_t rank);

// A model in a few reduced coordinates z.
typedef struct dmd_reduced_map {
  dmd_matrix encode;  // z = encode f
  dmd_matrix advance; // the next z
  dmd_matrix readout;
} dmd_reduced_map;

// z is the leading weights, or rotation^T times them.
dmd_reduced_map dmd_truncate_map(const dmd_feature_map* map, size_t kept);
dmd_reduced_map dmd_rotate_map(dmd_scope* scope, const dmd_feature_map* map, dmd_matrix rotation);

// The model that a cut and a rank leave: the leading weights, or their optimal rotation.
dmd_matrix dmd_choose_rotation(dmd_scope* scope, const dmd_feature_map* map, const dmd_embedding* embedding,
                               double cut, size_t rank);

#endif
