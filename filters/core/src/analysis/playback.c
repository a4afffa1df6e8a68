#include "analysis/playback.h"

#include "analysis/forcing.h"
#include "analysis/frames.h"
#include "support/ranks.h"

#include <limits.h>
#include <math.h>

static void drop_reconstruction(dmd_playback* self) {
  dmd_reconstruction_destroy(self->reconstruction);
  self->reconstruction = NULL;
  self->ready = false;
  dmd_initial_state_clear(&self->initial);
  dmd_arena_release(&self->arena);
}

void dmd_playback_clear(dmd_playback* self) {
  drop_reconstruction(self);
  dmd_stored_modes_clear(&self->modes);
  *self = (dmd_playback){0};
}

bool dmd_changes_in_time(const dmd_input* modes) {
  return modes->live || modes->time_count > 1;
}

static bool same_time(double a, double b) {
  return a == b || (isnan(a) && isnan(b));
}

static double frame_time(const dmd_playback* self, const dmd_session* session) {
  return self->modes.channels != NULL  ? NAN
         : isnan(session->update.time) ? self->times[0]
                                       : session->update.time;
}

// It comes last.
static void ask_for_control(dmd_scope* scope, const dmd_playback* self, dmd_session* session) {
  if (self->modes.model != NULL && session->request.need == DMD_NEEDS_NOTHING &&
      dmd_find_input(session, "Control") > 0) {
    dmd_ask_for_control(scope, session);
  }
}

// Once the modes are there, asks for the other inputs.
static void ask_for_start(dmd_scope* scope, dmd_playback* self, dmd_session* session) {
  self->read = true;
  const size_t initial = dmd_find_input(session, "InitialCondition");
  if (self->modes.model != NULL && initial > 0) {
    dmd_begin_initial_state(scope, &self->initial, session, &self->modes, initial);
  }
  ask_for_control(scope, self, session);
  session->work_is_due = self->modes.model != NULL;
}

void dmd_playback_begin(dmd_scope* scope, dmd_playback* self, dmd_session* session,
                        const dmd_properties* pending) {
  const dmd_update* update = &session->update;
  const dmd_input* source = &update->inputs[0];
  self->read &= source->change == DMD_UNCHANGED;
  self->ready &= self->read && update->input_count == self->input_count &&
                 !dmd_properties_differ(pending, &session->properties, DMD_COST_VIEW);
  for (size_t i = 1; i < update->input_count; i++) {
    self->ready &= update->inputs[i].change == DMD_UNCHANGED;
  }
  self->input_count = update->input_count;
  self->source = (dmd_input){.live = source->live, .time_count = source->time_count};
  if (dmd_changes_in_time(source) && update->goal == DMD_GOAL_TIMES) {
    return;
  }
  DMD_REQUIRE(scope, dmd_session_run_count(session) == 1, DMD_BAD_INPUT,
              "A reconstruction takes one Modes input.");
  dmd_check_properties(scope, pending);
  dmd_copy_properties(scope, pending, &session->properties);

  const bool timed = dmd_changes_in_time(source) && !isnan(update->time);
  dmd_request request = timed ? dmd_nearest_step(source, update->time) : (dmd_request){.time = NAN};
  self->read &= same_time(request.time, self->source_time);
  if (self->read && self->ready) {
    const dmd_port* port = &session->ports[0];
    session->work_is_due = update->goal != DMD_GOAL_TIMES &&
                           !(port->complete && same_time(port->data.time, frame_time(self, session)));
    if (session->work_is_due) {
      dmd_session_outdate(session);
    }
    return;
  }
  dmd_session_outdate(session);
  drop_reconstruction(self);
  if (self->read) {
    ask_for_start(scope, self, session);
    return;
  }
  dmd_stored_modes_clear(&self->modes);
  self->source_time = request.time;
  request.need = DMD_NEEDS_MODES;
  dmd_session_ask(session, request, "the input");
}

