// A model of driven modes while it is fitted.
#ifndef DMD_IDENTIFY_DRIVEN_FIT_H
#define DMD_IDENTIFY_DRIVEN_FIT_H

#include "identify/directions.h"
#include "identify/predictor.h"

typedef struct dmd_driven_fit {
  const dmd_record* record;
  dmd_matrix values;
  size_t moving; // leading columns of them
  dmd_subspace subspace;
  dmd_predictor predictor;
  dmd_filtered filtered;
  dmd_channel_weights weights;
  dmd_matrix covariance; // of the rates; no data until something has told it
  double freedom;        // of an innovation's variance
} dmd_driven_fit;

// Those of the steps that have their whole past.
dmd_matrix dmd_usable_innovations(dmd_scope* scope, const dmd_driven_fit* self);

// Brings the weights up to date with the innovations, or both with the predictor.
void dmd_reweigh(dmd_scope* scope, dmd_driven_fit* self);
void dmd_refilter(dmd_scope* scope, dmd_driven_fit* self);

// Whether the model leaves over a third of the values unpredicted.
bool dmd_is_rough(const dmd_driven_fit* self);

// Weighted, and 0 at the steps that lack some of their past.
dmd_matrix dmd_white_innovations(dmd_scope* scope, const dmd_driven_fit* self);

// A fit may carry a pair past 0, or past half a cycle in a step. This shows it as its conjugate, in the
// predictor and the covariance.
void dmd_fold_pairs(dmd_driven_fit* fit);

#endif
