// The faces of a polyhedron, as dmd_mesh lists them.
#ifndef DMD_GEOMETRY_FACES_H
#define DMD_GEOMETRY_FACES_H

#include "support/scope.h"

// Where the next polyhedron starts.
const int64_t* dmd_skip_faces(const int64_t* faces);

// The volume within the faces, from the signed volume of the cone over each. Faces may turn either way, so
// their shared edges must tell which cones are to be taken away, as in a concave solid.
double dmd_sum_cones(dmd_scope* scope, const int64_t* faces, const double* cones);

#endif
