#include "input/rows.h"

#include "input/cells.h"
#include "input/columns.h"
#include "input/flags.h"
#include "input/time_column.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// A row that has data.
typedef struct entry {
  size_t row;
  size_t run;
  double time;
  double label;       // of its run,
  dmd_text_span name; // or that
} entry;

// One table as numbers.
typedef struct sheet {
  dmd_data table;
  size_t rows;
  size_t width;
  double* values; // row after row
  entry* entries;
  size_t count;
} sheet;

static int compare(double a, double b) {
  return (a > b) - (a < b);
}

static int compare_labels(const entry* a, const entry* b) {
  const int order = a->name.length != b->name.length ? compare(a->name.length, b->name.length)
                                                     : memcmp(a->name.start, b->name.start, a->name.length);
  return order != 0 ? order : compare(a->label, b->label);
}

static int by_label(const void* a, const void* b) {
  const int order = compare_labels(a, b);
  return order != 0 ? order : compare(((const entry*)a)->row, ((const entry*)b)->row);
}

static int by_time(const void* first, const void* second) {
  const entry* a = first;
  const entry* b = second;
  return a->run != b->run     ? compare(a->run, b->run)
         : a->time != b->time ? compare(a->time, b->time)
                              : compare(a->row, b->row);
}

static sheet sheet_of(dmd_scope* scope, const dmd_data* data) {
  dmd_data_array* columns = DMD_NEW(scope, dmd_data_array, data->array_count);
  sheet self = {.table = *data, .rows = data->block_count > 0 ? data->blocks[0].sizes[DMD_ON_ROWS] : 0};
  self.table.arrays = columns;
  self.table.array_count = 0;
  for (size_t a = 0; a < data->array_count; a++) {
    columns[self.table.array_count] = data->arrays[a];
    self.table.array_count += data->arrays[a].association == DMD_ON_ROWS;
  }
  return self;
}

static void read_values(dmd_scope* scope, sheet* self, const dmd_roles* roles, double* values) {
  self->width = roles->channel_count;
  self->values = values;
  for (size_t c = 0, index = 0; c < self->width; c++) {
    const dmd_channel channel = roles->channels[c];
    const dmd_data_array* column = dmd_named_column(scope, &self->table, channel.column, index, "Columns");
    index = (size_t)(column - self->table.arrays);
    DMD_REQUIRE(scope, channel.component < column->components, DMD_BAD_INPUT,
                "Column \"%s\" has fewer components than in the first table.", column->name);
    double* numbers = dmd_table_numbers(scope, &self->table, column, channel.component, self->rows, "");
    for (size_t row = 0; row < self->rows; row++) {
      values[row * self->width + c] = numbers[row];
    }
    dmd_arena_free(&scope->scratch, numbers);
  }
}

static bool has_value(const double* values, size_t count) {
  size_t gaps = 0;
  while (gaps < count && isnan(values[gaps])) {
    gaps++;
  }
  return gaps < count;
}

static void list_entries(dmd_scope* scope, sheet* self, const dmd_roles* roles, const double* times) {
  const dmd_marked_block* block = dmd_find_blocks(scope, &self->table, roles->mask, NULL);
  const dmd_flags wanted = dmd_both(scope, dmd_holding_data(scope, block, DMD_ON_ROWS, NULL),
                                    dmd_in_mask(scope, block, DMD_ON_ROWS, NULL), self->rows);
  self->entries = DMD_NEW(scope, entry, self->rows);
  for (size_t row = 0; row < self->rows; row++) {
    if (has_value(self->values + row * self->width, self->width) && dmd_holds(wanted, row)) {
      DMD_REQUIRE(scope, times == NULL || isfinite(times[row]), DMD_BAD_INPUT,
                  "Row %zu has values, but no time in column \"%s\". Give it a time, or remove it.", row + 1,
                  roles->time);
      self->entries[self->count++] = (entry){.row = row, .time = times != NULL ? times[row] : 0};
    }
  }
}

