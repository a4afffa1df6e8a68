// The times of a table's rows.
#ifndef DMD_INPUT_TIME_COLUMN_H
#define DMD_INPUT_TIME_COLUMN_H

#include "dmd/data.h"
#include "support/scope.h"

// Whether most cells look like dates, in any spelling, or like times of day.
bool dmd_holds_dates(const dmd_data_array* column);
bool dmd_holds_clock_times(const dmd_data_array* column);

// Whether the numbers rise in even steps, but for rounding and for a few skipped steps or restarts.
bool dmd_counts_steps(dmd_scope* scope, const dmd_data* table, const dmd_data_array* column);
bool dmd_always_rises(dmd_scope* scope, const dmd_data* table, const dmd_data_array* column);

// The column that most likely holds the time, or NULL. `taken` marks those that have another role.
const dmd_data_array* dmd_find_time_column(dmd_scope* scope, const dmd_data* table, const bool* taken);

// Numbers as they are, and dates in days, with any column of times of day added. NaN where the cell is empty.
// Sets the units if they are NULL; otherwise counts dates from their origin.
double* dmd_row_times(dmd_scope* scope, const dmd_data* table, const dmd_data_array* column, size_t rows,
                      const char** units);

#endif
