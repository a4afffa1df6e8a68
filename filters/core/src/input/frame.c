// Where the table lies among the lines of a text file, and what its columns are called.
#include "dmd/text_table.h"

#include "input/cells.h"
#include "input/dates.h"
#include "input/names.h"
#include "support/matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct page {
  const char* const* cells;
  size_t lines;
  size_t width;
  bool named;
  dmd_table_frame** frame;
  bool* of_values; // per column: most of its cells are numbers or dates
  size_t value_columns;
} page;

// What a line holds in the columns of values.
typedef struct content {
  size_t values;
  size_t words;
} content;

static const char* cell_at(const page* self, size_t line, size_t column) {
  return column < self->width ? self->cells[line * self->width + column] : "";
}

static bool is_value(const char* cell) {
  return dmd_starts_like_number(cell) || dmd_resembles_date(cell);
}

// Up to the last cell that is not empty.
static size_t length_of(const page* self, size_t line) {
  size_t length = self->width;
  while (length > 0 && dmd_trim(cell_at(self, line, length - 1)).length == 0) {
    length--;
  }
  return length;
}

static bool is_comment(const page* self, size_t line) {
  const char* first = dmd_trim(cell_at(self, line, 0)).start;
  return (*first == '#' || *first == '%') && !dmd_is_missing(first);
}

static void find_value_columns(dmd_scope* scope, page* self) {
  // The last lines decide, since titles stand at the top.
  enum { SAMPLE = 1000 };
  ptrdiff_t* lead = DMD_NEW(scope, ptrdiff_t, self->width);
  for (size_t line = self->lines - dmd_min(self->lines, SAMPLE); line < self->lines; line++) {
    for (size_t column = is_comment(self, line) ? self->width : 0; column < self->width; column++) {
      const char* cell = cell_at(self, line, column);
      lead[column] += dmd_is_missing(cell) ? 0 : is_value(cell) ? 2 : -1;
    }
  }
  self->of_values = DMD_NEW(scope, bool, self->width);
  for (size_t column = 0; column < self->width; column++) {
    self->of_values[column] = lead[column] > 0;
    self->value_columns += lead[column] > 0;
  }
}

static content content_of(const page* self, size_t line) {
  content found = {0};
  for (size_t column = is_comment(self, line) ? self->width : 0; column < self->width; column++) {
    const char* cell = cell_at(self, line, column);
    if (self->of_values[column] && !dmd_is_missing(cell)) {
      *(is_value(cell) ? &found.values : &found.words) += 1;
    }
  }
  return found;
}

// The first line that can only be data, or the end.
static size_t first_full_line(const page* self) {
  size_t line = 0;
  for (; line < self->lines; line++) {
    const content found = content_of(self, line);
    if (found.words == 0 && 2 * found.values > self->value_columns) {
      break;
    }
  }
  return line;
}

static int by_text(const void* a, const void* b) {
  return strcmp(**(const char** const*)a, **(const char** const*)b);
}

// In order of their texts.
static const char*** sorted_texts(dmd_scope* scope, const char** texts, size_t count) {
  const char*** sorted = DMD_NEW(scope, const char**, count);
  for (size_t i = 0; i < count; i++) {
    sorted[i] = &texts[i];
  }
  qsort(sorted, count, sizeof *sorted, by_text);
  return sorted;
}

// Titles, groups and units have fewer different cells than names have, and do not name the time.
static size_t merit_as_names(dmd_scope* scope, const page* self, size_t line) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const char** cells =
      dmd_arena_copy(scope, &scope->scratch, self->cells + line * self->width, self->width, sizeof *cells);
  const char*** sorted = sorted_texts(scope, cells, self->width);
  size_t different = 0;
  bool timed = false;
  for (size_t i = 0; i < self->width; i++) {
    different += !dmd_is_missing(*sorted[i]) && (i == 0 || by_text(&sorted[i - 1], &sorted[i]) != 0);
    timed |= dmd_names_time(*sorted[i]);
  }
  dmd_scratch_rewind(scope, mark);
  return 2 * dmd_min(different, dmd_max(self->value_columns, 1)) + timed;
}

