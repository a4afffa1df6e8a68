// The geometry of one block, in the forms that VTK keeps it in, so that a host can lend it without a copy.
#ifndef DMD_MESH_H
#define DMD_MESH_H

#include "dmd/basis.h"

typedef struct dmd_cell_list {
  size_t count;
  dmd_type index_type;        // of the next two: DMD_INT32 or DMD_INT64
  const void* offsets;        // count + 1 places in `points`
  const void* points;         // of each cell, in VTK's order
  const unsigned char* types; // VTK's cell types; NULL = all are of `type`
  unsigned char type;
} dmd_cell_list;

enum { DMD_MOST_CELL_LISTS = 4 };

// All zeros is a block without positions or cells.
typedef struct dmd_mesh {
  // The cells, at every step: the points along each axis of a structured grid, or lists one after another.
  size_t grid[3];
  dmd_cell_list lists[DMD_MOST_CELL_LISTS];
  const unsigned char* hidden; // per cell, not 0 = masked, for a block that has no vtkGhostType; or NULL

  // The rest is read at the first step only.
  const void* points; // x, y and z of each
  dmd_type point_type;
  // A grid without `points` has its point (i, j, k) at origin + ticks[0][i] axes[0] + ticks[1][j] axes[1] +
  // ...
  double origin[3];
  double axes[3][3];
  const double* ticks[3]; // NULL = 0, 1, 2, ...

  // For each polyhedron and convex point set in turn: its number of faces, then each face's number of points
  // and its points.
  const int64_t* faces;

  // For cells that have no points, as in a hyper tree grid. Size 0 is a node that its children stand for.
  const double* sizes;
  size_t dimension;

  size_t level;  // in an overlapping AMR grid, from 1; 0 = in none
  double box[6]; // there, the bounds without ghost cells: least x, greatest x, least y, ...

  // A globe about the origin, whose radius stands for depth, height or pressure and is no distance.
  bool globe;
} dmd_mesh;

#endif
