// Quick walks over the points and cells of a mesh.
#ifndef DMD_GEOMETRY_CELLS_H
#define DMD_GEOMETRY_CELLS_H

#include "dmd/mesh.h"
#include "support/scope.h"

// VTK's numbers.
enum { DMD_LINE = 3, DMD_PIXEL = 8, DMD_VOXEL = 11 };

// Whether it has positions.
bool dmd_is_placed(const dmd_mesh* mesh);
void dmd_locate_point(const dmd_mesh* mesh, size_t point, double position[3]);

// The axes along which a structured grid has more than one point.
size_t dmd_grid_dimension(const dmd_mesh* mesh);

// for (dmd_cell_walk cell = dmd_walk_cells(...); dmd_next_cell(&cell);) visits every cell, blanked or not.
typedef struct dmd_cell_walk {
  size_t index;
  unsigned char type;
  size_t count;
  size_t* points;

  dmd_scope* scope;
  const dmd_mesh* mesh;
  size_t point_count;
  size_t cell_count;
  size_t room;
  size_t at[3]; // in a grid, the next cell along each axis; otherwise its list and its place in that
} dmd_cell_walk;

// The walk fails at a cell that refers to a point beyond the count. A NULL mesh has no cells.
dmd_cell_walk dmd_walk_cells(dmd_scope* scope, const dmd_mesh* mesh, size_t point_count, size_t cell_count);
bool dmd_next_cell(dmd_cell_walk* walk);

// The mean of its points.
void dmd_locate_cell(const dmd_cell_walk* cell, double position[3]);

#endif
