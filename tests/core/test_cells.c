// Numbers, dates and units as people write them.
#include "support.h"

#include "input/columns.h"
#include "input/rows.h"
#include "input/time_units.h"

#include <stdlib.h>
#include <string.h>

#define TEXTS(...)                                                                                           \
  (const char* const[]) {                                                                                    \
    __VA_ARGS__, NULL                                                                                        \
  }

static dmd_data_array column_of(const char* name, const char* const* texts) {
  dmd_data_array column = {.name = name, .association = DMD_ON_ROWS, .components = 1, .texts = texts};
  while (texts[column.tuples] != NULL) {
    column.tuples++;
  }
  return column;
}

typedef struct reading {
  const char* const* times;
  const char* const* values;
  const char* time_name;
  double first_value, first_time, last_time;
  char units[64];
  char last_date[40];
} reading;

static void read_table(dmd_scope* scope, void* arguments) {
  reading* self = arguments;
  const dmd_data_array columns[] = {
      column_of(self->time_name != NULL ? self->time_name : "time", self->times),
      column_of("a", self->values)};
  const dmd_data table = {&(dmd_data_block){.sizes[DMD_ON_ROWS] = columns[0].tuples}, 1, columns, 2, NAN};
  const dmd_table_rows rows = dmd_read_rows(scope, &table, 1, &(dmd_row_settings){0});
  self->first_value = rows.values[0];
  self->first_time = rows.times[0];
  self->last_time = rows.times[rows.count - 1];
  snprintf(self->units, sizeof self->units, "%s", rows.time_units);
  const char** dates =
      dmd_format_dates(scope, &scope->scratch, rows.times, rows.count, rows.time_units, NULL);
  snprintf(self->last_date, sizeof self->last_date, "%s", dates != NULL ? dates[rows.count - 1] : "");
}

static double number_among(const char* cell, const char* other) {
  reading self = {.times = TEXTS("0", "1"), .values = TEXTS(cell, other)};
  run_in_scope(read_table, &self);
  return self.first_value;
}

static void numbers_in_any_spelling(void** state) {
  (void)state;
  const char* spellings[] = {"-1234.5", "\u22121234.5",  "(1234.5)", "1234.5-",      "-1,234.5", "-1.234,5",
                             "-1234,5", "-1\u00A0234,5", "-1'234.5", " -1.2345D+03", "-12345e-1"};
  for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
    assert_near(number_among(spellings[i], "7"), -1234.5, 0);
  }
  assert_near(number_among("\xEF\xBC\x92\xEF\xBC\x8E\xEF\xBC\x95", "#DIV/0!"), 2.5, 0);
  assert_near(number_among("1,234", "0,5"), 1.234, 0);
  assert_near(number_among("1,234", "2,345.5"), 1234, 0);
  assert_near(number_among("1.234", "7"), 1.234, 0);
}

static void numbers_are_rounded_as_by_the_compiler(void** state) {
  (void)state;
  uint64_t seed = 1;
  for (int i = 0; i < 2000; i++) {
    char text[40];
    snprintf(text, sizeof text, "%.*g", 1 + i % 17, noise_normal(&seed) * pow(10, 30 * noise_normal(&seed)));
    assert_near(number_among(text, "7"), strtod(text, NULL), 0);
  }
}

static void doubtful_numbers_are_refused(void** state) {
  (void)state;
  dmd_context context = {0};
  const char* const* columns[] = {TEXTS("1,234", "7"), TEXTS("1,234", "0.5"), TEXTS("0,5", "0.5")};
  for (size_t i = 0; i < 3; i++) {
    assert_refused(&context,
                   dmd_run(&context, read_table, &(reading){.times = TEXTS("0", "1"), .values = columns[i]}),
                   DMD_BAD_INPUT, "thousands");
  }
  assert_refused(
      &context,
      dmd_run(&context, read_table, &(reading){.times = TEXTS("0", "1"), .values = TEXTS("7", "1e")}),
      DMD_BAD_INPUT, "\"1e\" in row 2");
}

static void dates_in_any_spelling(void** state) {
  (void)state;
  const char* spellings[] = {"2024-02-29T18:00:00Z", "2024/02/29 18:00",        "20240229T180000",
                             "29.02.2024 18:00",     "29/02/2024 18:00",        "2/29/2024 6:00 PM",
                             "29 Feb 2024 18:00",    "February 29, 2024 18:00", "2024-03-01 01:30+07:30",
                             "29-Feb-2024 18:00:00", "20240229180000"};
  for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++) {
    reading self = {.times = TEXTS(spellings[i]), .values = TEXTS("1")};
    run_in_scope(read_table, &self);
    assert_near(self.first_time, 19782.75, 0);
    assert_string_equal(self.last_date, "2024-02-29T18:00:00");
  }
}

static void the_month_is_known_by_the_order_of_the_dates(void** state) {
  (void)state;
  reading self = {.times = TEXTS("11/01/2024", "12/01/2024", "01/02/2024"), .values = TEXTS("1", "2", "3")};
  run_in_scope(read_table, &self);
  assert_string_equal(self.last_date, "2024-02-01");
  dmd_context context = {0};
  self.times = TEXTS("01/01/2024", "01/02/2024", "01/03/2024");
  assert_refused(&context, dmd_run(&context, read_table, &self), DMD_BAD_INPUT, "day or the month");
  self.times = TEXTS("2023-02-27", "2023-02-28", "2023-02-29");
  assert_refused(&context, dmd_run(&context, read_table, &self), DMD_BAD_INPUT, "row 3");
}

