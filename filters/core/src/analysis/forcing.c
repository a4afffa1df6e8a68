#include "analysis/forcing.h"

#include "input/rows.h"
#include "model/model.h"

#include <math.h>
#include <string.h>

size_t dmd_find_input(const dmd_session* session, const char* name) {
  for (size_t i = 0; i < session->update.input_count; i++) {
    if (strcmp(session->filter->inputs[session->update.inputs[i].port], name) == 0) {
      return i;
    }
  }
  return 0;
}

void dmd_ask_for_control(dmd_scope* scope, dmd_session* session) {
  const size_t input = dmd_find_input(session, "Control");
  DMD_REQUIRE(scope, session->update.inputs[input].table, DMD_BAD_INPUT,
              "Control must be a table, with a row for each time and a column for each input.");
  dmd_session_ask(session, (dmd_request){.need = DMD_NEEDS_TABLE, .input = input, .time = NAN}, "Control");
}

typedef struct table_call {
  const dmd_data* table;
  dmd_row_settings settings;
  dmd_arena* arena; // the caller's scratch
  dmd_table_rows rows;
} table_call;

static void read_table(dmd_scope* scope, void* arguments) {
  table_call* call = arguments;
  call->settings.only_inputs = call->settings.time_may_be_absent = true;
  const dmd_table_rows rows = dmd_read_rows(scope, call->table, 1, &call->settings);
  DMD_REQUIRE(scope, rows.forcing.row_count > 0, DMD_BAD_INPUT, "It has no row with a value.");
  call->rows = (dmd_table_rows){.forcing = dmd_keep_forcing(scope, call->arena, rows.forcing, 1),
                                .time_column = dmd_format(scope, call->arena, "%s", rows.time_column),
                                .time_units = dmd_format(scope, call->arena, "%s", rows.time_units),
                                .run_count = rows.run_count};
}

static void require_read(dmd_scope* scope, const dmd_session* session, dmd_status status) {
  DMD_REQUIRE(scope, status == DMD_OK, status, "Control cannot be used. %s", session->alone.message);
}

// From the table's unit and origin to the input's, as far as both are known, and then by a factor.
static void convert_times(dmd_scope* scope, const dmd_table_rows* rows, const char* units,
                          const char* calendar, double factor) {
  const char* const both[] = {rows->time_units, units};
  double seconds[] = {1, 1};
  dmd_moment origins[2] = {{0}};
  const bool known = *dmd_scale_time(scope, both[0], NULL, DMD_TIME_INPUT).unit != '\0' &&
                     *dmd_scale_time(scope, both[1], NULL, DMD_TIME_INPUT).unit != '\0';
  for (size_t i = 0; i < 2 && known; i++) {
    seconds[i] = dmd_scale_time(scope, both[i], calendar, DMD_TIME_SECOND).factor;
  }
  const bool dated = known && dmd_read_origin(both[0], &origins[0]) && dmd_read_origin(both[1], &origins[1]);
  const double offset =
      dated ? (origins[0].day - origins[1].day) * DMD_SECONDS_A_DAY + origins[0].second - origins[1].second
            : 0;
  double* times = (double*)rows->forcing.times;
  for (size_t row = 0; row < rows->forcing.row_count; row++) {
    times[row] = (times[row] * (seconds[0] / seconds[1]) + offset / seconds[1]) * factor;
  }
}

// All that the inputs offer, whatever TimeWindow and Stride take of them.
static dmd_forcing offered_steps(dmd_scope* scope, const dmd_reader* reader, const dmd_session* session) {
  if (reader->channels != NULL) {
    return reader->rows;
  }
  size_t room = 0;
  for (size_t run = 0; run < dmd_session_run_count(session); run++) {
    room += session->update.inputs[run].time_count;
  }
  double* times = DMD_NEW(scope, double, room);
  size_t* runs = DMD_NEW(scope, size_t, room);
  dmd_forcing all = {.times = times, .runs = runs};
  for (size_t run = 0; run < dmd_session_run_count(session); run++) {
    const dmd_steps steps =
        dmd_distinct_steps(scope, &scope->scratch, &session->update.inputs[run], (const double[]){0, 0});
    for (size_t step = 0; step < steps.count; step++, all.row_count++) {
      times[all.row_count] = steps.times[step] * reader->scale.factor;
      runs[all.row_count] = run;
    }
  }
  return all;
}

// Gives row k the time of step k. What acts at the very last step moves nothing, so that row may be missing.
static void follow_steps(dmd_scope* scope, const dmd_forcing* forcing, dmd_forcing steps) {
  DMD_REQUIRE(
      scope, forcing->row_count == steps.row_count || forcing->row_count + 1 == steps.row_count,
      DMD_BAD_INPUT,
      "Control has no time column, so it needs a row for each of the input's %zu steps, and it has %zu. "
      "Add a column \"Time\".",
      steps.row_count, forcing->row_count);
  for (size_t row = 0; row < forcing->row_count; row++) {
    ((double*)forcing->times)[row] = steps.times[row];
    ((size_t*)forcing->runs)[row] = steps.runs[row];
  }
}

