// All that the basis knows of one array. Arrays stay apart until a solve, because only then are their scales
// known.
#ifndef DMD_BASIS_SKETCH_H
#define DMD_BASIS_SKETCH_H

#include "basis/history.h"
#include "basis/markers.h"
#include "basis/series.h"
#include "basis/store.h"
#include "basis/values.h"

// Up to this many values, an SVD of the snapshots themselves is quick at any number of steps.
enum { DMD_FEW_ROWS = 512 };

// Up to this many say too little about each other, and are filled and judged along time.
enum { DMD_FEW_CHANNELS = 32 };

// Directions of noise are dropped only past this many.
enum { DMD_ROWS_ALWAYS_KEPT = 322 };

// How the inner products are taken: see factor.h.
typedef enum dmd_route { DMD_ROUTE_OPEN, DMD_ROUTE_DOUBLE, DMD_ROUTE_SINGLE, DMD_ROUTE_SAMPLE } dmd_route;

// Wild values on this rank, and the worst of them.
typedef struct dmd_wild_values {
  size_t count;
  double excess; // over what the fit expects
  double value, time;
  size_t row, snapshot;
} dmd_wild_values;

// What compressions have made final.
typedef struct dmd_past {
  size_t steps;
  uint32_t* absences; // per row, the steps without data; NULL = none
  bool had_gaps;
  bool open;      // the past of some row is still to be filled
  double largest; // magnitude
  dmd_markers markers;
  dmd_wild_values wild;
  dmd_limit limit;
  size_t limited_steps; // `steps` when the limit last dropped more than noise
  double dropped_energy;
  double* dropped_by_row;  // NULL before the first compression
  double* dropped_by_step; // with a window: for each step of the history
} dmd_past;

// What the last survey found in the stored snapshots, and what has come since.
typedef struct dmd_survey {
  bool outdated; // on some rank the places without data have changed
  bool has_gaps; // on some rank
  dmd_markers markers;
  dmd_range range;    // on this rank, but for the markers
  uint32_t* absences; // per row; NULL = none
} dmd_survey;

// The columns of data of low rank, as  shapes functions.
typedef struct dmd_reduced {
  char* shapes; // tile by tile, in the store's precision; NULL = none
  dmd_matrix functions;
} dmd_reduced;

// What a solve or a compression makes of the stored snapshots. It lasts until the next snapshot.
typedef struct dmd_solve {
  dmd_arena memory;
  bool ready;
  dmd_matrix factor;                // see factor.h
  bool partial;                     // it holds only a part, as for a verbatim sketch
  double rest;                      // the energy that it lacks
  size_t clear_directions;          // see low_rank.h; SIZE_MAX until they are counted
  bool single;                      // the data is so noisy that products may be taken in single precision
  dmd_reduced reduced;              // spares a lift the store
  dmd_matrix filling;               // see fill.h
  struct dmd_tile_patches* patches; // per tile, or NULL: see patches.h
  double scatter;                   // of the sampled values about the fit that gave it
  dmd_wild_values wild;
  size_t judged;           // the last steps, which include the stored snapshots
  unsigned char* verdicts; // a dmd_verdict for each
  double gap_share;        // of the stored values
  double guessed_share;    // the same for those filled from their neighbours in time
} dmd_solve;

typedef struct dmd_sketch {
  dmd_arena memory;
  const char* name;
  dmd_store store;
  dmd_history history;

  size_t components;
  size_t weighted_rows;    // on all ranks
  size_t first_row;        // this rank's first among them
  size_t own_rows;         // and their number
  size_t distinct_rows;    // on all ranks, less the copies of shared points
  unsigned char* repeated; // per row: a copy of a shared point; NULL = none
  bool few_rows;           // the snapshots are their own coordinates, and are never compressed
  bool channels;           // each row has a unit of its own
  double precision;        // of the input, relative

  size_t capacity;    // snapshots to store before the next try at compressing
  bool verbatim;      // there is room for all that are expected, and their inner products are not wanted
  size_t final_steps; // how many are expected, if they will all be stored; or 0
  size_t most_directions;
  dmd_past past;
  dmd_survey survey;

  dmd_route route;
  size_t rank;     // that was last asked for, or 0
  bool seems_wild; // its first steps did, so its inner products wait for the search
  bool sums_wait;  // the Gram matrix will probably not be needed
  dmd_matrix gram; // this rank's share, upper triangle
  size_t gram_columns;

  dmd_solve solve;
} dmd_sketch;

