// Moves from a peak along the curves that its posterior follows.
//
// Modes that run freely fix their eigenvalues far more tightly than their shapes. A straight step in A that
// changes a shape changes the eigenvalues too, in the second order, and so leaves the posterior's ridge. Here
// the part of a step that a similarity transform can make, to first order, is made by that transform.
#ifndef DMD_BAYES_STATE_SPACE_CHART_H
#define DMD_BAYES_STATE_SPACE_CHART_H

#include "bayes/state_space/block.h"

typedef struct dmd_chart {
  const dmd_mode_block* block;
  dmd_peak center;
  dmd_matrix commutator; // k p x k k: from X to the step that it makes
  dmd_matrix similarity; // k k x k p: from a step to the X of (I + X) A (I + X)^-1; no data = straight steps
} dmd_chart;

dmd_chart dmd_curved_chart(dmd_scope* scope, const dmd_mode_block* block, const dmd_peak* center);

// k p x k p, orthonormal: steps in A, of which some change the eigenvalues and the others only the shapes.
dmd_matrix dmd_chart_axes(dmd_scope* scope, const dmd_chart* chart);

// Sets the ratio, the parameters and A of `moved`, `length` times `step` from the centre.
void dmd_chart_move(const dmd_chart* chart, const double* step, double length, dmd_peak* moved);

#endif
