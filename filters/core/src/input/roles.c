#include "input/roles.h"

#include "input/cells.h"
#include "input/columns.h"
#include "input/names.h"
#include "input/time_column.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char* dmd_list_columns(dmd_scope* scope, const dmd_data* table) {
  const char* list = table->array_count > 0 ? "" : "none";
  for (size_t a = 0; a < table->array_count && strlen(list) < 400; a++) {
    list =
        dmd_format(scope, &scope->scratch, "%s%s\"%.200s\"", list, a > 0 ? ", " : "", table->arrays[a].name);
  }
  return list;
}

static const dmd_data_array* find_column(const dmd_data* table, const char* name, size_t likely) {
  for (int exact = 1; exact >= 0; exact--) {
    for (size_t i = 0; i < table->array_count; i++) {
      const dmd_data_array* column = &table->arrays[(likely + i) % table->array_count];
      if (exact ? strcmp(column->name, name) == 0 : dmd_same_name(column->name, name)) {
        return column;
      }
    }
  }
  return NULL;
}

const dmd_data_array* dmd_named_column(dmd_scope* scope, const dmd_data* table, const char* name,
                                       size_t likely, const char* property) {
  const dmd_data_array* column = find_column(table, name, likely);
  DMD_REQUIRE(scope, column != NULL, DMD_BAD_SETTING,
              "The table has no column \"%s\" for %s. Its columns are: %s.", name, property,
              dmd_list_columns(scope, table));
  return column;
}

typedef struct casting {
  const dmd_data* table;
  bool* taken;
  const size_t* starts; // each column's first place in `listed`
  bool* listed;         // keeps a channel from counting twice
  dmd_roles roles;
} casting;

static const char* take_column(dmd_scope* scope, casting* self, const char* name, const char* property) {
  if (name == NULL || *name == '\0') {
    return NULL;
  }
  const dmd_data_array* column = dmd_named_column(scope, self->table, name, 0, property);
  self->taken[column - self->table->arrays] = true;
  return column->name;
}

static size_t components_of(const dmd_data_array* column) {
  return column->values != NULL ? column->components : 1;
}

static void add_channels(dmd_scope* scope, casting* self, const dmd_data_array* column, size_t first,
                         size_t end) {
  for (size_t component = first; component < end; component++) {
    self->roles.channels[self->roles.channel_count++] = (dmd_channel){
        components_of(column) == 1 ? column->name
                                   : dmd_format(scope, &scope->scratch, "%s:%zu", column->name, component),
        column->name, component};
  }
  self->roles.type = column->values != NULL && column->type == DMD_FLOAT32 ? self->roles.type : DMD_FLOAT64;
}

static void add_listed(dmd_scope* scope, casting* self, const char* const* names, size_t count,
                       const char* property) {
  const dmd_data* table = self->table;
  const size_t* starts = self->starts;
  bool* listed = self->listed;
  for (size_t c = 0, index = 0; c < count; c++) {
    const char* name = names[c];
    const char* colon = strrchr(name, ':');
    const dmd_data_array* column = find_column(table, name, index);
    size_t first = 0;
    size_t end = column != NULL ? components_of(column) : 0;
    if (column == NULL && colon != NULL && dmd_is_digit(colon[1])) {
      column =
          find_column(table, dmd_format(scope, &scope->scratch, "%.*s", (int)(colon - name), name), index);
      first = strtoul(colon + 1, NULL, 10);
      end = first + 1;
    }
    if (column == NULL || first >= components_of(column)) {
      column = dmd_named_column(scope, table, name, 0, property);
    }
    index = (size_t)(column - table->arrays);
    self->taken[index] = true;
    for (size_t component = first; component < end; component++) {
      add_channels(scope, self, column, component, component + !listed[starts[index] + component]);
      listed[starts[index] + component] = true;
    }
  }
}

static bool is_blank(dmd_scope* scope, const dmd_data_array* column) {
  double* numbers = column->values != NULL ? dmd_column_numbers(scope, column, 0, column->tuples, "") : NULL;
  size_t row = 0;
  while (row < column->tuples &&
         (numbers != NULL ? isnan(numbers[row]) : dmd_is_missing(dmd_cell(column, row)))) {
    row++;
  }
  dmd_arena_free(&scope->scratch, numbers);
  return row == column->tuples;
}

