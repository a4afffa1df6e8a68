#include "analysis/record.h"

#include "analysis/properties.h"

#include <ctype.h>
#include <string.h>
#include <zlib.h>

typedef struct saved_model {
  dmd_port* port;
  void* bytes;
  size_t size;
} saved_model;

static void add_saved_model(dmd_scope* scope, void* arguments) {
  const saved_model* saved = arguments;
  dmd_data_array array = {.name = DMD_MODEL_ARRAY,
                          .association = DMD_ON_NOTHING,
                          .tuples = saved->size,
                          .components = 1,
                          .type = DMD_UINT8};
  memcpy(dmd_port_add(scope, saved->port, array), saved->bytes, saved->size);
  array.name = DMD_MODEL_STAMP;
  array.tuples = 1;
  array.type = DMD_FLOAT64;
  array.attribute = DMD_ATTRIBUTE_AUXILIARY;
  // Not a CRC, which is the same for all bytes that end in their own.
  *(double*)dmd_port_add(scope, saved->port, array) = (double)adler32_z(1, saved->bytes, saved->size);
}

void dmd_record_model(dmd_scope* scope, dmd_port* port, dmd_context* context, const dmd_model* model) {
  saved_model saved = {.port = port};
  dmd_pass_local(scope, context, dmd_model_save(context, model, &saved.bytes, &saved.size));
  const dmd_status status = dmd_run(context, add_saved_model, &saved);
  dmd_free(saved.bytes);
  dmd_pass_local(scope, context, status);
}

static void record_text(dmd_scope* scope, dmd_port* port, const char* name, const char* text) {
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, name, &text, text[0] != '\0');
}

static void record_selection(dmd_scope* scope, dmd_port* port, const dmd_reader* reader) {
  if (reader->channels != NULL) {
    dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "Columns", reader->channels, reader->channel_count);
    record_text(scope, port, "TimeColumn", reader->time_column);
    return;
  }
  const char** names = DMD_NEW(scope, const char*, reader->selection.count);
  for (dmd_association association = 0; association < DMD_ON_NOTHING; association++) {
    size_t count = 0;
    for (size_t a = 0; a < reader->selection.count; a++) {
      if (reader->selection.arrays[a].association == association) {
        names[count++] = reader->selection.arrays[a].name;
      }
    }
    dmd_port_add_texts(scope, port, DMD_ON_NOTHING, dmd_selecting_property(association), names, count);
  }
}

static void record_time(dmd_scope* scope, dmd_port* port, const dmd_reader* reader) {
  char* unit = dmd_format(scope, &scope->scratch, "%s", reader->scale.unit);
  unit[0] = (char)toupper((unsigned char)unit[0]);
  record_text(scope, port, "TimeUnit", unit);
  record_text(scope, port, "time_units", reader->time_units);
  record_text(scope, port, "time_calendar", reader->calendar);
  dmd_port_add_numbers(scope, port, DMD_ON_NOTHING, DMD_TIME_SCALE, &reader->scale.factor,
                       reader->scale.factor != 1);
}

void dmd_record_settings(dmd_scope* scope, dmd_port* port, const dmd_properties* properties,
                         const dmd_reader* reader) {
  for (const dmd_setting* setting = properties->settings; setting < properties->settings + properties->count;
       setting++) {
    const char* name = setting->property->name;
    if (!dmd_is_recorded(setting->property)) {
      continue;
    }
    if (setting->numbers != NULL && setting->texts == NULL) {
      dmd_port_add_numbers(scope, port, DMD_ON_NOTHING, name, setting->numbers, setting->count);
    } else if (setting->property->count == 1) {
      record_text(scope, port, name, setting->texts[0]);
    }
  }
  record_selection(scope, port, reader);
  dmd_port_add_texts(scope, port, DMD_ON_NOTHING, "ControlColumns", reader->forcing.names,
                     reader->forcing.input_count);
  // TimeStep replaces the input's times, and what it said of them.
  if (dmd_number(properties, "TimeStep") == 0) {
    record_time(scope, port, reader);
  }
  record_text(scope, port, "DynamicModesVersion", dmd_version());
}
