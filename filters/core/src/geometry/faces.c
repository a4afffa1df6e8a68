#include "geometry/faces.h"

#include <math.h>
#include <stdlib.h>

typedef struct edge {
  int64_t low, high;
  size_t face;
  bool rising;
} edge;

const int64_t* dmd_skip_faces(const int64_t* faces) {
  for (int64_t left = *faces++; left > 0; left--) {
    faces += 1 + *faces;
  }
  return faces;
}

static uint64_t hash_edge(int64_t from, int64_t to) {
  const uint64_t mixed = ((uint64_t)from * 0x9E3779B97F4A7C15U + (uint64_t)to) * 0xD6E8FEB86659FD93U;
  return (mixed ^ mixed >> 32U) * 0xD6E8FEB86659FD93U;
}

// Faces turn alike if each edge is passed once in each direction.
static bool turn_alike(const int64_t* faces) {
  uint64_t balance = 0;
  for (int64_t left = *faces++; left > 0; left--, faces += 1 + *faces) {
    for (int64_t i = 1, previous = faces[*faces]; i <= *faces; previous = faces[i++]) {
      balance += hash_edge(previous, faces[i]) - hash_edge(faces[i], previous);
    }
  }
  return balance == 0;
}

static int by_ends(const void* first, const void* second) {
  const edge* a = first;
  const edge* b = second;
  return a->low != b->low ? (a->low > b->low) - (a->low < b->low) : (a->high > b->high) - (a->high < b->high);
}

static size_t root_of(size_t* parents, size_t side) {
  while (parents[side] != side) {
    side = parents[side] = parents[parents[side]];
  }
  return side;
}

double dmd_sum_cones(dmd_scope* scope, const int64_t* faces, const double* cones) {
  const size_t count = (size_t)*faces;
  double volume = 0;
  if (turn_alike(faces)) {
    for (size_t face = 0; face < count; face++) {
      volume += cones[face];
    }
    return fabs(volume);
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  edge* edges = DMD_NEW(scope, edge, (size_t)(dmd_skip_faces(faces) - faces));
  size_t edge_count = 0;
  faces++;
  for (size_t face = 0; face < count; face++, faces += 1 + *faces) {
    for (int64_t i = 1, from = faces[*faces]; i <= *faces; from = faces[i++]) {
      edges[edge_count++] =
          from < faces[i] ? (edge){from, faces[i], face, true} : (edge){faces[i], from, face, false};
    }
  }
  qsort(edges, edge_count, sizeof *edges, by_ends);
  // Each face has two sides. Joined across the edges, they form the inside and the outside of each shell.
  size_t* parents = DMD_NEW(scope, size_t, 2 * count);
  for (size_t side = 0; side < 2 * count; side++) {
    parents[side] = side;
  }
  for (const edge* at = edges + 1; at < edges + edge_count; at++) {
    for (size_t side = 0; side < 2 && by_ends(at - 1, at) == 0; side++) {
      const size_t facing = root_of(parents, 2 * at[-1].face + (side ^ (at->rising == at[-1].rising)));
      parents[root_of(parents, 2 * at->face + side)] = facing;
    }
  }
  double* shells = DMD_NEW(scope, double, 2 * count);
  for (size_t side = 0; side < 2 * count; side++) {
    shells[root_of(parents, side)] += side % 2 == 0 ? cones[side / 2] : -cones[side / 2];
  }
  for (size_t side = 0; side < 2 * count; side++) {
    volume += fabs(shells[side]) / 2;
  }
  dmd_scratch_rewind(scope, mark);
  return volume;
}
