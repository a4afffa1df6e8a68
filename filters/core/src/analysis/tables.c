// Reading tables whose rows are times.
#include "analysis/forcing.h"

#include "input/rows.h"

#include <math.h>

static void ask(dmd_scope* scope, const dmd_reader* reader, dmd_session* session, size_t input) {
  dmd_session_ask(session, (dmd_request){.need = DMD_NEEDS_TABLE, .input = input, .time = NAN}, "%s",
                  dmd_input_name(scope, input, reader->reading.run_count));
}

void dmd_begin_tables(dmd_scope* scope, dmd_reader* reader, dmd_session* session) {
  DMD_REQUIRE(
      scope, dmd_text(&session->properties, "WeightArray")[0] == '\0', DMD_BAD_SETTING,
      "WeightArray is set, but the input is a table whose rows are times, which takes no weights. Clear it.");
  dmd_reading* reading = &reader->reading;
  reading->run_count = dmd_session_run_count(session);
  reading->tables = dmd_arena_allocate(scope, &reader->arena, reading->run_count, sizeof(dmd_data));
  ask(scope, reader, session, 0);
}

static dmd_table_rows read_rows(dmd_scope* scope, const dmd_reader* reader, const dmd_session* session) {
  const dmd_properties* properties = &session->properties;
  const dmd_setting columns = dmd_get(properties, "Columns");
  const dmd_setting inputs = dmd_get(properties, "ControlColumns");
  const dmd_row_settings settings = {.columns = columns.texts,
                                     .column_count = columns.count,
                                     .time_column = dmd_text(properties, "TimeColumn"),
                                     .run_column = dmd_text(properties, "RunColumn"),
                                     .inputs = inputs.texts,
                                     .input_count =
                                         dmd_find_input(session, "Control") == 0 ? inputs.count : 0,
                                     .mask_column = dmd_text(properties, "MaskArray")};
  return dmd_read_rows(scope, reader->reading.tables, reader->reading.run_count, &settings);
}

// Lists those of a run's rising times that TimeWindow and Stride keep, counted from `offset`. Returns their
// number.
static size_t keep_run(dmd_scope* scope, const double* times, size_t count, double gap,
                       const dmd_properties* properties, size_t offset, size_t* kept) {
  const double* window = dmd_get(properties, "TimeWindow").numbers;
  const size_t stride = dmd_count(properties, "Stride");
  size_t first = 0;
  while (first < count && !dmd_window_holds(window, times[first], gap)) {
    first++;
  }
  size_t held = 0;
  while (first + held < count && dmd_window_holds(window, times[first + held], gap)) {
    held++;
  }
  const size_t* places = dmd_step_places(scope, &scope->scratch, times + first, held, stride);
  size_t kept_count = 0;
  for (size_t step = 0; step < held; step = dmd_next_step(places, held, step, stride)) {
    kept[kept_count++] = offset + first + step;
  }
  return kept_count;
}

// Lists the rows that TimeWindow and Stride keep, and returns their number.
static size_t keep_rows(dmd_scope* scope, const dmd_table_rows* rows, const dmd_properties* properties,
                        size_t table_count, size_t* kept) {
  const double* window = dmd_get(properties, "TimeWindow").numbers;
  size_t count = 0;
  for (size_t first = 0, end = 0; first < rows->count; first = end) {
    while (end < rows->count && rows->tables[end] == rows->tables[first]) {
      end++;
    }
    const double gap = dmd_median_gap(scope, rows->times + first, end - first);
    const size_t before = count;
    for (size_t start = first, stop = first; start < end; start = stop) {
      while (stop < end && rows->runs[stop] == rows->runs[start]) {
        stop++;
      }
      count += keep_run(scope, rows->times + start, stop - start, gap, properties, start, kept + count);
    }
    if (count == before) {
      dmd_refuse_window(scope, window, dmd_input_name(scope, rows->tables[first], table_count),
                        rows->times + first, end - first);
    }
  }
  return count;
}

