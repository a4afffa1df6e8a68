#include "basis/store.h"

#include "support/vectorize.h"

#include <math.h>
#include <string.h>

static size_t slot_bytes(const dmd_store* store) {
  return store->tile_rows * store->value_size;
}

static size_t slots_in_panel(const dmd_store* store, size_t panel) {
  return dmd_min(store->panel_slots, store->slot_limit - panel * store->panel_slots);
}

static size_t panel_bytes(const dmd_store* store, size_t panel) {
  return slots_in_panel(store, panel) * slot_bytes(store) * store->tile_count;
}

void dmd_store_prepare(dmd_scope* scope, dmd_arena* arena, dmd_store* store) {
  store->tile_rows = dmd_max(1, dmd_min(DMD_TILE_ROWS, store->rows));
  store->tile_count = (store->rows + store->tile_rows - 1) / store->tile_rows;
  // Panels are large enough for huge pages, and have an even number of slots for the sake of double
  // directions.
  const size_t slots_per_mapping = DMD_LEAST_MAPPED / (dmd_max(store->rows, 1) * store->value_size);
  store->panel_slots = dmd_min(64, 8 * (slots_per_mapping / 8 + 1));
  // Room for every panel of a store that threads read, so that the list never moves under them.
  store->panel_room = dmd_min(store->slot_limit / store->panel_slots + 1, 2048);
  store->panels = dmd_arena_allocate(scope, arena, store->panel_room, sizeof *store->panels);
  store->reference = dmd_arena_reserve(scope, arena, store->rows, sizeof(double));
  store->root_weights = dmd_arena_reserve(scope, arena, store->rows, sizeof(double));
  for (size_t i = 0; i < store->rows; i++) {
    store->reference[i] = NAN;
  }
}

void dmd_store_reserve(dmd_scope* scope, dmd_arena* arena, dmd_store* store, size_t slots) {
  while (store->panel_count * store->panel_slots < slots) {
    if (store->panel_count == store->panel_room) {
      store->panels = dmd_arena_grow(scope, arena, store->panels, &store->panel_room, sizeof *store->panels);
    }
    char* panel = dmd_arena_reserve(scope, arena, panel_bytes(store, store->panel_count), 1);
    store->panels[store->panel_count++] = panel;
  }
}

void dmd_store_prefault(const dmd_store* store, size_t panel) {
  dmd_prefault(store->panels[panel], panel_bytes(store, panel));
}

void* dmd_store_slot(const dmd_store* store, size_t tile, size_t slot) {
  const size_t panel = slot / store->panel_slots;
  return store->panels[panel] +
         (tile * slots_in_panel(store, panel) + slot % store->panel_slots) * slot_bytes(store);
}

static char* direction_slot(const dmd_store* store, size_t tile, size_t direction) {
  return dmd_store_slot(store, tile, direction * store->direction_size / store->value_size);
}

DMD_VECTORIZED static void widen(double* restrict to, const void* restrict from, size_t size, size_t count,
                                 const double* restrict offset, const double* restrict scale) {
  if (size == sizeof(float)) {
    for (size_t i = 0; i < count; i++) {
      to[i] = (((const float*)from)[i] - offset[i]) * scale[i];
    }
  } else {
    for (size_t i = 0; i < count; i++) {
      to[i] = (((const double*)from)[i] - offset[i]) * scale[i];
    }
  }
}

DMD_VECTORIZED static void zero_nans(double* values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    values[i] = isnan(values[i]) ? 0 : values[i];
  }
}

// A tile's slots are too short for the processor to see the next one coming.
static void prefetch(const char* slot, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += 64) {
    __builtin_prefetch(slot + offset, 0, 2);
  }
}

dmd_matrix dmd_store_buffer(dmd_scope* scope, const dmd_store* store, size_t columns) {
  // Columns a power of two apart would compete for the same lines of the cache.
  const size_t stride = store->tile_rows == DMD_TILE_ROWS ? DMD_TILE_ROWS + 8 : store->tile_rows;
  double* values = dmd_arena_reserve(scope, &scope->scratch, stride * columns, sizeof(double));
  return (dmd_matrix){values, store->tile_rows, columns, stride};
}

void dmd_store_load(const dmd_store* store, size_t tile, bool weighted, bool keep_nans, dmd_matrix block) {
  enum { AHEAD = 3 };
  static const double no_offset[DMD_TILE_ROWS];
  const size_t first = tile * store->tile_rows;
  const double* reference = store->reference + first;
  double scale[DMD_TILE_ROWS];
  for (size_t i = 0; i < block.rows; i++) {
    scale[i] = weighted ? store->root_weights[first + i] : 1;
  }
  widen(block.data, reference, sizeof(double), block.rows, no_offset, scale);
  zero_nans(block.data, block.rows);
  for (size_t j = 0; j < store->directions; j++) {
    const void* slot = direction_slot(store, tile, j);
    widen(&DMD_AT(block, 0, 1 + j), slot, store->direction_size, block.rows, no_offset, scale);
  }
  const dmd_matrix snapshots =
      dmd_columns(block, 1 + store->directions, block.columns - 1 - store->directions);
  const size_t first_slot = dmd_store_snapshot_slot(store, 0);
  for (size_t j = 0; j < snapshots.columns; j++) {
    if (j + AHEAD < snapshots.columns) {
      prefetch(dmd_store_slot(store, tile, first_slot + j + AHEAD), slot_bytes(store));
    }
    widen(&DMD_AT(snapshots, 0, j), dmd_store_slot(store, tile, first_slot + j), store->value_size,
          block.rows, reference, scale);
    if (!keep_nans) {
      zero_nans(&DMD_AT(snapshots, 0, j), block.rows);
    }
  }
}

DMD_VECTORIZED void dmd_narrow(void* to, size_t size, const double* from, size_t count) {
  if (size == sizeof(double)) {
    memcpy(to, from, count * size);
    return;
  }
  for (size_t i = 0; i < count; i++) {
    ((float*)to)[i] = (float)from[i];
  }
}

void dmd_store_put_directions(const dmd_store* store, size_t tile, dmd_matrix directions) {
  for (size_t j = 0; j < directions.columns; j++) {
    dmd_narrow(direction_slot(store, tile, j), store->direction_size, &DMD_AT(directions, 0, j),
               directions.rows);
  }
}

void dmd_store_clear_directions(const dmd_store* store, size_t row) {
  for (size_t j = 0; j < store->directions; j++) {
    char* slot = direction_slot(store, row / store->tile_rows, j);
    memset(slot + row % store->tile_rows * store->direction_size, 0, store->direction_size);
  }
}

DMD_VECTORIZED void dmd_add_squares(double* restrict sums, double factor, dmd_matrix block) {
  for (size_t j = 0; j < block.columns; j++) {
    for (size_t i = 0; i < block.rows; i++) {
      sums[i] += factor * DMD_AT(block, i, j) * DMD_AT(block, i, j);
    }
  }
}
