// Each centre is the state farthest from those before it. The radius is the farthest that any centre lies
// from the others, so a state beyond it is stranger than every one that the model was taught.
#include "kernel/region.h"

#include <math.h>

enum { MOST_CENTERS = 64 };

static double squared_distance(const double* a, const double* b, size_t size) {
  double sum = 0;
  for (size_t i = 0; i < size; i++) {
    sum += (a[i] - b[i]) * (a[i] - b[i]);
  }
  return sum;
}

static double nearest_but(dmd_matrix centers, const double* state, size_t skipped) {
  double nearest = INFINITY;
  for (size_t k = 0; k < centers.columns; k++) {
    nearest =
        k == skipped ? nearest : fmin(nearest, squared_distance(&DMD_AT(centers, 0, k), state, centers.rows));
  }
  return nearest;
}

dmd_region dmd_cover_states(dmd_scope* scope, dmd_matrix states) {
  dmd_matrix centers = dmd_zeros(scope, states.rows, MOST_CENTERS);
  double* distances = DMD_NEW(scope, double, states.columns);
  const double same = 1e-12 * pow(dmd_norm(states), 2) / (double)states.columns;
  size_t count = 0;
  for (size_t next = 0; count < MOST_CENTERS && (count == 0 || distances[next] > same); count++) {
    dmd_assign(dmd_columns(centers, count, 1), dmd_columns(states, next, 1));
    next = 0;
    for (size_t j = 0; j < states.columns; j++) {
      const double distance =
          squared_distance(&DMD_AT(centers, 0, count), &DMD_AT(states, 0, j), states.rows);
      distances[j] = count == 0 ? distance : fmin(distances[j], distance);
      next = distances[j] > distances[next] ? j : next;
    }
  }
  centers.columns = count > 1 ? count : 0;
  double squared_radius = 0;
  for (size_t k = 0; k < centers.columns; k++) {
    squared_radius = fmax(squared_radius, nearest_but(centers, &DMD_AT(centers, 0, k), k));
  }
  return (dmd_region){centers, sqrt(squared_radius)};
}

double dmd_distance_from(const dmd_region* region, const double* state, double outside) {
  return region->centers.columns > 0
             ? sqrt(nearest_but(region->centers, state, SIZE_MAX) + outside) / region->radius
             : 0;
}
