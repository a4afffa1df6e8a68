// All that the basis knows of one array. Arrays stay apart until a solve, because only then are their scales
// known.
#ifndef DMD_BASIS_SKETCH_H
#define DMD_BASIS_SKETCH_H

#include "basis/history.h"
#include "basis/store.h"

// The weighted columns A of a store, as A^T A = vt^T diag(values)^2 vt.
typedef struct dmd_spectrum {
  double* values; // falling
  dmd_matrix vt;
  size_t resolved; // the values after these are rounding errors of the method
} dmd_spectrum;

typedef struct dmd_sketch {
  const char* name;
  dmd_store store;
  dmd_history history;

  size_t weighted_rows; // on all ranks
  size_t first_row;     // this rank's first among them
  size_t distinct_rows; // the same, less the copies of shared points
  bool few_rows;        // the snapshots are their own coordinates, and are never compressed
  bool channels;        // each row has a unit of its own
  double precision;     // of the input, relative

  size_t capacity; // snapshots to store before the next try at compressing
  bool verbatim;   // there is room for all that are expected, and their inner products are not wanted
  size_t most_directions;
  bool limited;
  double dropped_energy;
  double* dropped_by_row; // NULL before the first compression

  unsigned char* repeated; // per row: a copy of a shared point; NULL = none
  uint32_t* absences;      // per row, the steps without data; NULL before the first gap
  unsigned char* unseen;   // per tile: some row has had no data yet
  bool has_gaps;           // the stored snapshots have
  dmd_matrix gap_filling;  // see gaps.h

  dmd_matrix gram; // this rank's share, upper triangle
  size_t gram_columns;

  // Of the last solve.
  dmd_spectrum spectrum;
  double reference_scale; // of the first column in `spectrum`
  bool decomposed, refined;
  bool focused; // see focus.h
  double unfocused_energy;
} dmd_sketch;

// A tile's leading columns, gaps filled, in the memory of `buffer`, which has the store's tile_rows.
dmd_matrix dmd_sketch_load(dmd_scope* scope, const dmd_sketch* sketch, size_t tile, bool weighted,
                           dmd_matrix buffer);

// Tasks share out the tiles in a way that depends on sizes alone, so no result depends on the number of
// threads.
size_t dmd_sketch_part_count(const dmd_sketch* sketch);

static inline size_t dmd_part_start(size_t tiles, size_t part, size_t parts) {
  return tiles * part / parts;
}

#endif
