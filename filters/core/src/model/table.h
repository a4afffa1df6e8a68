// Building a dmd_table column by column.
#ifndef DMD_MODEL_TABLE_H
#define DMD_MODEL_TABLE_H

#include "dmd/model.h"
#include "support/scope.h"

typedef struct dmd_sheet {
  dmd_table table;  // first, so that the table's address is the sheet's
  dmd_arena* arena; // that it lives in
  const char** names;
  double* values;
} dmd_sheet;

// Makes room for up to `columns` columns.
void dmd_sheet_reserve(dmd_scope* scope, dmd_sheet* sheet, size_t rows, size_t columns);

// The values of a new column, all zero.
double* dmd_sheet_add(dmd_scope* scope, dmd_sheet* sheet, const char* name);

#endif
