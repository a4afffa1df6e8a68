#include "geometry/cells.h"

#include "support/matrix.h"

#include <string.h>

bool dmd_is_placed(const dmd_mesh* mesh) {
  return mesh != NULL && (mesh->points != NULL || mesh->grid[0] > 0);
}

void dmd_locate_point(const dmd_mesh* mesh, size_t point, double position[3]) {
  if (mesh->points != NULL) {
    for (size_t d = 0; d < 3; d++) {
      position[d] = mesh->point_type == DMD_FLOAT32 ? ((const float*)mesh->points)[3 * point + d]
                                                    : ((const double*)mesh->points)[3 * point + d];
    }
    return;
  }
  memcpy(position, mesh->origin, sizeof mesh->origin);
  for (size_t axis = 0; axis < 3; point /= mesh->grid[axis++]) {
    const size_t index = point % mesh->grid[axis];
    const double tick = mesh->ticks[axis] != NULL ? mesh->ticks[axis][index] : (double)index;
    for (size_t d = 0; d < 3; d++) {
      position[d] += tick * mesh->axes[axis][d];
    }
  }
}

size_t dmd_grid_dimension(const dmd_mesh* mesh) {
  return (size_t)(mesh->grid[0] > 1) + (mesh->grid[1] > 1) + (mesh->grid[2] > 1);
}

dmd_cell_walk dmd_walk_cells(dmd_scope* scope, const dmd_mesh* mesh, size_t point_count, size_t cell_count) {
  enum { ROOM = 32 };
  dmd_cell_walk walk = {.index = SIZE_MAX,
                        .points = DMD_NEW(scope, size_t, ROOM),
                        .scope = scope,
                        .mesh = mesh,
                        .point_count = point_count,
                        .cell_count = mesh != NULL ? cell_count : 0,
                        .room = ROOM};
  if (walk.cell_count > 0 && mesh->grid[0] > 0) {
    DMD_REQUIRE(scope, mesh->grid[0] * mesh->grid[1] * mesh->grid[2] == point_count, DMD_BAD_INPUT,
                "A grid of %zu x %zu x %zu has %zu points.", mesh->grid[0], mesh->grid[1], mesh->grid[2],
                point_count);
    // The first cell, in a voxel's order.
    walk.type = (const unsigned char[]){1, DMD_LINE, DMD_PIXEL, DMD_VOXEL}[dmd_grid_dimension(mesh)];
    walk.count = 1;
    for (size_t axis = 0, stride = 1; axis < 3; stride *= mesh->grid[axis++]) {
      for (size_t corner = 0, count = walk.count; mesh->grid[axis] > 1 && corner < count; corner++) {
        walk.points[walk.count++] = walk.points[corner] + stride;
      }
    }
  }
  return walk;
}

static bool next_in_grid(dmd_cell_walk* walk) {
  const size_t* grid = walk->mesh->grid;
  size_t* at = walk->at;
  const size_t shift = (at[2] * grid[1] + at[1]) * grid[0] + at[0] - walk->points[0];
  for (size_t corner = 0; corner < walk->count; corner++) {
    walk->points[corner] += shift;
  }
  if (++at[0] + 1 >= grid[0]) {
    at[0] = 0;
    if (++at[1] + 1 >= grid[1]) {
      at[1] = 0;
      at[2]++;
    }
  }
  return walk->points[walk->count - 1] < walk->point_count;
}

static size_t index_at(const void* indices, dmd_type type, size_t i) {
  return type == DMD_INT32 ? (size_t)((const int32_t*)indices)[i] : (size_t)((const int64_t*)indices)[i];
}

bool dmd_next_cell(dmd_cell_walk* walk) {
  if (++walk->index >= walk->cell_count) {
    return false;
  }
  if (walk->mesh->grid[0] > 0) {
    return next_in_grid(walk);
  }
  for (; walk->at[1] == walk->mesh->lists[walk->at[0]].count; walk->at[1] = 0) {
    if (++walk->at[0] == DMD_MOST_CELL_LISTS) {
      return false;
    }
  }
  const dmd_cell_list* list = &walk->mesh->lists[walk->at[0]];
  const size_t cell = walk->at[1]++;
  const size_t first = index_at(list->offsets, list->index_type, cell);
  walk->count = index_at(list->offsets, list->index_type, cell + 1) - first;
  walk->type = list->types != NULL ? list->types[cell] : list->type;
  if (walk->count > walk->room) {
    walk->room = dmd_max(2 * walk->room, walk->count);
    walk->points = DMD_NEW(walk->scope, size_t, walk->room);
  }
  for (size_t i = 0; i < walk->count; i++) {
    walk->points[i] = index_at(list->points, list->index_type, first + i);
    DMD_REQUIRE(walk->scope, walk->points[i] < walk->point_count, DMD_BAD_INPUT,
                "Cell %zu refers to point %zu, but its block has only %zu points.", walk->index,
                walk->points[i], walk->point_count);
  }
  return true;
}

void dmd_locate_cell(const dmd_cell_walk* cell, double position[3]) {
  position[0] = position[1] = position[2] = 0;
  for (size_t i = 0; i < cell->count; i++) {
    double point[3];
    dmd_locate_point(cell->mesh, cell->points[i], point);
    for (size_t d = 0; d < 3; d++) {
      position[d] += point[d] / (double)cell->count;
    }
  }
}
