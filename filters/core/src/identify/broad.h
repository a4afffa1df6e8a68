// A model of driven modes while it is fitted, and the modes that show at short lags.
#ifndef DMD_IDENTIFY_BROAD_H
#define DMD_IDENTIFY_BROAD_H

#include "identify/driven.h"

typedef struct dmd_driven_fit {
  const dmd_record* record;
  dmd_matrix values;
  size_t moving; // leading columns of them
  dmd_subspace subspace;
  dmd_predictor predictor;
  dmd_filtered filtered;
  dmd_channel_weights weights;
  dmd_matrix polished; // the covariance of as many leading rates as were
  double freedom;      // of an innovation's variance
} dmd_driven_fit;

// Brings the weights up to date with the innovations, or both with the predictor.
void dmd_reweigh(dmd_scope* scope, dmd_driven_fit* self);
void dmd_refilter(dmd_scope* scope, dmd_driven_fit* self);

// Weighted, and 0 at the steps that lack some of their past.
dmd_matrix dmd_white_innovations(dmd_scope* scope, const dmd_driven_fit* self);

// Twice the logarithm of the ratio of their likelihoods, on the steps that both predict.
double dmd_gain_over(dmd_scope* scope, dmd_driven_fit self, dmd_driven_fit other);

void dmd_fit_broad_modes(dmd_scope* scope, dmd_driven_fit* self, dmd_driven_search search);

void dmd_polish_broad_modes(dmd_scope* scope, dmd_driven_fit* self);

// Adds one or two if the likelihood asks for them. Other fits have `taken` that share of the values' freedom.
void dmd_try_more_states(dmd_scope* scope, dmd_driven_fit* self, double taken);

#endif
