// The sizes of a mesh's cells.
#ifndef DMD_GEOMETRY_CELL_SIZES_H
#define DMD_GEOMETRY_CELL_SIZES_H

#include "geometry/cells.h"

// 0 for a mesh that has no cells or no positions, or is NULL.
size_t dmd_highest_dimension(const dmd_mesh* mesh);

// The length, area or volume of each cell of that dimension, even if it is inside out; 0 for other cells. A
// curved cell has the size of the straight one on its corners. On a globe the size is the solid angle times
// the thickness. In scratch memory.
double* dmd_cell_sizes(dmd_scope* scope, const dmd_mesh* mesh, size_t point_count, size_t cell_count,
                       size_t dimension);

#endif
