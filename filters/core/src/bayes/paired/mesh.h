// The mesh as the per-point priors see it: the values that are in the fit, each times the root of its weight.
#ifndef DMD_BAYES_PAIRED_MESH_H
#define DMD_BAYES_PAIRED_MESH_H

#include "model/fit.h"

typedef struct dmd_fitted_values {
  size_t all_count; // this rank's values, fitted or not
  size_t count;
  size_t* places; // among all, piece after piece
  double* root_weights;
  size_t* arrays;
  size_t first_array; // that is fitted on any rank
} dmd_fitted_values;

// All three are collective.
dmd_fitted_values dmd_find_fitted_values(dmd_scope* scope, dmd_basis* basis);

// The first `count` of the series' `all` directions, as count x values.
dmd_matrix dmd_lift_directions(dmd_scope* scope, dmd_basis* basis, const dmd_fitted_values* values,
                               size_t all, size_t count);

// Takes modes x fitted values back to the mesh and its units.
dmd_mesh_modes dmd_place_modes(dmd_scope* scope, const dmd_layout* layout, const dmd_fitted_values* values,
                               dmd_cmatrix means, dmd_matrix deviations);

#endif
