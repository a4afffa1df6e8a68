#include "analysis/reader.h"

#include "analysis/properties.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

enum { IN_SITU_DIRECTIONS = 32 };

// The rest is left for the host's reader, the mode fields and their rendering.
static const double SAFE_SHARE_OF_MEMORY = 0.5;

void dmd_reader_clear(dmd_reader* reader) {
  dmd_basis_destroy(reader->basis);
  dmd_arena_release(&reader->control_arena);
  dmd_arena_release(&reader->arena);
  *reader = (dmd_reader){0};
}

size_t dmd_reader_step_count(const dmd_reader* reader) {
  return reader->basis != NULL ? dmd_basis_step_count(reader->basis) : 0;
}

dmd_context* dmd_reader_context(const dmd_reader* reader, dmd_session* session) {
  return reader->channels != NULL ? &session->alone : &session->world;
}

void dmd_reader_set_time(dmd_scope* scope, dmd_reader* reader, const dmd_session* session, const char* units,
                         const char* calendar) {
  const dmd_time_unit unit = (dmd_time_unit)dmd_number(&session->properties, "TimeUnit");
  const dmd_time_scale scale = dmd_scale_time(scope, units, calendar, unit);
  reader->time_units = dmd_format(scope, &reader->arena, "%s", units != NULL ? units : "");
  reader->calendar = dmd_format(scope, &reader->arena, "%s", calendar != NULL ? calendar : "");
  reader->scale =
      (dmd_time_scale){.factor = scale.factor, .unit = dmd_format(scope, &reader->arena, "%s", scale.unit)};
}

// In bytes on each rank; 0 = none.
static size_t memory_limit(dmd_scope* scope, const dmd_reader* reader, dmd_session* session) {
  const size_t ranks_on_node = dmd_session_share_node(scope, session);
  double bytes = dmd_number(&session->properties, "MemoryLimit") * (1 << 20);
  // While steps are accumulated nothing may depend on the machine's state, or a restart would not match.
  if (bytes == 0 && !reader->accumulates) {
    double negated = -SAFE_SHARE_OF_MEMORY * (double)dmd_available_memory();
    dmd_ranks_maximum(scope, &negated, 1);
    bytes = fmax(-negated, 1);
  }
  return (size_t)fmin(ceil(bytes / (double)ranks_on_node), 1e18);
}

// The settings that shape the series, for a checkpoint to compare. The basis itself compares the lists.
// Defaults are left out, so that a property which a later release adds does not void a checkpoint.
static const char* describe_origin(dmd_scope* scope, const dmd_properties* properties) {
  const char* text = "";
  for (const dmd_setting* setting = properties->settings; setting < properties->settings + properties->count;
       setting++) {
    const dmd_property* property = setting->property;
    if (property->cost == DMD_COST_READ && property->count > 0 && dmd_is_recorded(property) &&
        !dmd_is_initial(setting)) {
      text = dmd_format(scope, &scope->scratch, "%s%s = %s\n", text, property->name,
                        dmd_setting_text(scope, setting));
    }
  }
  return text;
}

void dmd_reader_create_basis(dmd_scope* scope, dmd_reader* reader, dmd_session* session,
                             const dmd_layout* layout, size_t expected_steps) {
  const dmd_properties* properties = &session->properties;
  const dmd_setting fill_values = dmd_get(properties, "FillValues");
  dmd_basis_settings settings = {.memory_limit = memory_limit(scope, reader, session),
                                 .directions = dmd_count(properties, "Directions"),
                                 .expected_rank = dmd_count(properties, "Rank"),
                                 .expected_steps = expected_steps,
                                 .logarithmic = reader->logarithmic,
                                 .verbatim = session->filter->verbatim,
                                 .fill_values = fill_values.numbers,
                                 .fill_value_count = fill_values.count,
                                 .origin = describe_origin(scope, properties),
                                 .keep_outliers = strcmp(dmd_text(properties, "Outliers"), "Keep") == 0};
  if (reader->accumulates) {
    settings.window_steps = dmd_count(properties, "WindowSteps");
    if (settings.memory_limit == 0 && settings.directions == 0) {
      settings.directions =
          settings.expected_rank > IN_SITU_DIRECTIONS ? settings.expected_rank : IN_SITU_DIRECTIONS;
    }
  }
  dmd_context* context = dmd_reader_context(reader, session);
  dmd_pass_collective(scope, context, dmd_basis_create(context, layout, &settings, &reader->basis));
}

void dmd_reader_start(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* first,
                      const char* name, size_t expected_steps) {
  const char* units = dmd_agreed_text(scope, first, "time_units");
  dmd_reader_set_time(scope, reader, session, units, dmd_agreed_text(scope, first, "time_calendar"));
  reader->shape = dmd_shape_of(scope, &reader->arena, &reader->selection, first);
  dmd_data_array* pieces = dmd_gather(scope, &reader->shape, first, name);
  const dmd_properties* properties = &session->properties;
  const dmd_coverage_settings settings = {.weighting = (dmd_weighting)dmd_number(properties, "Weighting"),
                                          .weight_array = dmd_text(properties, "WeightArray"),
                                          .mask_array = dmd_text(properties, "MaskArray")};
  reader->coverage = dmd_weigh_pieces(scope, &reader->arena, first, reader->selection.arrays,
                                      reader->selection.count, pieces, reader->shape.place_count, &settings);
  const dmd_layout layout = dmd_gathered_layout(scope, &reader->shape, pieces);
  dmd_reader_create_basis(scope, reader, session, &layout, expected_steps);
}

void dmd_reader_append(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* step,
                       const char* name, double time, size_t run) {
  dmd_progress(scope, 0);
  dmd_data_array* gathered = dmd_gather(scope, &reader->shape, step, name);
  dmd_flag_pieces(scope, reader->coverage, step, gathered, reader->shape.place_count);
  const dmd_values* values = dmd_gathered_values(scope, gathered, reader->shape.place_count);
  dmd_context* world = &session->world;
  time *= reader->scale.factor;
  dmd_pass_collective(scope, world,
                      dmd_basis_is_replaying(reader->basis, time)
                          ? dmd_basis_replay(world, reader->basis, values, time)
                          : dmd_basis_append(world, reader->basis, values, time, run));
}
