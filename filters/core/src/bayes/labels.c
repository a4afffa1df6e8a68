#include "bayes/labels.h"

#include <math.h>

// The Hungarian method, by shortest augmenting paths. A row whose cheapest column is free costs one scan.
void dmd_match_labels(dmd_scope* scope, dmd_matrix cost, size_t* column_of_row) {
  typedef struct column {
    double price, distance;
    size_t owner, reached_from;
    bool settled;
  } column;
  const size_t none = SIZE_MAX;
  const dmd_mark mark = dmd_scratch_mark(scope);
  column* columns = DMD_NEW(scope, column, cost.columns);
  for (size_t j = 0; j < cost.columns; j++) {
    columns[j].owner = none;
  }
  for (size_t start = 0; start < cost.rows; start++) {
    for (size_t j = 0; j < cost.columns; j++) {
      columns[j] = (column){columns[j].price, INFINITY, columns[j].owner, start, false};
    }
    size_t nearest = none;
    for (size_t row = start; row != none; row = columns[nearest].owner) {
      const double behind =
          row == start ? 0 : columns[nearest].distance - DMD_AT(cost, row, nearest) + columns[nearest].price;
      nearest = none;
      for (size_t j = 0; j < cost.columns; j++) {
        if (columns[j].settled) {
          continue;
        }
        const double distance = behind + DMD_AT(cost, row, j) - columns[j].price;
        if (distance < columns[j].distance) {
          columns[j].distance = distance;
          columns[j].reached_from = row;
        }
        nearest = nearest == none || columns[j].distance < columns[nearest].distance ? j : nearest;
      }
      columns[nearest].settled = true;
    }
    for (size_t j = 0; j < cost.columns; j++) {
      columns[j].price += columns[j].settled ? columns[j].distance - columns[nearest].distance : 0;
    }
    column_of_row[start] = none;
    while (nearest != none) {
      const size_t row = columns[nearest].reached_from;
      const size_t released = column_of_row[row];
      columns[nearest].owner = row;
      column_of_row[row] = nearest;
      nearest = released;
    }
  }
  dmd_scratch_rewind(scope, mark);
}

void dmd_match_eigenvalues(dmd_scope* scope, const double complex* reference, size_t reference_count,
                           const double complex* draw, size_t draw_count, size_t* order) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix cost = dmd_zeros(scope, reference_count, draw_count);
  for (size_t j = 0; j < draw_count; j++) {
    for (size_t i = 0; i < reference_count; i++) {
      DMD_AT(cost, i, j) = dmd_squared_magnitude(draw[j] - reference[i]);
    }
  }
  dmd_match_labels(scope, cost, order);
  dmd_scratch_rewind(scope, mark);
}
