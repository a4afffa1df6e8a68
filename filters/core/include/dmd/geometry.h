// Sizes of cells, for the weights of a layout. Corners are x, y and z in turn; no size is negative.
#ifndef DMD_GEOMETRY_H
#define DMD_GEOMETRY_H

#include "dmd/context.h"

#ifdef __cplusplus
extern "C" {
#endif

DMD_API double dmd_path_length(const double* corners, size_t count);

// Of a polygon, convex or not.
DMD_API double dmd_polygon_area(const double* corners, size_t count);

// The corners come face after face, and each face may turn either way. Exact for a solid whose faces are flat
// or bilinear and can all be seen from its centre.
DMD_API double dmd_solid_volume(const double* corners, const size_t* face_sizes, size_t face_count);

#ifdef __cplusplus
}
#endif

#endif
