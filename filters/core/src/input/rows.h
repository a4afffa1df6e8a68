// A table whose rows are times and whose columns are channels.
#ifndef DMD_INPUT_ROWS_H
#define DMD_INPUT_ROWS_H

#include "dmd/forcing.h"
#include "input/roles.h"

// In the order that dmd_basis_append takes: by run, then by rising time, with no time repeated.
typedef struct dmd_table_rows {
  const char* const* channels;
  size_t channel_count;
  dmd_type type;           // the precision that the values came in
  const char* time_column; // "" when rows are counted
  const char* time_units;  // as input/time_units.h reads them; "" if unknown
  size_t count;
  size_t run_count;
  const double* times;
  const size_t* runs;   // from 0, in order of first appearance, and on from table to table
  const size_t* tables; // the one that each row came from
  const size_t* places; // and its index there
  const double* values; // row after row; NaN is a gap
  dmd_forcing forcing;  // with the rows that have only inputs too
} dmd_table_rows;

// The first table settles the channels and the time column. Warns of what is left out. The result is scratch.
dmd_table_rows dmd_read_rows(dmd_scope* scope, const dmd_data* tables, size_t count,
                             const dmd_row_settings* settings);

// A copy whose times are multiplied by a factor.
dmd_forcing dmd_keep_forcing(dmd_scope* scope, dmd_arena* arena, dmd_forcing forcing, double factor);

#endif