static void fine_steps_keep_their_digits(void** state) {
  (void)state;
  reading self = {.times = TEXTS("2020-02-24 18:15:21.499998208", "2020-02-24 18:15:21.500018209"),
                  .values = TEXTS("1", "2")};
  run_in_scope(read_table, &self);
  assert_string_equal(self.units, "days since 2020-02-24");
  assert_near((self.last_time - self.first_time) * 86400, 20001e-9, 1e-10);
  assert_string_equal(self.last_date, "2020-02-24T18:15:21.500018209");
}

static void check_units(dmd_scope* scope, void* arguments) {
  (void)arguments;
  const char* hours = "hours since 1900-1-1 0:0:0";
  const dmd_time_scale days = dmd_scale_time(scope, hours, "gregorian", DMD_TIME_DAY);
  assert_near(days.factor, 1.0 / 24, 1e-17);
  assert_string_equal(days.units, "days since 1900-1-1 0:0:0");
  assert_near(dmd_scale_time(scope, "days since 0001-01-01", "360_day", DMD_TIME_YEAR).factor, 1.0 / 360,
              1e-17);
  assert_near(dmd_scale_time(scope, dmd_unit_in_name("Time [ms]"), NULL, DMD_TIME_SECOND).factor, 1e-3, 0);
  assert_string_equal(dmd_unit_in_name("time"), "");
  assert_string_equal(*dmd_format_dates(scope, &scope->scratch, &(double){59 * 24}, 1, hours, NULL),
                      "1900-03-01");
  assert_null(dmd_format_dates(scope, &scope->scratch, &(double){0}, 1, hours, "noleap"));
  for (int64_t day = -719162; day < 2932896; day += 997) {
    dmd_moment moment;
    const char* date = *dmd_format_dates(scope, &scope->scratch, &(double){(double)day}, 1,
                                         "days since 1970-01-01", "proleptic_gregorian");
    assert_true(dmd_read_date(date, false, &moment));
    assert_near(moment.day, (double)day, 0);
  }
}

static void units_and_calendars(void** state) {
  (void)state;
  run_in_scope(check_units, NULL);
}

static void read_frame(dmd_scope* scope, void* arguments) {
  dmd_read_rows(scope, arguments, 1, &(dmd_row_settings){0});
}

// The sanitizers watch this one.
static void any_cells_give_a_table_or_a_message(void** state) {
  (void)state;
  enum { WIDTH = 3, LINES = 6 };
  const char* pieces[] = {"",  "1", "23",  "2024", ".",    ",", "-", "/", ":",    " ",        "#",  "e",
                          "T", "(", "Jan", "time", "\xE2", "+", "0", ")", "\xC2", "20240131", "pm", "9e999"};
  uint64_t seed = 3;
  size_t tables = 0;
  for (int round = 0; round < 20000; round++) {
    char* cells[LINES * WIDTH];
    for (size_t c = 0; c < (size_t)LINES * WIDTH; c++) {
      char text[64] = "";
      for (int length = 0; length < 50 && noise_uniform(&seed) < (length == 0 ? 0.95 : 0.1 * (round % 9));) {
        const double range = noise_uniform(&seed) < 0.7 ? 4 : (double)sizeof pieces / sizeof *pieces;
        length += snprintf(text + length, 10, "%s", pieces[(size_t)(range * noise_uniform(&seed))]);
      }
      if (c % WIDTH < (size_t)round % WIDTH) {
        snprintf(text, sizeof text, "%zu", c); // so that many are tables
      }
      cells[c] = strdup(text);
    }
    dmd_context context = {0};
    dmd_table_frame* frame = NULL;
    dmd_status status = dmd_find_frame(&context, (const char* const*)cells, LINES, WIDTH, true, &frame);
    if (status == DMD_OK) {
      const char* texts[WIDTH][LINES + 1] = {{0}};
      dmd_data_array columns[WIDTH];
      for (size_t c = 0; c < frame->column_count; c++) {
        for (size_t row = 0; row < frame->row_count; row++) {
          texts[c][row] = cells[frame->rows[row] * WIDTH + c];
        }
        columns[c] = column_of(frame->names[c], texts[c]);
      }
      const dmd_data_block block = {.sizes[DMD_ON_ROWS] = frame->row_count};
      status = dmd_run(&context, read_frame, &(dmd_data){&block, 1, columns, frame->column_count, NAN});
    }
    assert_true(status == DMD_OK || (status == DMD_BAD_INPUT && context.message[0] != '\0'));
    tables += status == DMD_OK;
    dmd_free(frame);
    for (size_t c = 0; c < (size_t)LINES * WIDTH; c++) {
      free(cells[c]);
    }
  }
  assert_true(tables > 1000);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(numbers_in_any_spelling),
                                     cmocka_unit_test(numbers_are_rounded_as_by_the_compiler),
                                     cmocka_unit_test(doubtful_numbers_are_refused),
                                     cmocka_unit_test(dates_in_any_spelling),
                                     cmocka_unit_test(the_month_is_known_by_the_order_of_the_dates),
                                     cmocka_unit_test(fine_steps_keep_their_digits),
                                     cmocka_unit_test(units_and_calendars),
                                     cmocka_unit_test(any_cells_give_a_table_or_a_message)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
