#include "basis/patches.h"

#include "basis/fill.h"

#include <math.h>

enum { STORE_PER_PATCHES = 8 }; // at least, in bytes

typedef struct patch {
  uint32_t place; // the column times DMD_TILE_ROWS, plus the row
  float value;
} patch;

struct dmd_tile_patches {
  patch* items;
  size_t count; // 0 until a pass has been there
  size_t room;
};

static size_t gaps_in(const dmd_sketch* sketch, size_t tile) {
  const dmd_store* store = &sketch->store;
  size_t count = 0;
  for (size_t row = tile * store->tile_rows, end = row + dmd_store_tile_rows(store, tile); row < end; row++) {
    count += isnan(store->reference[row]) ? 0 : sketch->survey.absences[row];
  }
  return count;
}

void dmd_reserve_patches(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_store* store = &sketch->store;
  dmd_solve* solve = &sketch->solve;
  // A step that is all fill has no noise, and so needs double precision.
  if (solve->filling.rows == 0 || solve->patches != NULL || store->directions > 0 ||
      store->left_out != NULL) {
    return;
  }
  size_t bytes = store->tile_count * sizeof *solve->patches;
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    bytes += gaps_in(sketch, tile) * sizeof(patch);
  }
  const size_t slots = bytes / dmd_max(store->rows * store->value_size, 1) + 1;
  if (STORE_PER_PATCHES * slots > store->snapshots || store->snapshots + slots > store->slot_limit) {
    return;
  }
  solve->patches = dmd_arena_reserve(scope, &solve->memory, bytes, 1);
  patch* items = (patch*)(solve->patches + store->tile_count);
  for (size_t tile = 0; tile < store->tile_count; items += solve->patches[tile++].room) {
    solve->patches[tile] = (struct dmd_tile_patches){items, 0, gaps_in(sketch, tile)};
  }
}

void dmd_forget_patches(dmd_solve* solve) {
  dmd_arena_free(&solve->memory, solve->patches);
  solve->patches = NULL;
}

// In the room of `kept`, or else in scratch memory.
static const struct dmd_tile_patches* patches_of(dmd_scope* scope, const dmd_sketch* sketch, size_t tile,
                                                 struct dmd_tile_patches* kept) {
  const dmd_store* store = &sketch->store;
  const dmd_matrix block =
      dmd_sketch_load_gaps(sketch, tile, false, dmd_store_buffer(scope, store, dmd_store_columns(store)));
  const dmd_gap_list gaps =
      dmd_estimate_gaps(scope, sketch->solve.filling, dmd_columns(block, 1, store->snapshots),
                        store->reference + tile * store->tile_rows);
  const size_t count = gaps.starts[block.rows];
  if (kept == NULL || count > kept->room) {
    kept = DMD_NEW(scope, struct dmd_tile_patches, 1);
    kept->items = DMD_NEW(scope, patch, count);
  }
  for (uint32_t i = 0; i < block.rows; i++) {
    for (size_t g = gaps.starts[i]; g < gaps.starts[i + 1]; g++) {
      kept->items[g] = (patch){(1 + gaps.columns[g]) * DMD_TILE_ROWS + i, (float)gaps.values[g]};
    }
  }
  kept->count = count;
  return kept;
}

void dmd_patch_tile(dmd_scope* scope, const dmd_sketch* sketch, size_t tile, bool weighted,
                    dmd_float_matrix block) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  struct dmd_tile_patches* kept = sketch->solve.patches != NULL ? &sketch->solve.patches[tile] : NULL;
  const struct dmd_tile_patches* patches =
      kept != NULL && (kept->count > 0 || kept->room == 0) ? kept : patches_of(scope, sketch, tile, kept);
  const double* root_weights = sketch->store.root_weights + tile * sketch->store.tile_rows;
  for (const patch* each = patches->items; each < patches->items + patches->count; each++) {
    const size_t row = each->place % DMD_TILE_ROWS;
    DMD_AT(block, row, each->place / DMD_TILE_ROWS) = each->value * (weighted ? (float)root_weights[row] : 1);
  }
  dmd_scratch_rewind(scope, mark);
}