// A simulation may give only its latest rows, so those that came before them stay.
static dmd_forcing after_earlier_rows(dmd_scope* scope, const dmd_forcing* earlier, dmd_forcing latest) {
  const size_t width = latest.input_count;
  bool same_inputs = earlier->input_count == width;
  for (size_t k = 0; same_inputs && k < width; k++) {
    same_inputs = strcmp(earlier->names[k], latest.names[k]) == 0;
  }
  size_t kept = 0;
  while (same_inputs && kept < earlier->row_count && earlier->times[kept] < latest.times[0]) {
    kept++;
  }
  const size_t rows = kept + latest.row_count;
  double* times = DMD_NEW(scope, double, rows);
  double* values = DMD_NEW(scope, double, rows* width);
  for (size_t row = 0; row < rows; row++) {
    const dmd_forcing* from = row < kept ? earlier : &latest;
    const size_t own = row < kept ? row : row - kept;
    times[row] = from->times[own];
    memcpy(values + row * width, from->values + own * width, width * sizeof *values);
  }
  return (dmd_forcing){width, rows, times, DMD_NEW(scope, size_t, rows), values, latest.names};
}

void dmd_drop_control(dmd_reader* reader) {
  dmd_arena_release(&reader->control_arena);
  reader->forcing = (dmd_forcing){0};
}

void dmd_take_control(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* table) {
  const dmd_properties* properties = &session->properties;
  const dmd_setting columns = dmd_get(properties, "ControlColumns");
  table_call call = {
      table,
      {.inputs = columns.texts,
       .input_count = columns.count,
       .time_column = reader->channels != NULL ? reader->time_column : dmd_text(properties, "TimeColumn"),
       .run_column = dmd_text(properties, "RunColumn")},
      .arena = &scope->scratch};
  require_read(scope, session, dmd_run(&session->alone, read_table, &call));
  dmd_forcing forcing = call.rows.forcing;
  bool by_run = call.rows.run_count > 1;
  const bool timed = call.rows.time_column[0] != '\0';
  DMD_REQUIRE(scope, timed || !reader->accumulates, DMD_BAD_INPUT,
              "While steps are accumulated, Control needs a time column. Add one named \"Time\".");
  const dmd_forcing steps = reader->accumulates ? (dmd_forcing){0} : offered_steps(scope, reader, session);
  const bool both_counted =
      reader->channels != NULL && reader->time_column[0] == '\0' && forcing.row_count != steps.row_count;
  // Where TimeStep replaces the input's times, those of a table with as many rows mean as little.
  const bool retimed = dmd_number(properties, "TimeStep") > 0 && forcing.row_count == steps.row_count;
  if (!reader->accumulates && (timed ? retimed : !both_counted)) {
    follow_steps(scope, &forcing, steps);
    by_run = true;
  } else {
    convert_times(scope, &call.rows, reader->time_units, reader->calendar, reader->scale.factor);
  }
  if (reader->accumulates && !by_run) {
    forcing = after_earlier_rows(scope, &reader->forcing, forcing);
  }
  dmd_drop_control(reader);
  reader->forcing = dmd_keep_forcing(scope, &reader->control_arena, forcing, 1);
  reader->forcing.runs = by_run ? reader->forcing.runs : NULL;
}

static bool shares_a_name(const dmd_forcing* forcing, const char* const* names, size_t count) {
  bool shared = false;
  for (size_t k = 0; k < count * forcing->input_count; k++) {
    shared |= strcmp(names[k % count], forcing->names[k / count]) == 0;
  }
  return shared;
}

static dmd_forcing only_run(dmd_scope* scope, dmd_forcing forcing, size_t run_count, size_t run) {
  DMD_REQUIRE(scope, run < run_count || run_count == 1, DMD_BAD_INPUT,
              "Run is %zu, and Control has %zu runs.", run + 1, run_count);
  size_t cursor = 0;
  forcing.runs = run_count > 1 ? forcing.runs : NULL;
  return dmd_rows_of_run(&forcing, run, &cursor);
}

dmd_forcing dmd_read_new_control(dmd_scope* scope, dmd_session* session, const dmd_stored_modes* modes,
                                 const dmd_data* table, double start, const double* initial) {
  table_call call = {
      table, {.time_column = modes->time_column, .run_column = modes->run_column}, .arena = &scope->scratch};
  const dmd_model* model = modes->model;
  const char* const* names = model->control.response.schedule.names;
  const size_t count = dmd_model_input_count(model);
  // Columns of other names count in their order.
  dmd_context quiet = {0};
  if (dmd_run(&quiet, read_table, &call) != DMD_OK || shares_a_name(&call.rows.forcing, names, count)) {
    call.settings.inputs = names;
    call.settings.input_count = count;
    require_read(scope, session, dmd_run(&session->alone, read_table, &call));
  }
  start = initial != NULL && !model->retimed ? initial[0] : start;
  const bool counted = call.rows.time_column[0] == '\0';
  double* times = (double*)call.rows.forcing.times;
  const size_t* runs = call.rows.forcing.runs;
  if (!counted && !model->retimed) {
    convert_times(scope, &call.rows, modes->time_units, modes->calendar, modes->time_scale);
  }
  for (size_t row = 0, first = 0; row < call.rows.forcing.row_count && (counted || model->retimed); row++) {
    first = runs[row] == runs[first] ? first : row;
    times[row] =
        start + (counted ? times[row] : (double)(row - first)) * model->time_step / (double)modes->stride;
  }
  const size_t run = dmd_count(&session->properties, "Run");
  return only_run(scope, call.rows.forcing, call.rows.run_count, run > 0 ? run - 1 : model->run_labels[0]);
}
