// Port 0 of a decomposition read back, from the pipeline or from a file: the model, and its fields on this
// rank.
#ifndef DMD_ANALYSIS_STORED_MODES_H
#define DMD_ANALYSIS_STORED_MODES_H

#include "analysis/session.h"
#include "dmd/reconstruction.h"

// All zeros holds nothing.
typedef struct dmd_stored_modes {
  dmd_arena arena;
  dmd_model* model;

  // What the decomposition recorded.
  const char* time_column;
  const char* run_column;
  const char* time_units;
  const char* calendar;
  double time_scale;
  const double* fill_values;
  size_t fill_value_count;
  size_t stride;

  const dmd_data_block* blocks;
  size_t block_count;
  dmd_field_piece* pieces;
  dmd_data_array* places; // of each piece: the array that was fitted, in its block, without values
  size_t piece_count;

  // For a table whose rows were times; otherwise NULL.
  const char* const* channels;
  size_t channel_count;
} dmd_stored_modes;

void dmd_stored_modes_clear(dmd_stored_modes* self);

// Collective. Loads the model and what was recorded with it. Returns false if no rank holds anything, as
// after a decomposition that failed or still waits for steps.
bool dmd_read_record(dmd_scope* scope, dmd_stored_modes* self, dmd_session* session, const dmd_data* data);

// Collective. Finds the model's fields. Those of a table are copied.
void dmd_find_fields(dmd_scope* scope, dmd_stored_modes* self, const dmd_data* data);

#endif
