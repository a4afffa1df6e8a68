// From a series to the paired model's problem, and to the state that its chains start from.
#ifndef DMD_BAYES_PAIRED_SETUP_H
#define DMD_BAYES_PAIRED_SETUP_H

#include "bayes/paired/chain.h"
#include "bayes/paired/mesh.h"
#include "linear/linear.h"

typedef struct dmd_paired_setup {
  dmd_paired_problem problem;
  double unit;            // the coordinates were divided by this, to give the values unit RMS
  size_t* pair_steps;     // m: the first step of each pair
  dmd_matrix pair_basis;  // q x m: the data's columns are combinations of the pairs by these rows
  dmd_fitted_values mesh; // for the per-point priors
} dmd_paired_setup;

dmd_paired_setup dmd_paired_set_up(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                                   const dmd_bayesian_settings* settings, dmd_order order);

// Total-least-squares DMD, with each row of Phi at unit RMS. Also sets the sparsities to suit it.
dmd_chain dmd_paired_start(dmd_scope* scope, const dmd_series* series, dmd_order order,
                           dmd_paired_problem* problem, dmd_random random);

#endif