// Whether the line's numbers rise from left to right, as the positions of probes do.
static bool rises(const page* self, size_t line) {
  double previous = -INFINITY;
  size_t count = 0;
  for (size_t column = dmd_is_missing(cell_at(self, line, 0)); column < length_of(self, line); column++) {
    const double number = dmd_read_numeral(cell_at(self, line, column)).with_point;
    if (!(number > previous)) {
      return false;
    }
    previous = number;
    count++;
  }
  return count > 1;
}

// Whether the line is 0, 1, 2, ..., perhaps above an index: the names that pandas makes up.
static bool numbers_columns(const page* self, size_t line) {
  const size_t first = dmd_is_missing(cell_at(self, line, 0));
  bool numbered = true;
  for (size_t column = first; column < length_of(self, line); column++) {
    const char* cell = dmd_trim(cell_at(self, line, column)).start;
    numbered &= strchr(cell, '.') == NULL && dmd_read_numeral(cell).with_point == (double)(column - first);
  }
  return numbered;
}

static const char* quote(dmd_scope* scope, const page* self, size_t line) {
  const char* text = "";
  for (size_t column = 0; column < length_of(self, line) && strlen(text) < 80; column++) {
    text = dmd_format(scope, &scope->scratch, "%s%s%.80s", text, column > 0 ? " | " : "",
                      cell_at(self, line, column));
  }
  return text;
}

// Returns the number of lines if there is none.
static size_t find_names(dmd_scope* scope, const page* self, size_t full) {
  size_t best = self->lines;
  size_t most = 0;
  for (size_t line = 0; line < full; line++) {
    const size_t merit = is_comment(self, line) ? 0 : merit_as_names(scope, self, line);
    const content found = content_of(self, line);
    if (merit > most && (found.words > 0 || found.values == 0)) {
      best = line;
      most = merit;
    }
  }
  if (full == self->lines) {
    return best;
  }
  // Solvers and numpy write the names as the last comment.
  if (best == self->lines && full > 0 && is_comment(self, full - 1) &&
      length_of(self, full - 1) - dmd_same_name(cell_at(self, full - 1, 0), "#") == length_of(self, full)) {
    return full - 1;
  }
  if (best < self->lines || full + 1 == self->lines) {
    return best;
  }
  if (numbers_columns(self, full) || (dmd_is_missing(cell_at(self, full, 0)) && self->of_values[0])) {
    return full;
  }
  DMD_REQUIRE(
      scope, !rises(self, full) || rises(self, full + 1) || length_of(self, full) < 5, DMD_BAD_INPUT,
      "The file's first line, \"%s\", holds rising numbers, which may be names or data. Add a line of "
      "names, or turn off the reader's Have Headers.",
      quote(scope, self, full));
  return best;
}

static bool same_line(const page* self, size_t a, size_t b) {
  size_t column = 0;
  while (column < self->width && dmd_same_name(cell_at(self, a, column), cell_at(self, b, column))) {
    column++;
  }
  return column == self->width;
}

// Words alone, or totals under their label.
static bool is_footer(const page* self, size_t line) {
  const char* first = cell_at(self, line, 0);
  return content_of(self, line).values == 0 ||
         (self->of_values[0] && !dmd_is_missing(first) && !is_value(first));
}

// Lines of words amid the data stay, so that they are refused and not lost; only the names may recur there.
static size_t list_rows(const page* self, size_t header, size_t full, size_t* rows) {
  size_t first = header < self->lines ? header + 1 : 0;
  size_t end = self->lines;
  for (; self->value_columns > 0 && first < full; first++) {
    const content found = content_of(self, first);
    if (found.values > 0 && found.values >= found.words && header < self->lines) {
      break;
    }
  }
  while (self->value_columns > 0 && end > first && is_footer(self, end - 1)) {
    end--;
  }
  size_t count = 0;
  for (size_t line = first; line < end; line++) {
    rows[count] = line;
    count += !is_comment(self, line) && !(header < self->lines && same_line(self, header, line));
  }
  return count;
}