static void take_modes(dmd_scope* scope, dmd_playback* self, dmd_session* session, const dmd_request* asked,
                       const dmd_data* data) {
  if (asked->need == DMD_NEEDS_MODES) {
    dmd_session_share_node(scope, session);
    // If the input is empty, the decomposition has said why.
    if (!dmd_read_record(scope, &self->modes, session, data)) {
      self->read = true;
      return;
    }
    if (dmd_model_has_channels(self->modes.model) && session->update.inputs[0].table &&
        session->world.ranks.size > 1) {
      dmd_request whole = *asked;
      whole.need = DMD_NEEDS_TABLE;
      dmd_session_ask(session, whole, "the input");
      return;
    }
  }
  dmd_find_fields(scope, &self->modes, data);
  dmd_ranks_check(scope);
  ask_for_start(scope, self, session);
}

void dmd_playback_take(dmd_scope* scope, dmd_playback* self, dmd_session* session, const dmd_request* asked,
                       const dmd_data* data) {
  if (asked->input == 0) {
    take_modes(scope, self, session, asked, data);
  } else if (asked->input == dmd_find_input(session, "Control")) {
    self->control = *data;
  } else {
    dmd_take_initial_state(scope, &self->initial, session, &self->modes, asked, data);
    ask_for_control(scope, self, session);
  }
}

static void create(dmd_scope* scope, dmd_playback* self, dmd_session* session) {
  const dmd_properties* properties = &session->properties;
  const dmd_stored_modes* modes = &self->modes;
  const dmd_setting chosen = dmd_get(properties, "Modes");
  int* numbers = DMD_NEW(scope, int, chosen.count);
  for (size_t i = 0; i < chosen.count; i++) {
    numbers[i] = (int)fmax(fmin(chosen.numbers[i], INT_MAX), INT_MIN);
  }
  const double* band = dmd_get(properties, "FrequencyBand").numbers;
  const dmd_reconstruction_settings settings = {
      .modes = numbers,
      .mode_count = chosen.count,
      .frequency_band = {band[0], band[1]},
      .coefficients = (dmd_coefficients)dmd_number(properties, "Coefficients"),
      .run = (int)dmd_number(properties, "Run"),
      .forecast_steps = (int)dmd_number(properties, "ForecastSteps")};
  dmd_pass_local(scope, &session->alone,
                 dmd_reconstruction_create(&session->alone, modes->model, &settings, modes->pieces,
                                           modes->piece_count, &self->reconstruction));
  const bool started = dmd_find_input(session, "InitialCondition") > 0;
  if (dmd_find_input(session, "Control") > 0) {
    const dmd_forcing forcing = dmd_read_new_control(scope, session, modes, &self->control,
                                                     dmd_reconstruction_time(self->reconstruction, 0),
                                                     started ? self->initial.condition.times : NULL);
    dmd_pass_local(scope, &session->alone,
                   dmd_reconstruction_force(&session->alone, self->reconstruction, &forcing));
  }
  if (started) {
    dmd_context* context = modes->channels != NULL ? &session->alone : &session->world;
    dmd_ranks_check(scope);
    dmd_pass_collective(scope, context,
                        dmd_reconstruction_start(context, self->reconstruction, &self->initial.condition));
    dmd_initial_state_clear(&self->initial);
  }

  self->time_count = dmd_reconstruction_time_count(self->reconstruction);
  self->times = dmd_arena_reserve(scope, &self->arena, self->time_count, sizeof(double));
  for (size_t j = 0; j < self->time_count; j++) {
    self->times[j] = dmd_reconstruction_time(self->reconstruction, j) / modes->time_scale;
  }
  dmd_ranks_check(scope);
  self->ready = true;
}

void dmd_playback_finish(dmd_scope* scope, dmd_playback* self, dmd_session* session) {
  if (!self->ready) {
    create(scope, self, session);
  }
  if (session->update.goal == DMD_GOAL_TIMES) {
    return;
  }
  if (self->modes.channels == NULL) {
    dmd_fill_frame(scope, session, &self->modes, self->reconstruction, frame_time(self, session));
  } else {
    dmd_fill_rows(scope, session, &self->modes, self->reconstruction, self->times,
                  session->world.ranks.rank == 0 ? self->time_count : 0);
  }
}
