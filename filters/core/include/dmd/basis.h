#ifndef DMD_BASIS_H
#define DMD_BASIS_H

#include "dmd/context.h"

#ifdef __cplusplus
extern "C" {
#endif

// Takes snapshots one at a time, and keeps what the methods need of them. Every call is collective, except
// the queries and dmd_basis_destroy.
typedef struct dmd_basis dmd_basis;

enum { DMD_MAX_STEPS = 20000000, DMD_MAX_DIRECTIONS = 2048 };

typedef enum dmd_type {
  DMD_FLOAT32,
  DMD_FLOAT64,
  DMD_INT8,
  DMD_UINT8,
  DMD_INT16,
  DMD_UINT16,
  DMD_INT32,
  DMD_UINT32,
  DMD_INT64,
  DMD_UINT64
} dmd_type;

// A quantity with one unit. Every rank lists the same arrays.
typedef struct dmd_array {
  const char* name;
  size_t components;
  dmd_type type; // sets the stored precision: float if that holds the type exactly, else double
} dmd_array;

// This rank's share of an array in one block of the mesh.
typedef struct dmd_piece {
  size_t array;
  size_t tuples;
  // One per tuple, in any unit; NULL = all 1. A tuple of weight 0 (a ghost, or outside a mask) is left out
  // of the fit, and still gets mode values.
  const double* weights;
  // Per tuple, not 0 for a copy of a point that another piece has too. The copies share the point's weight,
  // and count as one value. NULL = none.
  const unsigned char* repeated;
} dmd_piece;

// The shape of a snapshot. A rank may have no pieces.
typedef struct dmd_layout {
  const dmd_array* arrays;
  size_t array_count;
  const dmd_piece* pieces;
  size_t piece_count;
  // For a table: one array in one piece, whose tuples are channels that each have a unit of their own.
  // One name per channel; NULL for a mesh.
  const char* const* channels;
} dmd_layout;

// One piece of one snapshot.
typedef struct dmd_values {
  const void* data; // tuples x components, the components of a tuple together
  dmd_type type;
  const unsigned char* valid; // per tuple, 0 = no data at this step; NULL = all valid
} dmd_values;

// All zeros gives the defaults.
typedef struct dmd_basis_settings {
  size_t memory_limit;   // bytes on each rank; 0 = no limit
  size_t directions;     // keep only this many leading directions of each array; 0 = all above the noise
  size_t expected_rank;  // keep this many directions even if they are below the noise
  size_t expected_steps; // lets the work be planned; changes only the rounding
  size_t window_steps;   // forget all but this many last steps; 0 = forget none
  bool logarithmic;      // store log(1 + x), for the logarithmic kernel
  // Values that mean "no data", beside NaN and the common fill values.
  const double* fill_values;
  size_t fill_value_count;
  // The host's own settings that shape the series, one "Name = value" a line, or NULL. A checkpoint that was
  // written under others is refused.
  const char* origin;
  bool keep_outliers; // do not take wild values and frames for gaps
  bool verbatim;      // for Spectral POD: keep the expected steps as they are, if the memory limit allows
  dmd_reserved reserved;
} dmd_basis_settings;

// Copies all that it needs from the layout and the settings.
DMD_API dmd_status dmd_basis_create(dmd_context* context, const dmd_layout* layout,
                                    const dmd_basis_settings* settings, dmd_basis** basis);
DMD_API void dmd_basis_destroy(dmd_basis* basis);

// Copies a snapshot: one dmd_values per piece. Times must rise within a run; a new `run` label starts a run.
// After bad input the basis is as it was before the call.
DMD_API dmd_status dmd_basis_append(dmd_context* context, dmd_basis* basis, const dmd_values* pieces,
                                    double time, size_t run);

// The same for `count` snapshots of one run. Each later one has the values of piece p strides[p] bytes
// further, and the same `valid`. After bad input the basis holds the snapshots before it.
DMD_API dmd_status dmd_basis_append_steps(dmd_context* context, dmd_basis* basis, const dmd_values* pieces,
                                          const ptrdiff_t* strides, const double* times, size_t count,
                                          size_t run);

// The number of snapshots appended, and the time of the last (NaN if none).
DMD_API size_t dmd_basis_step_count(const dmd_basis* basis);
DMD_API double dmd_basis_last_time(const dmd_basis* basis);

// Whether it holds what a basis with this `expected_rank` would. If not, read the snapshots again.
DMD_API bool dmd_basis_serves_rank(const dmd_basis* basis, size_t rank);

// Writes a checkpoint atomically: to `path`, or on several ranks to `path`.RANK. Refuses to replace a file
// that is not a checkpoint. A failure leaves the last checkpoint, and no other file.
DMD_API dmd_status dmd_basis_save(dmd_context* context, dmd_basis* basis, const char* path);

// The same for a simulation that must go on. It does not replace the checkpoint of another run either, and a
// failure is a warning, given once until a checkpoint is written again.
DMD_API void dmd_basis_checkpoint(dmd_context* context, dmd_basis* basis, const char* path);

// Fills a new basis from its checkpoint, if there is one. Refuses a file that is damaged, or was written
// for another layout, other settings or another number of ranks.
DMD_API dmd_status dmd_basis_restore(dmd_context* context, dmd_basis* basis, const char* path);

// Whether a step at this time is within a restored checkpoint, and so is to be replayed and not appended.
DMD_API bool dmd_basis_is_replaying(const dmd_basis* basis, double time);

// Compares such a step with the checkpoint. If it is from another run, this and all later calls fail. Until
// the run is confirmed, a fit fails with DMD_TOO_FEW_STEPS.
DMD_API dmd_status dmd_basis_replay(dmd_context* context, dmd_basis* basis, const dmd_values* pieces,
                                    double time);

#ifdef __cplusplus
}
#endif

#endif
