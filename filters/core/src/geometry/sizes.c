#include "dmd/geometry.h"

#include <math.h>

typedef struct vector {
  double x, y, z;
} vector;

// Differences come first, so that a small cell far from the origin keeps its digits.
static vector between(const double* from, const double* to) {
  return (vector){to[0] - from[0], to[1] - from[1], to[2] - from[2]};
}

static double dot(vector a, vector b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

static vector area_vector(const double* corners, size_t count) {
  vector sum = {0, 0, 0};
  for (size_t i = 2; i < count; i++) {
    const vector a = between(corners, corners + 3 * (i - 1));
    const vector b = between(corners, corners + 3 * i);
    sum.x += a.y * b.z - a.z * b.y;
    sum.y += a.z * b.x - a.x * b.z;
    sum.z += a.x * b.y - a.y * b.x;
  }
  return (vector){sum.x / 2, sum.y / 2, sum.z / 2};
}

static vector centre_from(const double* origin, const double* corners, size_t count) {
  vector sum = {0, 0, 0};
  for (size_t i = 0; i < count; i++) {
    const vector offset = between(origin, corners + 3 * i);
    sum = (vector){sum.x + offset.x, sum.y + offset.y, sum.z + offset.z};
  }
  const double share = 1 / (double)count;
  return (vector){sum.x * share, sum.y * share, sum.z * share};
}

double dmd_path_length(const double* corners, size_t count) {
  double length = 0;
  for (size_t i = 1; i < count; i++) {
    const vector step = between(corners + 3 * (i - 1), corners + 3 * i);
    length += sqrt(dot(step, step));
  }
  return length;
}

double dmd_polygon_area(const double* corners, size_t count) {
  const vector area = area_vector(corners, count);
  return sqrt(dot(area, area));
}

// The sum of the cones from the centre to each face.
double dmd_solid_volume(const double* corners, const size_t* face_sizes, size_t face_count) {
  size_t count = 0;
  for (size_t face = 0; face < face_count; face++) {
    count += face_sizes[face];
  }
  const vector apex = centre_from(corners, corners, count);
  double volume = 0;
  const double* base = corners;
  for (size_t face = 0; face < face_count; base += 3 * face_sizes[face++]) {
    const vector area = area_vector(base, face_sizes[face]);
    volume += fabs(dot(area, centre_from(corners, base, face_sizes[face])) - dot(area, apex));
  }
  return volume / 3;
}