// Gives each entry the first row of its run.
static void find_runs(dmd_scope* scope, sheet* self, const dmd_data_array* column) {
  const double* labels = column->values != NULL ? dmd_column_numbers(scope, column, 0, self->rows, "") : NULL;
  for (entry* at = self->entries; at < self->entries + self->count; at++) {
    at->label = labels != NULL ? labels[at->row] : 0;
    at->name = dmd_trim(dmd_cell(column, at->row));
    DMD_REQUIRE(scope, labels != NULL ? !isnan(at->label) : at->name.length > 0, DMD_BAD_INPUT,
                "RunColumn \"%s\" is empty in row %zu. Give every row its run.", column->name, at->row + 1);
  }
  qsort(self->entries, self->count, sizeof(entry), by_label);
  for (entry* at = self->entries; at < self->entries + self->count; at++) {
    at->run = at > self->entries && compare_labels(at - 1, at) == 0 ? at[-1].run : at->row;
  }
}

// Without a time column a row's time is its place in its run. Rows without data keep their place.
static void count_times(dmd_scope* scope, sheet* self) {
  size_t* before = DMD_NEW(scope, size_t, self->rows + 1); // rows with data above each
  for (size_t i = 0; i < self->count; i++) {
    before[self->entries[i].row + 1] = 1;
  }
  for (size_t row = 0; row < self->rows; row++) {
    before[row + 1] += before[row];
  }
  for (entry* at = self->entries + 1; at < self->entries + self->count; at++) {
    const bool adjacent = before[at->row] == before[at[-1].row] + 1;
    at->time = at->run != at[-1].run ? 0 : at[-1].time + (adjacent ? (double)(at->row - at[-1].row) : 1);
  }
}

static bool same_values(const sheet* self, size_t a, size_t b) {
  bool same = true;
  for (size_t c = 0; c < self->width; c++) {
    same &= !islessgreater(self->values[a * self->width + c], self->values[b * self->width + c]);
  }
  return same;
}

// Of rows with the same time the last counts, as after a restart.
static void drop_repeats(dmd_scope* scope, sheet* self, const char* time_column) {
  size_t kept = 0;
  size_t conflicts = 0;
  const char* first = NULL;
  for (const entry *at = self->entries, *end = at + self->count; at < end; at++) {
    if (at + 1 == end || at->run != at[1].run || at->time != at[1].time) {
      self->entries[kept++] = *at;
    } else if (!same_values(self, at->row, at[1].row) && conflicts++ == 0) {
      first = dmd_format(scope, &scope->scratch, "Rows %zu and %zu have the same \"%s\" and different values",
                         at->row + 1, at[1].row + 1, time_column);
    }
  }
  self->count = kept;
  DMD_REQUIRE(scope, 2 * conflicts <= kept, DMD_BAD_INPUT,
              "%s; %zu rows repeat a time in this way. If the table holds several runs, set RunColumn; "
              "otherwise set TimeColumn to a column that tells the rows apart.",
              first, conflicts);
  if (conflicts > 0) {
    dmd_warn(scope, "%s. The later row counts, at all %zu such repeats.", first, conflicts);
  }
}

static void arrange(dmd_scope* scope, sheet* self, const dmd_roles* roles, const char** units) {
  const dmd_data* table = &self->table;
  const double* times =
      roles->time == NULL
          ? NULL
          : dmd_row_times(scope, table, dmd_named_column(scope, table, roles->time, 0, "TimeColumn"),
                          self->rows, units);
  read_values(scope, self, roles, DMD_NEW(scope, double, self->rows * roles->channel_count));
  list_entries(scope, self, roles, times);
  if (roles->run != NULL) {
    find_runs(scope, self, dmd_named_column(scope, table, roles->run, 0, "RunColumn"));
  }
  size_t sorted = 1;
  while (sorted < self->count && by_time(&self->entries[sorted - 1], &self->entries[sorted]) < 0) {
    sorted++;
  }
  if (sorted < self->count) {
    qsort(self->entries, self->count, sizeof(entry), by_time);
  }
  if (times == NULL) {
    count_times(scope, self);
  }
  drop_repeats(scope, self, roles->time);
}