// A tile's leading columns, in the memory of `buffer`, which has the store's tile_rows. Gaps are NaN.
dmd_matrix dmd_sketch_load_gaps(const dmd_sketch* sketch, size_t tile, bool weighted, dmd_matrix buffer);

// The same with the gaps filled.
dmd_matrix dmd_sketch_load(dmd_scope* scope, const dmd_sketch* sketch, size_t tile, bool weighted,
                           dmd_matrix buffer);
dmd_float_matrix dmd_sketch_load_floats(dmd_scope* scope, const dmd_sketch* sketch, size_t tile,
                                        bool weighted, dmd_float_matrix buffer);

static inline void* dmd_reduced_shape(const dmd_store* store, const dmd_reduced* reduced, size_t tile,
                                      size_t index) {
  return reduced->shapes + (tile * reduced->functions.rows + index) * store->tile_rows * store->value_size;
}

// Gets a tile's weighted columns, which it may overwrite. Its scratch memory is released after it.
typedef void dmd_tile_visitor(dmd_scope* scope, size_t part, size_t tile, dmd_matrix block,
                              const void* arguments);

// Visits this rank's tiles, in that many parts side by side.
void dmd_sketch_visit(dmd_scope* scope, const dmd_sketch* sketch, size_t parts, dmd_tile_visitor* visit,
                      const void* arguments);

// Adds to `sums` for a tile's weighted columns, which it may overwrite.
typedef void dmd_tile_term(dmd_scope* scope, size_t tile, dmd_matrix block, double* sums,
                           const void* arguments);

// Collective. That many sums over the tiles of all ranks.
double* dmd_sketch_sum(dmd_scope* scope, const dmd_sketch* sketch, size_t count, dmd_tile_term* add,
                       const void* arguments);

// Collective. The sum of the tiles, with a random sign for each row. It has roughly their inner products.
dmd_matrix dmd_sketch_signed_sum(dmd_scope* scope, const dmd_sketch* sketch);

// Collective. The weighted rows in the fit, from all ranks, with all their columns and the gaps filled.
dmd_matrix dmd_sketch_gather(dmd_scope* scope, const dmd_sketch* sketch);

// Collective. About that share of the rows that have data, in strips of neighbours, without weights or the
// reference. Gaps are NaN.
dmd_matrix dmd_sketch_sample(dmd_scope* scope, const dmd_sketch* sketch, double share);

// The constant function of time, as a unit row over the directions and snapshots.
dmd_matrix dmd_sketch_constant(dmd_scope* scope, const dmd_sketch* sketch);

// The energy that compressions dropped from the last `steps` steps.
double dmd_sketch_dropped_energy(const dmd_sketch* sketch, size_t steps);

// What turns loaded values into multiples of the unit.
static inline double dmd_sketch_conversion(const dmd_sketch* sketch, double unit) {
  return sketch->store.gain * unit > 1 ? 1 / (sketch->store.gain * unit) : 1;
}

static inline bool dmd_solve_is_low_rank(const dmd_solve* solve) {
  return !solve->partial && solve->rest > 0;
}

void dmd_sketch_forget_solve(dmd_sketch* sketch);
void dmd_sketch_release(dmd_sketch* sketch);

// Tasks share out the tiles in a way that depends on sizes alone, so no result depends on the number of
// threads.
size_t dmd_sketch_part_count(const dmd_sketch* sketch);

// The same for tasks with that many sums each, which stay small beside the store.
size_t dmd_sketch_parts_for(const dmd_sketch* sketch, size_t sums);

static inline size_t dmd_part_start(size_t tiles, size_t part, size_t parts) {
  return tiles * part / parts;
}

#endif