// The basis refuses them too, but knows neither columns nor rows.
static void refuse_infinities(dmd_scope* scope, const dmd_table_rows* rows, const size_t* kept, size_t count,
                              size_t table_count) {
  for (const size_t* row = kept; row < kept + count; row++) {
    for (size_t c = 0; c < rows->channel_count; c++) {
      DMD_REQUIRE(scope, !isinf(rows->values[*row * rows->channel_count + c]), DMD_BAD_INPUT,
                  "Column \"%s\" is infinite in row %zu of %s. Mend or empty that cell.", rows->channels[c],
                  rows->places[*row] + 1, dmd_input_name(scope, rows->tables[*row], table_count));
    }
  }
}

// The modes of a table are an array "Value" with a row for each channel.
static void start(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_table_rows* rows,
                  size_t step_count) {
  dmd_arena* arena = &reader->arena;
  reader->channels = dmd_copy_texts(scope, arena, rows->channels, rows->channel_count);
  reader->channel_count = rows->channel_count;
  reader->time_column = dmd_format(scope, arena, "%s", rows->time_column);
  dmd_reader_set_time(scope, reader, session, rows->time_units, NULL);
  const double factor = reader->scale.factor;
  if (dmd_find_input(session, "Control") > 0) {
    reader->rows = dmd_keep_forcing(
        scope, arena, (dmd_forcing){0, rows->count, rows->times, rows->runs, rows->values, NULL}, factor);
  } else {
    reader->forcing = dmd_keep_forcing(scope, arena, rows->forcing, factor);
  }

  const dmd_data_array value = {.name = "Value",
                                .association = DMD_ON_ROWS,
                                .tuples = rows->channel_count,
                                .components = 1,
                                .type = rows->type};
  const dmd_data_block block = {.sizes[DMD_ON_ROWS] = rows->channel_count};
  reader->selection = (dmd_array_set){dmd_arena_copy(scope, arena, &value, 1, sizeof value), 1};
  reader->shape =
      dmd_shape_of(scope, arena, &reader->selection,
                   &(dmd_data){.blocks = &block, .block_count = 1, .arrays = &value, .array_count = 1});
  dmd_layout layout = dmd_gathered_layout(scope, &reader->shape, &value);
  layout.channels = reader->channels;
  dmd_reader_create_basis(scope, reader, session, &layout, step_count);
}

// In batches of rows that lie Stride apart in one run.
static void append_rows(dmd_scope* scope, dmd_reader* reader, dmd_session* session,
                        const dmd_table_rows* rows, const size_t* kept, size_t count) {
  enum { BATCH = 1024 };
  double* times = DMD_NEW(scope, double, BATCH);
  const size_t apart = dmd_count(&session->properties, "Stride");
  const ptrdiff_t stride = (ptrdiff_t)(apart * rows->channel_count * sizeof(double));
  for (size_t first = 0, end = 0; first < count; first = end) {
    const size_t run = rows->runs[kept[first]];
    for (; end < count && end - first < BATCH && rows->runs[kept[end]] == run &&
           kept[end] == kept[first] + (end - first) * apart;
         end++) {
      times[end - first] = rows->times[kept[end]] * reader->scale.factor;
    }
    dmd_session_stage(session, DMD_READ_END * (double)first / (double)count,
                      DMD_READ_END * (double)end / (double)count);
    dmd_progress(scope, 0);
    const dmd_values values = {.data = rows->values + kept[first] * rows->channel_count, .type = DMD_FLOAT64};
    dmd_pass_local(
        scope, &session->alone,
        dmd_basis_append_steps(&session->alone, reader->basis, &values, &stride, times, end - first, run));
  }
}

void dmd_take_table(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_request* asked,
                    const dmd_data* data) {
  reader->reading.tables[asked->input] = *data;
  if (asked->input + 1 < reader->reading.run_count) {
    ask(scope, reader, session, asked->input + 1);
    return;
  }
  const dmd_table_rows rows = read_rows(scope, reader, session);
  size_t* kept = DMD_NEW(scope, size_t, rows.count);
  const size_t count = keep_rows(scope, &rows, &session->properties, reader->reading.run_count, kept);
  refuse_infinities(scope, &rows, kept, count, reader->reading.run_count);
  start(scope, reader, session, &rows, count);
  append_rows(scope, reader, session, &rows, kept, count);
}