typedef struct row_list {
  size_t width, count;
  double* times;
  size_t* runs;
  double* values;
} row_list;

static row_list make_list(dmd_scope* scope, size_t room, size_t width) {
  return (row_list){width, 0, DMD_NEW(scope, double, room), DMD_NEW(scope, size_t, room),
                    DMD_NEW(scope, double, room* width)};
}

// Unless it has only gaps.
static void add_row(row_list* list, double time, size_t run, const double* values) {
  if (has_value(values, list->width)) {
    list->times[list->count] = time;
    list->runs[list->count] = run;
    memcpy(list->values + list->count++ * list->width, values, list->width * sizeof(double));
  }
}

dmd_table_rows dmd_read_rows(dmd_scope* scope, const dmd_data* tables, size_t count,
                             const dmd_row_settings* settings) {
  sheet* sheets = DMD_NEW(scope, sheet, count);
  size_t most = 0;
  for (size_t t = 0; t < count; t++) {
    sheets[t] = sheet_of(scope, &tables[t]);
    most += sheets[t].rows;
  }
  DMD_REQUIRE(scope, sheets[0].rows > 0, DMD_BAD_INPUT, "The table has no rows. Its columns are: %s.",
              dmd_list_columns(scope, &sheets[0].table));
  const dmd_roles roles = dmd_assign_roles(scope, &sheets[0].table, settings);
  const size_t inputs = roles.input_count;
  const size_t width = roles.channel_count - inputs;
  const char** names = DMD_NEW(scope, const char*, roles.channel_count);
  for (size_t c = 0; c < roles.channel_count; c++) {
    names[c] = roles.channels[c].name;
  }
  size_t* sources = DMD_NEW(scope, size_t, most);
  size_t* places = DMD_NEW(scope, size_t, most);
  row_list data = make_list(scope, most, width);
  row_list forcing = make_list(scope, inputs > 0 ? most : 0, inputs);
  const char* units =
      settings->time_units != NULL && *settings->time_units != '\0' ? settings->time_units : NULL;
  size_t runs = 0;
  for (size_t t = 0; t < count; t++) {
    sheet* self = &sheets[t];
    if (self->rows > 0) {
      arrange(scope, self, &roles, &units);
    }
    for (const entry* at = self->entries; at != self->entries + self->count; at++) {
      runs += at == self->entries || at->run != at[-1].run;
      sources[data.count] = t;
      places[data.count] = at->row;
      add_row(&forcing, at->time, runs - 1, self->values + at->row * self->width);
      add_row(&data, at->time, runs - 1, self->values + at->row * self->width + inputs);
    }
    dmd_arena_free(&scope->scratch, self->values);
  }
  return (dmd_table_rows){
      .channels = names + inputs,
      .channel_count = width,
      .type = roles.type,
      .time_column = roles.time != NULL ? roles.time : "",
      .time_units = units != NULL ? units : "",
      .count = data.count,
      .run_count = runs,
      .times = data.times,
      .runs = data.runs,
      .tables = sources,
      .places = places,
      .values = data.values,
      .forcing = {inputs, forcing.count, forcing.times, forcing.runs, forcing.values, names}};
}

dmd_forcing dmd_keep_forcing(dmd_scope* scope, dmd_arena* arena, dmd_forcing forcing, double factor) {
  const size_t rows = forcing.row_count;
  double* times = dmd_arena_copy(scope, arena, forcing.times, rows, sizeof(double));
  for (size_t row = 0; row < rows; row++) {
    times[row] *= factor;
  }
  const char** names = dmd_arena_allocate(scope, arena, forcing.input_count, sizeof *names);
  for (size_t k = 0; k < forcing.input_count; k++) {
    names[k] = dmd_format(scope, arena, "%s", forcing.names[k]);
  }
  return (dmd_forcing){
      forcing.input_count,
      rows,
      times,
      dmd_arena_copy(scope, arena, forcing.runs, rows, sizeof(size_t)),
      dmd_arena_copy(scope, arena, forcing.values, rows * forcing.input_count, sizeof(double)),
      names};
}
