// vtkCellSizeFilter would triangulate each hexahedron, which takes longer than the fit.
#include "geometry/cell_sizes.h"

#include "geometry/faces.h"
#include "support/matrix.h"

#include <math.h>

typedef enum form {
  NO_FORM,
  SEGMENT,
  PATH,
  TRIANGLE,
  QUADRANGLE,
  PIXEL,
  POLYGON,
  CURVED_POLYGON,
  STRIP,
  TETRAHEDRON,
  VOXEL,
  HEXAHEDRON,
  WEDGE,
  PYRAMID,
  PENTAGONAL_PRISM,
  HEXAGONAL_PRISM,
  POLYHEDRON
} form;

// By VTK's cell type. Curved cells list their corners first.
static const unsigned char FORMS[256] = {[3] = SEGMENT,
                                         PATH,
                                         TRIANGLE,
                                         STRIP,
                                         POLYGON,
                                         PIXEL,
                                         QUADRANGLE,
                                         [10] = TETRAHEDRON,
                                         VOXEL,
                                         HEXAHEDRON,
                                         WEDGE,
                                         PYRAMID,
                                         PENTAGONAL_PRISM,
                                         HEXAGONAL_PRISM,
                                         [21] = SEGMENT,
                                         TRIANGLE,
                                         QUADRANGLE,
                                         TETRAHEDRON,
                                         HEXAHEDRON,
                                         WEDGE,
                                         PYRAMID,
                                         [28] = QUADRANGLE,
                                         HEXAHEDRON,
                                         QUADRANGLE,
                                         WEDGE,
                                         WEDGE,
                                         HEXAHEDRON,
                                         TRIANGLE,
                                         [35] = SEGMENT,
                                         CURVED_POLYGON,
                                         PYRAMID,
                                         [41] = POLYHEDRON,
                                         POLYHEDRON,
                                         [68] = SEGMENT,
                                         TRIANGLE,
                                         QUADRANGLE,
                                         TETRAHEDRON,
                                         HEXAHEDRON,
                                         WEDGE,
                                         PYRAMID,
                                         [75] = SEGMENT,
                                         TRIANGLE,
                                         QUADRANGLE,
                                         TETRAHEDRON,
                                         HEXAHEDRON,
                                         WEDGE,
                                         PYRAMID};

// The corners around each face, as hexadecimal digits. All faces of a solid turn the same way.
static const struct {
  size_t corners; // 0 = any number
  const char* faces;
} OUTLINES[POLYHEDRON + 1] = {
    [SEGMENT] = {2, NULL},
    [TRIANGLE] = {3, NULL},
    [QUADRANGLE] = {4, NULL},
    [PIXEL] = {4, NULL},
    [TETRAHEDRON] = {4, "021 013 123 203"},
    [VOXEL] = {8, "0231 4576 0154 1375 3267 2046"},
    [HEXAHEDRON] = {8, "0321 4567 0154 1265 2376 3047"},
    [WEDGE] = {6, "021 345 0143 1254 2035"},
    [PYRAMID] = {5, "0321 014 124 234 304"},
    [PENTAGONAL_PRISM] = {10, "04321 56789 0165 1276 2387 3498 4059"},
    [HEXAGONAL_PRISM] = {12, "054321 6789ab 0176 1287 2398 34a9 45ba 506b"},
};

static size_t dimension_of(form shape) {
  return (size_t)(shape >= SEGMENT) + (shape >= TRIANGLE) + (shape >= TETRAHEDRON);
}

typedef struct vector {
  double x, y, z;
} vector;

static vector sum(vector a, vector b) {
  return (vector){a.x + b.x, a.y + b.y, a.z + b.z};
}

static vector between(vector from, vector to) {
  return (vector){to.x - from.x, to.y - from.y, to.z - from.z};
}

