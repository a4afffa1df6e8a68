#include "basis/sketch.h"

#include "basis/gaps.h"

#include <math.h>

// A row that lacked most of the compressed steps, and has nothing in the directions, has an unknown past.
static void mark_unknown_pasts(const dmd_sketch* sketch, size_t tile, dmd_matrix directions) {
  for (size_t i = 0; i < directions.rows && directions.columns > 0 && sketch->absences != NULL; i++) {
    const size_t absences = sketch->absences[tile * sketch->store.tile_rows + i];
    if (2 * absences > sketch->history.steps && dmd_norm(dmd_rows(directions, i, 1)) == 0) {
      for (size_t j = 0; j < directions.columns; j++) {
        DMD_AT(directions, i, j) = NAN;
      }
    }
  }
}

dmd_matrix dmd_sketch_load(dmd_scope* scope, const dmd_sketch* sketch, size_t tile, bool weighted,
                           dmd_matrix buffer) {
  const dmd_store* store = &sketch->store;
  const dmd_matrix block = dmd_rows(buffer, 0, dmd_store_tile_rows(store, tile));
  const bool fill = sketch->gap_filling.rows > 0;
  // Without gaps, only rows that never had data hold NaNs, and most tiles need no search for them.
  dmd_store_load(store, tile, weighted, fill || !sketch->unseen[tile], block);
  if (fill) {
    mark_unknown_pasts(sketch, tile, dmd_columns(block, 1, store->directions));
    dmd_gaps_fill(scope, sketch->gap_filling, dmd_columns(block, 1, block.columns - 1),
                  store->reference + tile * store->tile_rows);
  }
  return block;
}

size_t dmd_sketch_part_count(const dmd_sketch* sketch) {
  enum { LEAST_TILES = 8, MOST_PARTS = 128 };
  return dmd_min(MOST_PARTS, sketch->store.tile_count / LEAST_TILES + 1);
}
