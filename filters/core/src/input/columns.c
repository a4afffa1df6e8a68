#include "input/columns.h"

#include "basis/values.h"
#include "input/cells.h"
#include "support/matrix.h"

#include <math.h>

const char* dmd_cell(const dmd_data_array* column, size_t row) {
  return column->texts != NULL && row < column->tuples ? column->texts[row * column->components] : "";
}

bool dmd_looks_numeric(const dmd_data_array* column) {
  ptrdiff_t lead = column->values != NULL;
  for (size_t row = 0; column->values == NULL && row < column->tuples; row++) {
    const char* cell = dmd_cell(column, row);
    lead += dmd_starts_like_number(cell) ? !dmd_is_missing(cell) : dmd_is_missing(cell) ? 0 : -1;
  }
  return lead > 0;
}

// How many cells can be read in one way only.
typedef struct evidence {
  size_t point;
  size_t comma;
} evidence;

static void weigh(dmd_numeral numeral, evidence* found) {
  found->point += !isnan(numeral.with_point) && isnan(numeral.with_comma);
  found->comma += isnan(numeral.with_point) && !isnan(numeral.with_comma);
}

static evidence evidence_of_table(const dmd_data* table) {
  enum { SAMPLE = 100 };
  evidence found = {0};
  for (size_t a = 0; table != NULL && a < table->array_count && found.point + found.comma < SAMPLE; a++) {
    for (size_t row = 0; row < dmd_min(table->arrays[a].tuples, SAMPLE); row++) {
      weigh(dmd_read_numeral(dmd_cell(&table->arrays[a], row)), &found);
    }
  }
  return found;
}

static _Noreturn void refuse(dmd_scope* scope, const dmd_data_array* column, size_t row, const char* where,
                             const char* fault) {
  dmd_fail(scope, DMD_BAD_INPUT, "Column \"%s\" has \"%.80s\" in row %zu%s, %s", column->name,
           dmd_cell(column, row), row + 1, where, fault);
}

static void read_texts(dmd_scope* scope, const dmd_data* table, const dmd_data_array* column, size_t rows,
                       const char* where, double* numbers) {
  dmd_numeral* numerals = DMD_NEW(scope, dmd_numeral, rows);
  evidence own = {0};
  bool twofold = false;
  bool both_marks = false;
  for (size_t row = 0; row < rows; row++) {
    const dmd_numeral numeral = numerals[row] = dmd_read_numeral(dmd_cell(column, row));
    if (isnan(numeral.with_point) && isnan(numeral.with_comma) && !dmd_is_missing(dmd_cell(column, row))) {
      refuse(scope, column, row, where,
             "which is not a plain number. Mend or empty that cell, or list the other columns in Columns.");
    }
    weigh(numeral, &own);
    twofold |= islessgreater(numeral.with_point, numeral.with_comma);
    both_marks |= numeral.has_point && numeral.has_comma;
  }
  const bool told = own.point + own.comma > 0;
  const evidence found = told || !twofold ? own : evidence_of_table(table);
  const bool commas = found.comma > found.point;
  // Among decimals, a lone "1,234" is as likely a slip as a thousand.
  const bool thousands_known = both_marks || (!told && found.point + found.comma > 0);
  for (size_t row = 0; row < rows; row++) {
    const dmd_numeral numeral = numerals[row];
    numbers[row] = commas ? numeral.with_comma : numeral.with_point;
    const bool other_mark = commas ? numeral.has_point : numeral.has_comma;
    if (other_mark && (isnan(numbers[row]) || !thousands_known)) {
      refuse(scope, column, row, where,
             "whose mark may stand for decimals or for thousands. Save the file with decimal points and "
             "without thousands separators.");
    }
    DMD_REQUIRE(scope, !isnan(numbers[row]) || dmd_is_missing(dmd_cell(column, row)), DMD_BAD_INPUT,
                "Column \"%s\" mixes decimal points and commas, as in row %zu%s.", column->name, row + 1,
                where);
  }
  dmd_arena_free(&scope->scratch, numerals);
}

double* dmd_table_numbers(dmd_scope* scope, const dmd_data* table, const dmd_data_array* column,
                          size_t component, size_t rows, const char* where) {
  double* numbers = DMD_NEW(scope, double, rows);
  if (column->values == NULL) {
    read_texts(scope, table, column, rows, where, numbers);
    return numbers;
  }
  const size_t count = dmd_min(rows, column->tuples);
  const dmd_values values = {.data = column->values, .type = column->type};
  if (column->components == 1) {
    dmd_convert_values(numbers, &values, 0, count);
  }
  for (size_t row = 0; column->components > 1 && row < count; row++) {
    dmd_convert_values(numbers + row, &values, row * column->components + component, 1);
  }
  for (size_t row = count; row < rows; row++) {
    numbers[row] = NAN;
  }
  return numbers;
}

double* dmd_column_numbers(dmd_scope* scope, const dmd_data_array* column, size_t component, size_t rows,
                           const char* where) {
  return dmd_table_numbers(scope, NULL, column, component, rows, where);
}