static const char** name_columns(dmd_scope* scope, const page* self, size_t header, size_t count) {
  const bool comment = header < self->lines && is_comment(self, header);
  const size_t shift = comment && length_of(self, header) > count;
  const char** names = DMD_NEW(scope, const char*, count);
  for (size_t column = 0; column < count; column++) {
    const char* cell = header < self->lines ? cell_at(self, header, column + shift) : "";
    const dmd_text_span name = dmd_trim(comment && column + shift == 0 ? dmd_trim(cell).start + 1 : cell);
    names[column] = name.length > 0 ? dmd_format(scope, &scope->scratch, "%.*s", (int)name.length, name.start)
                    : header < self->lines ? dmd_format(scope, &scope->scratch, "Unnamed: %zu", column)
                                           : dmd_format(scope, &scope->scratch, "Field %zu", column);
  }
  // Namesakes get their column's number, until there are none.
  for (bool clash = true; clash;) {
    const char*** sorted = sorted_texts(scope, names, count);
    clash = false;
    for (size_t first = 0, end = 0; first < count; first = end) {
      for (end = first + 1; end < count && by_text(&sorted[first], &sorted[end]) == 0;) {
        end++;
      }
      for (size_t i = first; end - first > 1 && i < end; i++) {
        *sorted[i] =
            dmd_format(scope, &scope->scratch, "%s (%zu)", *sorted[i], (size_t)(sorted[i] - names) + 1);
        clash = true;
      }
    }
  }
  return names;
}

// In one block, for dmd_free.
static dmd_table_frame* pack(dmd_scope* scope, const dmd_table_frame* frame) {
  size_t bytes = sizeof *frame + frame->row_count * sizeof(size_t) + frame->column_count * sizeof(char*);
  for (size_t column = 0; column < frame->column_count; column++) {
    bytes += strlen(frame->names[column]) + 1;
  }
  dmd_table_frame* packed = malloc(bytes);
  DMD_REQUIRE(scope, packed != NULL, DMD_NO_MEMORY, "There is no memory for a table of %zu rows.",
              frame->row_count);
  size_t* rows = memcpy(packed + 1, frame->rows, frame->row_count * sizeof(size_t));
  const char** names = (const char**)(rows + frame->row_count);
  char* text = (char*)(names + frame->column_count);
  for (size_t column = 0; column < frame->column_count; column++) {
    const size_t size = strlen(frame->names[column]) + 1;
    names[column] = memcpy(text, frame->names[column], size);
    text += size;
  }
  *packed = *frame;
  packed->rows = rows;
  packed->names = names;
  return packed;
}

static void find_frame(dmd_scope* scope, void* arguments) {
  page* self = arguments;
  find_value_columns(scope, self);
  const size_t full = first_full_line(self);
  const size_t header = self->named ? find_names(scope, self, full) : self->lines;
  size_t* rows = DMD_NEW(scope, size_t, self->lines);
  dmd_table_frame frame = {.row_count = list_rows(self, header, full, rows), .rows = rows};
  const bool has_header = header < self->lines;
  const size_t named = has_header ? length_of(self, header) : self->width;
  frame.column_count = has_header && (!is_comment(self, header) || frame.row_count == 0) ? named : 0;
  for (size_t row = 0; row < frame.row_count; row++) {
    const size_t length = length_of(self, rows[row]);
    DMD_REQUIRE(
        scope, length <= named, DMD_BAD_INPUT,
        "Row %zu of the file, \"%s\", has %zu fields, but the line of names, \"%s\", has %zu. Name every "
        "column, and use decimal points where commas separate the fields.",
        row + 1, quote(scope, self, rows[row]), length, quote(scope, self, header), named);
    frame.column_count = dmd_max(frame.column_count, length);
    for (size_t column = 0; column < self->width && frame.first_gap[0] == 0; column++) {
      const char* cell = cell_at(self, rows[row], column);
      if (self->of_values[column] && (*cell == '\0' || *cell == '#')) {
        frame.first_gap[0] = row + 1;
        frame.first_gap[1] = column + 1;
      }
    }
  }
  frame.names = name_columns(scope, self, header, frame.column_count);
  *self->frame = pack(scope, &frame);
}

dmd_status dmd_find_frame(dmd_context* context, const char* const* cells, size_t lines, size_t width,
                          bool named, dmd_table_frame** frame) {
  *frame = NULL;
  return dmd_run(context, find_frame, &(page){cells, lines, width, named, frame, NULL, 0});
}
