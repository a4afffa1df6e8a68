#include "model/table.h"

#include <string.h>

void dmd_sheet_reserve(dmd_scope* scope, dmd_sheet* sheet, size_t rows, size_t columns) {
  sheet->names = dmd_arena_allocate(scope, sheet->arena, columns, sizeof(char*));
  sheet->values = dmd_arena_allocate(scope, sheet->arena, rows, columns * sizeof(double));
  sheet->table = (dmd_table){.row_count = rows, .names = sheet->names, .values = sheet->values};
}

double* dmd_sheet_add(dmd_scope* scope, dmd_sheet* sheet, const char* name) {
  sheet->names[sheet->table.column_count] = dmd_format(scope, sheet->arena, "%s", name);
  return sheet->values + sheet->table.row_count * sheet->table.column_count++;
}

void dmd_table_destroy(dmd_table* table) {
  if (table != NULL) {
    dmd_arena_release(((dmd_sheet*)table)->arena);
  }
}

const double* dmd_table_column(const dmd_table* table, const char* name) {
  for (size_t j = 0; j < table->column_count; j++) {
    if (strcmp(table->names[j], name) == 0) {
      return table->values + j * table->row_count;
    }
  }
  return NULL;
}