static double dot(vector a, vector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static double length(vector a) {
  return sqrt(dot(a, a));
}

static vector locate(const dmd_mesh* mesh, size_t point) {
  double position[3];
  dmd_locate_point(mesh, point, position);
  return (vector){position[0], position[1], position[2]};
}

// Twice the area, along the normal. Differences come first, so that a small cell far from the origin keeps
// its digits.
static vector normal_of(const vector* corners, size_t count) {
  vector total = {0, 0, 0};
  for (size_t i = 2; i < count; i++) {
    const vector a = between(corners[0], corners[i - 1]);
    const vector b = between(corners[0], corners[i]);
    total = sum(total, (vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x});
  }
  return total;
}

// The signed volume between a point and a face that is flat or bilinear.
static double cone(vector apex, const vector* corners, size_t count) {
  vector centre = {0, 0, 0};
  for (size_t i = 0; i < count; i++) {
    centre = sum(centre, between(apex, corners[i]));
  }
  return dot(normal_of(corners, count), centre) / (6 * (double)dmd_max(count, 1));
}

static double solid_volume(const vector* corners, const char* faces) {
  double volume = 0;
  vector face[6];
  for (size_t count = 0;; faces++) {
    if (*faces > ' ') {
      face[count++] = corners[*faces <= '9' ? *faces - '0' : *faces - 'a' + 10];
      continue;
    }
    volume += cone(corners[0], face, count);
    count = 0;
    if (*faces == '\0') {
      return fabs(volume);
    }
  }
}

typedef struct ruler {
  const int64_t* faces; // of the next polyhedron
  vector* corners;
  double* cones;
  size_t room;
} ruler;

static void make_room(dmd_scope* scope, ruler* self, size_t count) {
  if (self->corners == NULL || count > self->room) {
    self->room = 2 * count;
    self->corners = DMD_NEW(scope, vector, self->room);
    self->cones = DMD_NEW(scope, double, self->room);
  }
}

static double polyhedron_volume(ruler* self, const dmd_cell_walk* cell) {
  const int64_t* faces = self->faces;
  if (faces == NULL) {
    return 0;
  }
  self->faces = dmd_skip_faces(faces);
  make_room(cell->scope, self, (size_t)(self->faces - faces));
  const vector apex = cell->count > 0 ? locate(cell->mesh, cell->points[0]) : (vector){0, 0, 0};
  const int64_t* face = faces + 1;
  for (int64_t f = 0; f < *faces; f++, face += 1 + *face) {
    for (int64_t i = 0; i < *face; i++) {
      DMD_REQUIRE(cell->scope, (size_t)face[1 + i] < cell->point_count, DMD_BAD_INPUT,
                  "A face of cell %zu refers to a point that its block lacks.", cell->index);
      self->corners[i] = locate(cell->mesh, (size_t)face[1 + i]);
    }
    self->cones[f] = cone(apex, self->corners, (size_t)*face);
  }
  return dmd_sum_cones(cell->scope, faces, self->cones);
}

static double measure(ruler* self, const dmd_cell_walk* cell, form shape) {
  const size_t count = OUTLINES[shape].corners > 0 ? OUTLINES[shape].corners
                       : shape == CURVED_POLYGON   ? cell->count / 2
                                                   : cell->count;
  if (shape == POLYHEDRON || count > cell->count) {
    return shape == POLYHEDRON ? polyhedron_volume(self, cell) : 0;
  }
  make_room(cell->scope, self, count);
  vector* corners = self->corners;
  for (size_t i = 0; i < count; i++) {
    corners[i] = locate(cell->mesh, cell->points[shape == PIXEL ? i ^ (i >> 1U) : i]);
  }
  double size = 0;
  if (shape >= TETRAHEDRON) {
    size = solid_volume(corners, OUTLINES[shape].faces);
  } else if (shape <= PATH) {
    for (size_t i = 1; i < count; i++) {
      size += length(between(corners[i - 1], corners[i]));
    }
  } else if (shape == STRIP) {
    for (size_t i = 2; i < count; i++) {
      size += length(normal_of(corners + i - 2, 3)) / 2;
    }
  } else {
    size = length(normal_of(corners, count)) / 2;
  }
  return size;
}

// What the radius has stretched a cell by: the mean of r^(dimension - 1) across it, or on one level
// r^dimension.
static double stretch(const dmd_cell_walk* cell, size_t dimension) {
  double inner = INFINITY;
  double outer = 0;
  for (size_t i = 0; i < cell->count; i++) {
    const double radius = length(locate(cell->mesh, cell->points[i]));
    inner = fmin(inner, radius);
    outer = fmax(outer, radius);
  }
  if (dimension == 3) {
    return (inner * inner + inner * outer + outer * outer) / 3;
  }
  const bool level = outer - inner <= 1e-6 * outer; // points may be floats
  return pow((inner + outer) / 2, (double)(dimension - 1 + level));
}

static void measure_boxes(dmd_scope* scope, const dmd_mesh* mesh, size_t cell_count, double* sizes) {
  double* widths[3];
  size_t counts[3];
  for (size_t axis = 0; axis < 3; axis++) {
    const double* ticks = mesh->ticks[axis];
    const double unit = length((vector){mesh->axes[axis][0], mesh->axes[axis][1], mesh->axes[axis][2]});
    counts[axis] = dmd_max(mesh->grid[axis], 2) - 1;
    widths[axis] = DMD_NEW(scope, double, counts[axis]);
    for (size_t i = 0; i < counts[axis]; i++) {
      widths[axis][i] = mesh->grid[axis] < 2 ? 1 : unit * (ticks != NULL ? fabs(ticks[i + 1] - ticks[i]) : 1);
    }
  }
  DMD_REQUIRE(scope, counts[0] * counts[1] * counts[2] == cell_count, DMD_BAD_INPUT,
              "A grid of %zu x %zu x %zu points has %zu cells.", mesh->grid[0], mesh->grid[1], mesh->grid[2],
              cell_count);
  for (size_t k = 0; k < counts[2]; k++) {
    for (size_t j = 0; j < counts[1]; j++) {
      for (size_t i = 0; i < counts[0]; i++) {
        *sizes++ = widths[0][i] * widths[1][j] * widths[2][k];
      }
    }
  }
}

size_t dmd_highest_dimension(const dmd_mesh* mesh) {
  if (!dmd_is_placed(mesh)) {
    return mesh != NULL && mesh->sizes != NULL ? mesh->dimension : 0;
  }
  size_t highest = dmd_grid_dimension(mesh);
  for (const dmd_cell_list* list = mesh->lists; list < mesh->lists + DMD_MOST_CELL_LISTS; list++) {
    for (size_t cell = 0; cell < list->count && highest < 3; cell++) {
      highest = dmd_max(highest, dimension_of(FORMS[list->types != NULL ? list->types[cell] : list->type]));
    }
  }
  return highest;
}

double* dmd_cell_sizes(dmd_scope* scope, const dmd_mesh* mesh, size_t point_count, size_t cell_count,
                       size_t dimension) {
  double* sizes = DMD_NEW(scope, double, cell_count);
  if (mesh == NULL || cell_count == 0) {
    return sizes;
  }
  if (mesh->points != NULL) {
    ruler self = {.faces = mesh->faces};
    for (dmd_cell_walk cell = dmd_walk_cells(scope, mesh, point_count, cell_count); dmd_next_cell(&cell);) {
      if (dimension_of(FORMS[cell.type]) == dimension) {
        sizes[cell.index] =
            measure(&self, &cell, FORMS[cell.type]) / (mesh->globe ? stretch(&cell, dimension) : 1);
      }
    }
  } else if (mesh->sizes != NULL && mesh->dimension == dimension) {
    dmd_assign(dmd_matrix_view(sizes, cell_count, 1), dmd_matrix_view((double*)mesh->sizes, cell_count, 1));
  } else if (dmd_grid_dimension(mesh) == dimension) {
    measure_boxes(scope, mesh, cell_count, sizes);
  }
  for (size_t cell = 0; cell < cell_count; cell++) {
    sizes[cell] = isfinite(sizes[cell]) ? sizes[cell] : 0;
  }
  return sizes;
}
