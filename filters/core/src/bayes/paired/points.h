// The steps of a sweep that visit every value of the mesh, for the priors Per Point and Sparse.
#ifndef DMD_BAYES_PAIRED_POINTS_H
#define DMD_BAYES_PAIRED_POINTS_H

#include "bayes/paired/chain.h"

// Collective. Draws each value's variances and then its modes, given the likelihood's `precision` times
// sigma^2. On entry chain->modes holds the conditional mean under a prior of diag(ridges) / sigma^2; on
// return, the new modes.
void dmd_draw_points(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain,
                     dmd_cmatrix precision, const double* ridges, dmd_mode_variances* variances);

// points = mixing^H points
void dmd_mix_points(dmd_scope* scope, dmd_cmatrix mixing, dmd_cmatrix points);

// Sets the chain's points to the field that its coordinates stand for.
void dmd_points_from_coordinates(const dmd_paired_problem* problem, dmd_chain* chain);

// Threads share the values in this many slices, which depends on the values alone.
size_t dmd_slice_count(size_t values);
size_t dmd_slice_start(size_t values, size_t slice);

#endif
