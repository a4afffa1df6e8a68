#include "analysis/frames.h"

#include "input/time_units.h"

#include <stdlib.h>
#include <string.h>

// The names that the user's own arrays or channels have, in order.
typedef struct taken_names {
  const char** names;
  size_t count;
} taken_names;

static int by_text(const void* a, const void* b) {
  return strcmp(*(const char* const*)a, *(const char* const*)b);
}

static taken_names list_taken_names(dmd_scope* scope, const dmd_stored_modes* modes) {
  const size_t count = modes->channels != NULL ? modes->channel_count : dmd_model_array_count(modes->model);
  const char** names = DMD_NEW(scope, const char*, count);
  for (size_t i = 0; i < count; i++) {
    names[i] = modes->channels != NULL ? modes->channels[i] : dmd_model_array_name(modes->model, i);
  }
  qsort(names, count, sizeof *names, by_text);
  return (taken_names){names, count};
}

// For an array of our own. It gives way to one of the user's with that name.
static const char* free_name(dmd_scope* scope, dmd_port* port, const taken_names* taken, const char* stem,
                             const char* suffix) {
  const char* name = dmd_format(scope, &port->arena, "%s%s", stem, suffix);
  while (bsearch(&name, taken->names, taken->count, sizeof name, by_text) != NULL) {
    name = dmd_format(scope, &port->arena, "%s_", name);
  }
  return name;
}

static double* add_output(dmd_scope* scope, dmd_port* port, const taken_names* taken, dmd_data_array array,
                          const char* suffix) {
  const bool value = suffix[0] == '\0';
  array.source = array.name;
  array.name = value ? array.name : free_name(scope, port, taken, array.name, suffix);
  array.label = "";
  array.part = value ? "" : suffix + 1;
  array.attribute = value && array.association != DMD_ON_ROWS ? DMD_ATTRIBUTE_ACTIVE : DMD_ATTRIBUTE_NONE;
  return dmd_port_add(scope, port, array);
}

static void add_time_units(dmd_scope* scope, dmd_port* port, const dmd_stored_modes* modes) {
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "time_units", &modes->time_units,
                     modes->time_units[0] != '\0');
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "time_calendar", &modes->calendar,
                     modes->calendar[0] != '\0');
}

void dmd_fill_frame(dmd_scope* scope, dmd_session* session, const dmd_stored_modes* modes,
                    const dmd_reconstruction* reconstruction, double time) {
  dmd_port* port = &session->ports[0];
  dmd_port_start(scope, port, modes->blocks, modes->block_count);
  port->data.time = time;
  const taken_names taken = list_taken_names(scope, modes);
  double* const* outputs[DMD_OUTPUT_COUNT] = {0};
  for (dmd_output output = 0; output < DMD_OUTPUT_COUNT; output++) {
    const char* suffix = dmd_reconstruction_suffix(reconstruction, output);
    double** targets = suffix != NULL ? DMD_NEW(scope, double*, modes->piece_count) : NULL;
    for (size_t p = 0; suffix != NULL && p < modes->piece_count; p++) {
      targets[p] = add_output(scope, port, &taken, modes->places[p], suffix);
    }
    outputs[output] = targets;
  }
  const double scaled = time * modes->time_scale;
  dmd_pass_local(scope, &session->alone,
                 dmd_reconstruct_outputs(&session->alone, reconstruction, &scaled, 1, outputs));
  add_time_units(scope, port, modes);
  dmd_port_complete(scope, port);
}

void dmd_fill_rows(dmd_scope* scope, dmd_session* session, const dmd_stored_modes* modes,
                   const dmd_reconstruction* reconstruction, const double* times, size_t count) {
  dmd_port* port = &session->ports[0];
  dmd_port_start(scope, port, &(dmd_data_block){.sizes[DMD_ON_ROWS] = count}, 1);
  if (count == 0) {
    dmd_port_complete(scope, port);
    return;
  }
  double* scaled = DMD_NEW(scope, double, count);
  for (size_t j = 0; j < count; j++) {
    scaled[j] = dmd_reconstruction_time(reconstruction, j);
  }
  double* rows[DMD_OUTPUT_COUNT] = {0};
  double* const* outputs[DMD_OUTPUT_COUNT] = {0};
  for (dmd_output output = 0; output < DMD_OUTPUT_COUNT; output++) {
    if (dmd_reconstruction_suffix(reconstruction, output) != NULL) {
      rows[output] = DMD_NEW(scope, double, count * modes->channel_count);
      outputs[output] = &rows[output];
    }
  }
  dmd_pass_local(scope, &session->alone,
                 dmd_reconstruct_outputs(&session->alone, reconstruction, scaled, count, outputs));

  const taken_names taken = list_taken_names(scope, modes);
  const char* time_name = modes->time_column[0] != '\0' ? modes->time_column : "Time";
  time_name = free_name(scope, port, &taken, time_name, "");
  const char** dates =
      dmd_format_dates(scope, &scope->scratch, times, count, modes->time_units, modes->calendar);
  if (dates != NULL) {
    dmd_port_add_texts(scope, port, DMD_ON_ROWS, time_name, dates, count);
    // A chart needs numbers.
    time_name = free_name(scope, port, &taken, strcmp(time_name, "Time") != 0 ? "Time" : "Days", "");
  }
  dmd_port_add_numbers(scope, port, DMD_ON_ROWS, time_name, times, count);
  dmd_data_array channel = {
      .association = DMD_ON_ROWS, .tuples = count, .components = 1, .type = DMD_FLOAT64};
  for (dmd_output output = 0; output < DMD_OUTPUT_COUNT; output++) {
    for (size_t c = 0; rows[output] != NULL && c < modes->channel_count; c++) {
      channel.name = modes->channels[c];
      double* column =
          add_output(scope, port, &taken, channel, dmd_reconstruction_suffix(reconstruction, output));
      for (size_t j = 0; j < count; j++) {
        column[j] = rows[output][j * modes->channel_count + c];
      }
    }
  }
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "TimeColumn", &time_name, 1);
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "Columns", modes->channels, modes->channel_count);
  add_time_units(scope, port, modes);
  dmd_port_complete(scope, port);
}
