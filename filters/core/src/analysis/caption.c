#include "analysis/caption.h"

#include <math.h>
#include <string.h>

#define TEXT(...) dmd_format(scope, &scope->scratch, __VA_ARGS__)

// NaN if the table has no such column.
static double cell(const dmd_data* table, const char* name, size_t row) {
  const dmd_data_array* column = dmd_data_find(table, name);
  return column != NULL && column->values != NULL && row < column->tuples
             ? ((const double*)column->values)[row]
             : NAN;
}

static double fact(const dmd_port* port, const char* name) {
  const dmd_data_array* array = dmd_find_field_data(&port->data, name);
  return array != NULL && array->values != NULL ? *(const double*)array->values : NAN;
}

typedef struct unit {
  const char* name; // "" if the times have none
  double size;      // in the model's unit
} unit;

// The largest that a span of time holds at least twice.
static unit readable_unit(dmd_scope* scope, const char* own, const char* calendar, double span) {
  unit chosen = {"", 1};
  for (dmd_time_unit candidate = DMD_TIME_SECOND; own[0] != '\0' && candidate <= DMD_TIME_YEAR; candidate++) {
    const dmd_time_scale scale = dmd_scale_time(scope, own, calendar, candidate);
    if (candidate == DMD_TIME_SECOND || span * scale.factor >= 2) {
      chosen = (unit){scale.unit, 1 / scale.factor};
    }
  }
  return chosen;
}

static double half_width(dmd_scope* scope, const dmd_data* table, const char* column, size_t row) {
  return (cell(table, TEXT("%sHigh", column), row) - cell(table, TEXT("%sLow", column), row)) / 2;
}

// With a margin, the value ends at the margin's second digit, or at its own sixth.
static const char* estimate(dmd_scope* scope, double value, int digits, double margin) {
  if (!(margin > 0 && isfinite(margin))) {
    return TEXT("%.*g", digits, value);
  }
  const double known = 2 + floor(log10(fabs(value))) - floor(log10(margin));
  return TEXT("%.*g \xC2\xB1 %.2g", (int)fmin(fmax(known, 1), 6), value, margin);
}

static const char* describe_oscillation(dmd_scope* scope, const dmd_data* table, size_t row, unit in) {
  const double frequency = cell(table, "Frequency", row) * in.size;
  if (!(frequency > 0)) {
    return "no oscillation";
  }
  const double margin = half_width(scope, table, "Frequency", row) * in.size;
  if (in.name[0] == '\0') {
    return TEXT("frequency %s, period %.4g", estimate(scope, frequency, 4, margin), 1 / frequency);
  }
  return frequency > 0.5 ? TEXT("%s Hz", estimate(scope, frequency, 4, margin))
                         : TEXT("period %s %ss",
                                estimate(scope, 1 / frequency, 4, margin / frequency / frequency), in.name);
}

static const char* describe_mode(dmd_scope* scope, const dmd_data* table, size_t row, const char* own_unit,
                                 const char* calendar, double record_span) {
  const double frequency = cell(table, "Frequency", row);
  const unit in = readable_unit(scope, own_unit, calendar, frequency > 0 ? 1 / frequency : record_span);
  // Otherwise its negative growth rate would say that it dies out.
  const char* driven = cell(table, "Driven", row) > 0.5 ? ", driven" : "";
  const char* text =
      TEXT("Mode %.0f: %s%s", cell(table, "Mode", row), describe_oscillation(scope, table, row, in), driven);
  const double growth = cell(table, "GrowthRate", row) * in.size;
  const double percent = 100 * cell(table, "Energy", row);
  if (isnan(growth)) {
    return TEXT("%s; power %.3g", text, cell(table, "Power", row));
  }
  const double margin = half_width(scope, table, "GrowthRate", row) * in.size;
  return TEXT("%s; growth rate %s%s%s, %.*g%% of the energy", text, estimate(scope, growth, 2, margin),
              in.name[0] != '\0' ? " per " : "", in.name, percent >= 10 ? 3 : 2, percent);
}

// Of the modes of all windows or frequencies, only those of one can be shown.
static bool can_be_shown(const dmd_session* session, size_t group, size_t row) {
  const dmd_data* table = &session->ports[1].data;
  for (size_t port = 2; group > 0 && session->filter->ports[port] != NULL; port++) {
    const dmd_data* windows = &session->ports[port].data;
    if (strcmp(session->filter->ports[port], "Windows") == 0) {
      return cell(table, "Time", row) == cell(windows, "Time", group - 1) &&
             cell(table, "Run", row) == cell(windows, "Run", group - 1);
    }
  }
  const double shown = fact(&session->ports[0], "ShownFrequency");
  return isnan(shown) || fabs(cell(table, "Frequency", row) - shown) <= 1e-9 * shown;
}

static const char* describe_choice(dmd_scope* scope, const dmd_port* port, const dmd_reader* reader) {
  const char* text = reader->channel_count > 1  ? TEXT("%zu columns", reader->channel_count)
                     : reader->channels != NULL ? reader->channels[0]
                                                : reader->selection.arrays[0].name;
  for (size_t a = 1; a < reader->selection.count; a++) {
    text = TEXT("%s + %s", text, reader->selection.arrays[a].name);
  }
  for (size_t k = 0; k < reader->forcing.input_count; k++) {
    text = TEXT("%s%s%s", text, k == 0 ? " under " : " + ", reader->forcing.names[k]);
  }
  static const char* const facts[][2] = {
      {"Rank", "rank"}, {"Delays", "delays"}, {"WindowLength", "window"}, {"BlockLength", "block"}};
  for (size_t f = 0; f < sizeof facts / sizeof *facts; f++) {
    const double value = fact(port, facts[f][0]);
    text = value > 0 ? TEXT("%s, %s %.0f", text, facts[f][1], value) : text;
  }
  return text;
}

void dmd_add_captions(dmd_scope* scope, dmd_session* session, const dmd_reader* reader, size_t group) {
  dmd_port* port = &session->ports[0];
  const char* chosen = describe_choice(scope, port, reader);
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "Chosen", &chosen, 1);

  const double shown = fact(port, "ShownMode");
  const dmd_data* table = &session->ports[1].data;
  const size_t rows = isnan(shown) ? 0 : dmd_element_count(table, 0, DMD_ON_ROWS);
  // TimeStep replaces the input's times, and with them their unit.
  const char* own_unit = dmd_number(&session->properties, "TimeStep") == 0 ? reader->scale.unit : "";
  const double span = fact(port, "EndTime") - fact(port, "StartTime");
  const char** captions = DMD_NEW(scope, const char*, rows);
  size_t count = 0;
  for (size_t row = 0; row < rows; row++) {
    if (can_be_shown(session, group, row)) {
      captions[count++] = describe_mode(scope, table, row, own_unit, reader->calendar, span);
    }
  }
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "Captions", captions, count);
  if (shown >= 1 && shown <= (double)count) {
    dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "Caption", &captions[(size_t)shown - 1], 1);
  }
}