static void add_defaults(dmd_scope* scope, casting* self) {
  const dmd_data* table = self->table;
  for (size_t a = 0; a < table->array_count; a++) {
    const dmd_data_array* column = &table->arrays[a];
    const char* name = column->name;
    const bool spare_time = column->attribute == DMD_ATTRIBUTE_AUXILIARY && dmd_names_time(name);
    if (self->taken[a] || spare_time || strncmp(name, "vtk", 3) == 0 || is_blank(scope, column) ||
        dmd_holds_dates(column) || dmd_holds_clock_times(column)) {
      continue;
    }
    const bool may_count = dmd_is_unnamed(name) || dmd_names_time(name) || strcmp(name, "#") == 0 ||
                           dmd_has_word(name, "index id row step timestep frame sample iteration unnamed");
    if (!dmd_looks_numeric(column)) {
      dmd_warn(scope, "Column \"%s\" holds text, and is left out.", name);
    } else if (may_count && dmd_counts_steps(scope, table, column)) {
      dmd_warn(scope, "Column \"%s\" only counts the rows, and is left out.", name);
    } else {
      DMD_REQUIRE(scope,
                  self->roles.time != NULL || a > 0 || table->array_count == 1 ||
                      !dmd_always_rises(scope, table, column),
                  DMD_BAD_INPUT,
                  "The first column, \"%s\", rises in uneven steps, so it may be the time or a channel. Set "
                  "TimeColumn to it, or list the channels in Columns.",
                  name);
      add_channels(scope, self, column, 0, components_of(column));
    }
  }
}

dmd_roles dmd_assign_roles(dmd_scope* scope, const dmd_data* table, const dmd_row_settings* settings) {
  size_t* starts = DMD_NEW(scope, size_t, table->array_count + 1);
  for (size_t a = 0; a < table->array_count; a++) {
    starts[a + 1] = starts[a] + components_of(&table->arrays[a]);
  }
  casting self = {table,
                  DMD_NEW(scope, bool, table->array_count),
                  starts,
                  DMD_NEW(scope, bool, starts[table->array_count]),
                  {.channels = DMD_NEW(scope, dmd_channel, starts[table->array_count]), .type = DMD_FLOAT32}};
  if (!settings->only_inputs || find_column(table, settings->run_column, 0) != NULL) {
    self.roles.run = take_column(scope, &self, settings->run_column, "RunColumn");
  }
  self.roles.mask = take_column(scope, &self, settings->mask_column, "MaskArray");
  add_listed(scope, &self, settings->inputs, settings->input_count, "ControlColumns");
  self.roles.input_count = self.roles.channel_count;
  self.roles.type = DMD_FLOAT32;
  add_listed(scope, &self, settings->columns, settings->column_count, "Columns");

  const char* time = settings->time_column;
  if (time != NULL && *time != '\0' &&
      (!settings->time_may_be_absent || find_column(table, time, 0) != NULL)) {
    self.roles.time = take_column(scope, &self, time, "TimeColumn");
  } else {
    const dmd_data_array* found = dmd_find_time_column(scope, table, self.taken);
    if (found != NULL) {
      self.taken[found - table->arrays] = true;
      self.roles.time = found->name;
    }
  }
  if ((settings->only_inputs ? settings->input_count : settings->column_count) == 0) {
    add_defaults(scope, &self);
  }
  time = self.roles.time;
  DMD_REQUIRE(
      scope, self.roles.channel_count > self.roles.input_count * !settings->only_inputs, DMD_BAD_INPUT,
      "The table has no numeric column to decompose. Its columns are: %s%s.", dmd_list_columns(scope, table),
      time != NULL ? dmd_format(scope, &scope->scratch, ", and \"%s\" is taken as the time", time) : "");
  self.roles.input_count = settings->only_inputs ? self.roles.channel_count : self.roles.input_count;
  return self.roles;
}
