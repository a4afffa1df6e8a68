// One array's values on this rank, as the columns  [reference | directions | snapshots - reference].
//
// The reference is each row's first value; taking it out keeps the digits of a small fluctuation on a large
// offset. Snapshots are stored as they came and never changed: a value that a solve does not believe is only
// hidden, since later steps may show it to be right. Directions stand for the snapshots of the past. Memory
// is in tiles of rows, so that all the columns of a tile fit in cache and can be replaced in place.
#ifndef DMD_BASIS_STORE_H
#define DMD_BASIS_STORE_H

#include "support/matrix.h"

enum { DMD_TILE_ROWS = 256 };

// BLAS multiplies in blocks whose sides divide this. A ragged edge takes longer than zeros that fill it up.
enum { DMD_BLAS_BLOCK = 24 };

typedef struct dmd_store {
  size_t rows, tile_rows, tile_count;
  size_t value_size;     // of a snapshot's values: one slot
  size_t direction_size; // of a direction's values: one slot or two
  size_t slot_limit, panel_slots;
  char** panels; // each holds panel_slots slots of every tile
  size_t panel_count, panel_room;
  double* reference;    // NaN where there has been no data yet
  double* root_weights; // 0 outside the fit
  size_t directions, snapshots;
  double gain;                   // a power of two that every load multiplies by, so that no square underflows
  unsigned char* holes;          // per tile: some value is NaN or hidden
  uint64_t* hidden;              // a bit for each stored value, or NULL
  const unsigned char* left_out; // per snapshot: not 0 if all of it is hidden; or NULL
} dmd_store;

// Sets up a store whose rows, sizes and slot limit are filled in.
void dmd_store_prepare(dmd_scope* scope, dmd_arena* arena, dmd_store* store);

// Makes room for this many slots in all.
void dmd_store_reserve(dmd_scope* scope, dmd_arena* arena, dmd_store* store, size_t slots);

// Takes a panel's page faults ahead of its use. Safe beside a thread that writes to it.
void dmd_store_prefault(const dmd_store* store, size_t panel);

static inline size_t dmd_store_columns(const dmd_store* store) {
  return 1 + store->directions + store->snapshots;
}

static inline size_t dmd_store_tile_rows(const dmd_store* store, size_t tile) {
  return dmd_min(store->tile_rows, store->rows - tile * store->tile_rows);
}

static inline size_t dmd_store_snapshot_slot(const dmd_store* store, size_t snapshot) {
  return store->directions * (store->direction_size / store->value_size) + snapshot;
}

void* dmd_store_slot(const dmd_store* store, size_t tile, size_t slot);

// A slot is too short for the processor to see the next one coming. Tiles past the last are ignored.
void dmd_store_prefetch(const dmd_store* store, size_t tile, size_t slot);

// Scratch memory for that many columns of any tile.
dmd_matrix dmd_store_buffer(dmd_scope* scope, const dmd_store* store, size_t columns);

// A value as it came. NaN past the last snapshot.
double dmd_store_value(const dmd_store* store, size_t row, size_t snapshot);

// One snapshot's values in a tile, as they came.
void dmd_store_read(const dmd_store* store, size_t tile, size_t snapshot, double* values);

// Sets those of them that are hidden to NaN.
void dmd_store_blank(const dmd_store* store, size_t tile, size_t snapshot, double* values);

// Hiding needs its bits first. Threads may hide values of different tiles at once.
void dmd_store_allow_hiding(dmd_scope* scope, dmd_arena* arena, dmd_store* store);
void dmd_store_hide(const dmd_store* store, size_t row, size_t snapshot);
bool dmd_store_is_hidden(const dmd_store* store, size_t row, size_t snapshot);

// Fills `block` with a tile's leading columns. A snapshot's missing values are NaN if kept, or else zero.
void dmd_store_load(const dmd_store* store, size_t tile, bool weighted, bool keep_nans, dmd_matrix block);

typedef struct dmd_float_matrix {
  float* data;
  size_t rows, columns, stride;
} dmd_float_matrix;

dmd_float_matrix dmd_store_float_buffer(dmd_scope* scope, const dmd_store* store, size_t columns);

// The same for a store of floats without directions. Missing values are zero, and hidden ones show.
void dmd_store_load_floats(const dmd_store* store, size_t tile, bool weighted, dmd_float_matrix block);

// Overwrites a tile's leading slots with directions that have the gain, and are used up.
void dmd_store_put_directions(const dmd_store* store, size_t tile, dmd_matrix directions);

// Forgets the snapshots before the last `count`.
void dmd_store_keep_last(dmd_store* store, size_t count);

void dmd_store_clear_directions(const dmd_store* store, size_t row);

// Up to a tile's values of the given size, times the scales.
void dmd_widen(double* to, const void* from, size_t size, size_t count, const double* scales);

// Writes doubles in the given precision.
void dmd_narrow(void* to, size_t size, const double* from, size_t count);

// Adds each row's sum of squares, times the factor.
void dmd_add_squares(double* restrict sums, double factor, dmd_matrix block);

#endif
