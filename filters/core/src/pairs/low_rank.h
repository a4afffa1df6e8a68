// The least-squares map from X to Y, in a form that gives its truncations at every cut and rank.
//
// With X = U S V^T, a state x has the weights w = S^-1 U^T x, which advance by A = S^-1 U^T Y V. A cut keeps
// a leading block of A. The optimal map of a lower rank (Heas and Herzet, arXiv 1610.02962) keeps W^T w,
// where W holds the leading right singular vectors of Y V. The next state is then Y V W W^T w.
#ifndef DMD_PAIRS_LOW_RANK_H
#define DMD_PAIRS_LOW_RANK_H

#include "support/decompose.h"

typedef struct dmd_weight_map {
  dmd_svd before;     // of X
  dmd_matrix after;   // Y V
  dmd_matrix weights; // S^-1 U^T
  dmd_matrix advance; // A
} dmd_weight_map;

// How many of the singular values are above a cut, which is a share of the largest one's square.
size_t dmd_count_kept(const double* values, size_t count, double cut);

// Leaves out the directions of X that are below the cut.
dmd_weight_map dmd_fit_weight_map(dmd_scope* scope, dmd_matrix x, dmd_matrix y, double cut);

// W for the `kept` leading weights, with every column that is above the cut.
dmd_matrix dmd_optimal_rotation(dmd_scope* scope, const dmd_weight_map* map, size_t kept, double cut);

// A W, the weights that follow each column of W.
dmd_matrix dmd_advance_weights(dmd_scope* scope, const dmd_weight_map* map, dmd_matrix rotation);

#endif
