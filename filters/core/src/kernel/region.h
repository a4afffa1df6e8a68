// The part of the space of states that the training data visited: balls about some of its states.
#ifndef DMD_KERNEL_REGION_H
#define DMD_KERNEL_REGION_H

#include "model/model.h"

dmd_region dmd_cover_states(dmd_scope* scope, dmd_matrix states);

// From a state to the nearest centre, in radii. `outside` is its squared distance from the centres' space.
double dmd_distance_from(const dmd_region* region, const double* state, double outside);

#endif
