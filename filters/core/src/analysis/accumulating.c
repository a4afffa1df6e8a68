// Taking one step of a simulation at each update.
#include "analysis/reader.h"

#include "support/ranks.h"

#include <math.h>

static void ask(const dmd_reader* reader, dmd_session* session, dmd_need need) {
  dmd_request request = dmd_nearest_step(&session->update.inputs[0], session->update.time);
  request.need = need;
  request.chosen = reader->needed.arrays;
  request.chosen_count = reader->needed.count;
  dmd_session_ask(session, request, "the current step");
}

void dmd_begin_accumulating(dmd_scope* scope, dmd_reader* reader, dmd_session* session) {
  const size_t count = dmd_session_run_count(session);
  DMD_REQUIRE(scope, count == 1, DMD_BAD_SETTING,
              "Accumulate follows one input, but there are %zu. Give each a filter of its own.", count);
  reader->accumulation.taken = false;
  // Between its steps a simulation may no longer hold the data that it last gave.
  if (!session->update.inputs[0].live || reader->accumulation.modified || reader->accumulation.seen == 0 ||
      session->update.goal == DMD_GOAL_STEP) {
    ask(reader, session, reader->basis == NULL ? DMD_NEEDS_SURVEY : DMD_NEEDS_STEP);
  }
}

// Collective. A rank without data may have no stamp.
static double time_of(dmd_scope* scope, const dmd_request* asked, const dmd_data* data) {
  double time = fmax(isnan(data->time) ? asked->time : data->time, -INFINITY);
  dmd_ranks_maximum(scope, &time, 1);
  DMD_REQUIRE(scope, isfinite(time), DMD_BAD_INPUT,
              "The input has no time, which Accumulate needs. Update the filter at a time.");
  return time;
}

// Notes a step, and returns whether it is new and in the window.
static bool see(dmd_scope* scope, dmd_accumulation* self, const dmd_session* session, double time) {
  const dmd_input* input = &session->update.inputs[0];
  // A filter may also run twice in one step.
  const bool is_step = session->update.goal == DMD_GOAL_STEP || (self->modified && !input->live);
  self->modified = false;
  if (self->seen > 0 && time <= self->last_seen) {
    self->stalled += is_step;
    return false;
  }
  if (self->seen > 0 && dmd_lists_step_between(input, self->last_seen, time)) {
    dmd_warn(scope,
             "Steps of the input went by without an update of the filter, and are missing from the fit. "
             "Update it at every step.");
  }
  const double gap = self->seen++ > 0 ? time - self->last_seen : 0;
  self->last_seen = time;
  self->stalled = 0;
  return dmd_window_holds(dmd_get(&session->properties, "TimeWindow").numbers, time, gap);
}

static const char* step_name(dmd_scope* scope, const dmd_accumulation* self) {
  return dmd_format(scope, &scope->scratch, "step %zu (time %.10g)", self->seen - 1, self->last_seen);
}

static void choose_arrays(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* data) {
  const dmd_properties* properties = &session->properties;
  dmd_arena_release(&reader->arena); // what an earlier step that could not start the series left
  reader->selection = reader->needed = (dmd_array_set){0};
  dmd_array_set selection = dmd_named_arrays(scope, &reader->arena, properties);
  const dmd_inventory inventory = dmd_take_inventory(scope, &scope->scratch, data, selection.count == 0);
  const char* absent = dmd_absent_array(&inventory, &selection);
  if (absent != NULL) {
    dmd_warn(scope, "The array \"%s\" is absent. Steps are left out until it appears.", absent);
    return;
  }
  if (selection.count == 0) {
    selection = dmd_default_arrays(scope, &reader->arena, &inventory, NULL, properties);
  }
  dmd_describe_arrays(scope, &reader->arena, &inventory, properties, step_name(scope, &reader->accumulation),
                      &selection);
  reader->selection = selection;
  reader->needed = dmd_needed_arrays(scope, &reader->arena, &selection, properties);
  ask(reader, session, DMD_NEEDS_FIRST_STEP);
}

static void start(dmd_scope* scope, dmd_reader* reader, dmd_session* session, const dmd_data* data) {
  dmd_reader_start(scope, reader, session, data, step_name(scope, &reader->accumulation), 0);
  const char* checkpoint = dmd_text(&session->properties, "CheckpointFile");
  const dmd_status status =
      checkpoint[0] != '\0' ? dmd_basis_restore(&session->world, reader->basis, checkpoint) : DMD_OK;
  if (status != DMD_OK) {
    dmd_basis_destroy(reader->basis);
    reader->basis = NULL;
  }
  dmd_pass_collective(scope, &session->world, status);
  reader->accumulation.to_skip =
      dmd_reader_step_count(reader) > 0 ? dmd_count(&session->properties, "Stride") - 1 : 0;
}

void dmd_take_accumulating(dmd_scope* scope, dmd_reader* reader, dmd_session* session,
                           const dmd_request* asked, const dmd_data* data) {
  dmd_accumulation* self = &reader->accumulation;
  dmd_session_stage(session, 0, 0);
  if (asked->need == DMD_NEEDS_FIRST_STEP) {
    start(scope, reader, session, data);
  } else if (!see(scope, self, session, time_of(scope, asked, data))) {
    return;
  } else if (asked->need == DMD_NEEDS_SURVEY) {
    choose_arrays(scope, reader, session, data);
    return;
  }
  const bool replaying = dmd_basis_is_replaying(reader->basis, self->last_seen * reader->scale.factor);
  if (!replaying && self->to_skip > 0) {
    self->to_skip--;
    return;
  }
  self->to_skip = dmd_count(&session->properties, "Stride") - 1;
  dmd_reader_append(scope, reader, session, data, step_name(scope, self), self->last_seen, 0);
  self->taken = !replaying;
}
