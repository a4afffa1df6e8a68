// A table's column as numbers.
#ifndef DMD_INPUT_COLUMNS_H
#define DMD_INPUT_COLUMNS_H

#include "dmd/data.h"
#include "support/scope.h"

// Whether it has values, or most of its texts start like a number.
bool dmd_looks_numeric(const dmd_data_array* column);

// Of a column of texts; "" past the end of a short one.
const char* dmd_cell(const dmd_data_array* column, size_t row);

// One component in scratch memory, with NaN for missing cells and past the end of a short column. A text that
// is neither a number nor missing fails, with `where` (such as " at step 3") after its row in the message.
double* dmd_column_numbers(dmd_scope* scope, const dmd_data_array* column, size_t component, size_t rows,
                           const char* where);

// The same, but that the table's other columns may tell whether "1,234" is near one or a thousand.
double* dmd_table_numbers(dmd_scope* scope, const dmd_data* table, const dmd_data_array* column,
                          size_t component, size_t rows, const char* where);

#endif
