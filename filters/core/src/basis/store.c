#include "basis/store.h"

#include "basis/values.h"
#include "support/vectorize.h"

#include <math.h>
#include <stdatomic.h>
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
  store->reference = dmd_arena_reserve(scope, arena, 2 * store->rows, sizeof(double));
  store->root_weights = store->reference + store->rows;
  for (size_t i = 0; i < store->rows; i++) {
    store->reference[i] = NAN;
  }
  store->holes = dmd_arena_allocate(scope, arena, store->tile_count, 1);
  store->gain = 1;
}

void dmd_store_reserve(dmd_scope* scope, dmd_arena* arena, dmd_store* store, size_t slots) {
  size_t end = store->panel_count;
  size_t bytes = 0;
  while (end * store->panel_slots < slots) {
    bytes += panel_bytes(store, end++);
  }
  while (store->panel_room < end) {
    store->panels = dmd_arena_grow(scope, arena, store->panels, &store->panel_room, sizeof *store->panels);
  }
  // In one piece, since the ends of each get small pages, whose faults hold up the host's reading.
  char* memory = end > store->panel_count ? dmd_arena_reserve(scope, arena, bytes, 1) : NULL;
  for (; store->panel_count < end; memory += panel_bytes(store, store->panel_count++)) {
    store->panels[store->panel_count] = memory;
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

void dmd_widen(double* to, const void* from, size_t size, size_t count, const double* scales) {
  static const double no_offset[DMD_TILE_ROWS];
  widen(to, from, size, count, no_offset, scales);
}

DMD_VECTORIZED static void zero_nans(double* values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    values[i] = isnan(values[i]) ? 0 : values[i];
  }
}

void dmd_store_prefetch(const dmd_store* store, size_t tile, size_t slot) {
  const char* values = tile < store->tile_count ? dmd_store_slot(store, tile, slot) : NULL;
  for (size_t offset = 0; values != NULL && offset < slot_bytes(store); offset += 64) {
    __builtin_prefetch(values + offset);
  }
  // GCC drops the calls of a function that only prefetches, since it has no effect.
  atomic_signal_fence(memory_order_seq_cst);
}

// Columns a power of two apart would compete for the same lines of the cache.
static size_t buffer_stride(const dmd_store* store, size_t size) {
  return store->tile_rows == DMD_TILE_ROWS ? DMD_TILE_ROWS + 64 / size : store->tile_rows;
}

dmd_matrix dmd_store_buffer(dmd_scope* scope, const dmd_store* store, size_t columns) {
  const size_t stride = buffer_stride(store, sizeof(double));
  double* values = dmd_arena_reserve(scope, &scope->scratch, stride * columns, sizeof(double));
  return (dmd_matrix){values, store->tile_rows, columns, stride};
}

dmd_float_matrix dmd_store_float_buffer(dmd_scope* scope, const dmd_store* store, size_t columns) {
  const size_t stride = buffer_stride(store, sizeof(float));
  float* values = dmd_arena_reserve(scope, &scope->scratch, stride * columns, sizeof(float));
  return (dmd_float_matrix){values, store->tile_rows, columns, stride};
}

// For a reader that takes the slots before `end` in turn, tile after tile.
static const void* read_slots(const dmd_store* store, size_t tile, size_t slot, size_t count, size_t end) {
  enum { AHEAD = 4 };
  for (size_t next = slot + AHEAD; next < slot + AHEAD + count; next++) {
    dmd_store_prefetch(store, tile + next / end, next % end);
  }
  return dmd_store_slot(store, tile, slot);
}

// `end` is the number of snapshots that will be read.
static const void* snapshot_slot(const dmd_store* store, size_t tile, size_t snapshot, size_t end) {
  return read_slots(store, tile, dmd_store_snapshot_slot(store, snapshot), 1,
                    dmd_store_snapshot_slot(store, end));
}

void dmd_store_read(const dmd_store* store, size_t tile, size_t snapshot, double* values) {
  const dmd_values stored = {.data = snapshot_slot(store, tile, snapshot, store->snapshots),
                             .type = store->value_size == sizeof(float) ? DMD_FLOAT32 : DMD_FLOAT64};
  dmd_convert_values(values, &stored, 0, dmd_store_tile_rows(store, tile));
}

double dmd_store_value(const dmd_store* store, size_t row, size_t snapshot) {
  if (snapshot >= store->snapshots) {
    return NAN;
  }
  const void* slot = dmd_store_slot(store, row / store->tile_rows, dmd_store_snapshot_slot(store, snapshot));
  const size_t i = row % store->tile_rows;
  return store->value_size == sizeof(float) ? ((const float*)slot)[i] : ((const double*)slot)[i];
}

static size_t words_per_slot(const dmd_store* store) {
  return (store->tile_rows + 63) / 64;
}

static uint64_t* hidden_bits(const dmd_store* store, size_t tile, size_t snapshot) {
  return store->hidden + (tile * store->snapshots + snapshot) * words_per_slot(store);
}

void dmd_store_allow_hiding(dmd_scope* scope, dmd_arena* arena, dmd_store* store) {
  if (store->hidden == NULL) {
    store->hidden = dmd_arena_allocate(scope, arena, store->tile_count * store->snapshots,
                                       words_per_slot(store) * sizeof(uint64_t));
  }
}

void dmd_store_hide(const dmd_store* store, size_t row, size_t snapshot) {
  const size_t within = row % store->tile_rows;
  hidden_bits(store, row / store->tile_rows, snapshot)[within / 64] |= (uint64_t)1 << within % 64;
}

bool dmd_store_is_hidden(const dmd_store* store, size_t row, size_t snapshot) {
  const size_t within = row % store->tile_rows;
  return store->hidden != NULL &&
         (hidden_bits(store, row / store->tile_rows, snapshot)[within / 64] >> within % 64 & 1);
}

void dmd_store_blank(const dmd_store* store, size_t tile, size_t snapshot, double* values) {
  if (store->left_out != NULL && store->left_out[snapshot]) {
    for (size_t i = 0; i < dmd_store_tile_rows(store, tile); i++) {
      values[i] = NAN;
    }
  }
  for (size_t word = 0; store->hidden != NULL && word < words_per_slot(store); word++) {
    for (uint64_t bits = hidden_bits(store, tile, snapshot)[word]; bits != 0; bits &= bits - 1) {
      values[64 * word + (size_t)__builtin_ctzll(bits)] = NAN;
    }
  }
}

void dmd_store_load(const dmd_store* store, size_t tile, bool weighted, bool keep_nans, dmd_matrix block) {
  const size_t first = tile * store->tile_rows;
  const double* reference = store->reference + first;
  double scale[DMD_TILE_ROWS];
  for (size_t i = 0; i < block.rows; i++) {
    scale[i] = weighted ? store->gain * store->root_weights[first + i] : store->gain;
  }
  dmd_widen(block.data, reference, sizeof(double), block.rows, scale);
  zero_nans(block.data, block.rows);
  const size_t snapshots = block.columns - 1 - store->directions;
  const size_t width = store->direction_size / store->value_size;
  for (size_t j = 0; j < store->directions; j++) {
    const void* slot = read_slots(store, tile, j * width, width, dmd_store_snapshot_slot(store, snapshots));
    dmd_widen(&DMD_AT(block, 0, 1 + j), slot, store->direction_size, block.rows, scale);
  }
  for (size_t j = 0; j < snapshots; j++) {
    double* column = &DMD_AT(block, 0, 1 + store->directions + j);
    widen(column, snapshot_slot(store, tile, j, snapshots), store->value_size, block.rows, reference, scale);
    if (store->holes[tile]) {
      dmd_store_blank(store, tile, j, column);
    }
    if (store->holes[tile] && !keep_nans) {
      zero_nans(column, block.rows);
    }
  }
}

DMD_VECTORIZED static void shift_floats(float* restrict to, const float* restrict from, size_t count,
                                        const float* restrict offset, const float* restrict scale) {
  for (size_t i = 0; i < count; i++) {
    const float value = (from[i] - offset[i]) * scale[i];
    to[i] = value == value ? value : 0;
  }
}

void dmd_store_load_floats(const dmd_store* store, size_t tile, bool weighted, dmd_float_matrix block) {
  static const float no_offset[DMD_TILE_ROWS];
  const size_t first = tile * store->tile_rows;
  float reference[DMD_TILE_ROWS];
  float scale[DMD_TILE_ROWS];
  for (size_t i = 0; i < block.rows; i++) {
    reference[i] = (float)store->reference[first + i];
    scale[i] = weighted ? (float)store->root_weights[first + i] : 1;
  }
  shift_floats(block.data, reference, block.rows, no_offset, scale);
  for (size_t j = 1; j < block.columns; j++) {
    shift_floats(&DMD_AT(block, 0, j), snapshot_slot(store, tile, j - 1, block.columns - 1), block.rows,
                 reference, scale);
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
  if (store->gain != 1) {
    dmd_scale(directions, 1 / store->gain);
  }
  for (size_t j = 0; j < directions.columns; j++) {
    dmd_narrow(direction_slot(store, tile, j), store->direction_size, &DMD_AT(directions, 0, j),
               directions.rows);
  }
}

void dmd_store_keep_last(dmd_store* store, size_t count) {
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    for (size_t j = 0; j < count; j++) {
      memcpy(dmd_store_slot(store, tile, j), dmd_store_slot(store, tile, store->snapshots - count + j),
             dmd_store_tile_rows(store, tile) * store->value_size);
    }
  }
  store->snapshots = count;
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
