#include "analysis/decomposition.h"

#include "analysis/forcing.h"
#include "input/time_units.h"
#include "support/ranks.h"

#include <string.h>

static void drop_model(dmd_decomposition* self) {
  dmd_lifted_clear(&self->lifted);
  dmd_model_destroy(self->model);
  self->model = NULL;
  self->tabulated = self->shown = false;
}

void dmd_decomposition_clear(dmd_decomposition* self) {
  drop_model(self);
  dmd_reader_clear(&self->reader);
  *self = (dmd_decomposition){0};
}

bool dmd_accumulates(const dmd_properties* properties, const dmd_update* update) {
  return dmd_number(properties, "Accumulate") != 0 || update->inputs[0].live;
}

// A table's ControlColumns are its own only while there is no Control.
static bool inputs_changed(const dmd_decomposition* self, const dmd_session* session) {
  bool changed =
      dmd_session_run_count(session) != self->input_count ||
      (self->reader.channels != NULL && self->has_control != (dmd_find_input(session, "Control") > 0));
  for (size_t i = 0; i < dmd_session_run_count(session); i++) {
    const dmd_change change = session->update.inputs[i].change;
    changed |= change == DMD_REPLACED || (change == DMD_MODIFIED && !self->reader.accumulates);
  }
  return changed;
}

static bool rows_are_times(const dmd_session* session) {
  bool tables = true;
  for (size_t run = 0; run < dmd_session_run_count(session); run++) {
    tables &= session->update.inputs[run].table && session->update.inputs[run].time_count < 2;
  }
  return tables;
}

static size_t shown_group(const dmd_decomposition* self, const dmd_session* session) {
  const dmd_filter* filter = session->filter;
  return filter->shown_group != NULL
             ? filter->shown_group(self->model, session->update.time * self->reader.scale.factor)
             : 0;
}

static bool wants_fields(const dmd_session* session) {
  return session->update.goal != DMD_GOAL_TABLES;
}

static bool fields_are_lifted(const dmd_decomposition* self) {
  return self->lifted.port.complete && self->lifted.group == self->group;
}

// Whether the steps of a simulation call for a fit. Its own call at each step costs none unless SolveEvery
// says so; updates that follow within the step come from those who want a result.
static bool steps_call_for_fit(dmd_decomposition* self, const dmd_session* session) {
  const size_t count = dmd_reader_step_count(&self->reader);
  const size_t every = dmd_count(&session->properties, "SolveEvery");
  const bool regular = self->reader.accumulation.taken && every > 0 && count % every == 0;
  if (session->update.goal == DMD_GOAL_STEP) {
    self->delivered_steps = count;
    return regular;
  }
  // Fields cannot be lifted once the basis has moved on.
  const bool lacks_fields = self->model != NULL && wants_fields(session) && !fields_are_lifted(self);
  return regular || self->fit_is_due ||
         (count != self->fitted_steps && (every == 0 || count == self->delivered_steps || lacks_fields));
}

static void check_time_rises(dmd_scope* scope, const dmd_accumulation* accumulation) {
  DMD_REQUIRE(
      scope, accumulation->seen != 1 || accumulation->stalled < 2, DMD_BAD_INPUT,
      "The input's time stays at %.10g from step to step, so only the first counts. Give each step its "
      "time, or its number as the time.",
      accumulation->last_seen);
}

// Once nothing more is needed, settles what the end of the update has to do.
static void plan(dmd_scope* scope, dmd_decomposition* self, dmd_session* session) {
  if (session->request.need != DMD_NEEDS_NOTHING) {
    return;
  }
  self->read = true;
  // Its times are converted to the input's, which a first step tells.
  if (self->control_is_due && self->reader.basis != NULL) {
    self->fit_is_due = true;
    self->control_is_due = self->has_control;
    if (self->has_control) {
      dmd_session_outdate(session);
      dmd_ask_for_control(scope, session);
      return;
    }
    dmd_drop_control(&self->reader);
  }
  const bool delivery = session->update.goal == DMD_GOAL_STEP;
  if (self->model != NULL && !self->fit_is_due) {
    const size_t group = shown_group(self, session);
    self->shown &= group == self->group;
    self->group = group;
  }
  const bool fit =
      self->reader.accumulates ? steps_call_for_fit(self, session) : self->fit_is_due || self->model == NULL;
  if (self->reader.accumulates && !delivery) {
    check_time_rises(scope, &self->reader.accumulation);
  }
  if (fit) {
    self->fit_is_due = true;
    drop_model(self);
    dmd_session_outdate(session);
  }
  const bool ports_are_due = !self->tabulated || (wants_fields(session) && !self->shown);
  session->work_is_due = fit || (self->model != NULL && !delivery && ports_are_due);
}

void dmd_decomposition_begin(dmd_scope* scope, dmd_decomposition* self, dmd_session* session,
                             const dmd_properties* pending) {
  const bool accumulates = dmd_accumulates(pending, &session->update);
  session->repeats_are_silent = accumulates;
  self->read &= !inputs_changed(self, session);
  const size_t control = dmd_find_input(session, "Control");
  self->control_is_due |= control > 0
                              ? !self->has_control || session->update.inputs[control].change != DMD_UNCHANGED
                              : self->has_control;
  self->has_control = control > 0;
  self->reader.accumulation.modified |= session->update.inputs[0].change != DMD_UNCHANGED;
  if (session->update.goal == DMD_GOAL_TIMES) {
    return;
  }
  // Before the input is read, which may take hours.
  dmd_check_properties(scope, pending);
  const bool logarithmic = strcmp(dmd_text(pending, "Kernel"), "Logarithmic") == 0;
  self->read &= accumulates == self->reader.accumulates && logarithmic == self->reader.logarithmic &&
                !dmd_properties_differ(pending, &session->properties, DMD_COST_READ);
  self->read =
      self->read && (accumulates || dmd_basis_serves_rank(self->reader.basis, dmd_count(pending, "Rank")));
  self->fit_is_due |= dmd_properties_differ(pending, &session->properties, DMD_COST_FIT);
  // Without Control they are the input's own, and settle what its channels are.
  const bool other_columns = dmd_property_differs(pending, &session->properties, "ControlColumns");
  self->read &= self->has_control || self->reader.channels == NULL || !other_columns;
  self->control_is_due |=
      self->has_control && (other_columns || dmd_property_differs(pending, &session->properties, "TimeStep"));
  self->shown &= !dmd_properties_differ(pending, &session->properties, DMD_COST_VIEW);
  dmd_copy_properties(scope, pending, &session->properties);
  const dmd_view view = {.credible_level = dmd_number(pending, "CredibleLevel"),
                         .reference_length = dmd_number(pending, "ReferenceLength"),
                         .reference_velocity = dmd_number(pending, "ReferenceVelocity"),
                         .continuous_plane = dmd_number(pending, "Plane") != 0};
  self->tabulated &= view.credible_level == self->view.credible_level &&
                     view.reference_length == self->view.reference_length &&
                     view.reference_velocity == self->view.reference_velocity &&
                     view.continuous_plane == self->view.continuous_plane;

  if (!self->read) {
    dmd_session_outdate(session);
    dmd_decomposition_clear(self);
    self->input_count = dmd_session_run_count(session);
    self->has_control = self->control_is_due = control > 0;
    self->reader.accumulates = accumulates;
    self->reader.logarithmic = logarithmic;
    self->read = accumulates;
  }
  self->view = view;
  DMD_REQUIRE(
      scope,
      dmd_get(pending, "ControlColumns").count == 0 || self->has_control ||
          (!accumulates && rows_are_times(session)),
      DMD_BAD_SETTING,
      "ControlColumns is set, but the input is no table whose rows are times. Connect the forcing's table "
      "as Control, or clear ControlColumns.");
  if (accumulates) {
    dmd_begin_accumulating(scope, &self->reader, session);
  } else if (!self->read) {
    (rows_are_times(session) ? dmd_begin_tables : dmd_begin_reading)(scope, &self->reader, session);
  }
  plan(scope, self, session);
}

void dmd_decomposition_take(dmd_scope* scope, dmd_decomposition* self, dmd_session* session,
                            const dmd_request* asked, const dmd_data* data) {
  if (asked->input >= self->input_count) {
    dmd_take_control(scope, &self->reader, session, data);
    dmd_ranks_check(scope);
    self->control_is_due = false;
  } else if (self->reader.accumulates) {
    dmd_take_accumulating(scope, &self->reader, session, asked, data);
  } else if (asked->need == DMD_NEEDS_TABLE) {
    dmd_take_table(scope, &self->reader, session, asked, data);
    // Each rank reads alone, and none may go on if another has stopped.
    dmd_ranks_check(scope);
  } else {
    dmd_take_reading(scope, &self->reader, session, asked, data);
  }
  plan(scope, self, session);
}

static void fit(dmd_scope* scope, dmd_decomposition* self, dmd_session* session) {
  const dmd_properties* properties = &session->properties;
  dmd_reader* reader = &self->reader;
  dmd_session_stage(session, DMD_READ_END, DMD_FIT_END);
  dmd_progress(scope, 0);
  dmd_ranks_check(scope);
  const dmd_method_call call = {
      .context = dmd_reader_context(reader, session),
      .basis = reader->basis,
      .properties = properties,
      .common = {.rank = (int)dmd_number(properties, "Rank"),
                 .delays = (int)dmd_number(properties, "Delays"),
                 // TimeStep is the spacing of the input's steps, so that Stride changes no frequency.
                 .time_step = dmd_number(properties, "TimeStep") * dmd_number(properties, "Stride"),
                 .subtract_mean = dmd_number(properties, "SubtractMean") != 0,
                 .stable = dmd_number(properties, "Stable") != 0,
                 .forcing = reader->forcing.input_count > 0 ? &reader->forcing : NULL,
                 .unscaled = dmd_number(properties, "Scaling") != 0}};
  // Ranks that each fit a table alone may still be stopped apart.
  const dmd_status status =
      dmd_session_agree(session, call.context, session->filter->fit(&call, &self->model));
  char message[DMD_MESSAGE_SIZE];
  memcpy(message, session->world.message, sizeof message);
  const char* checkpoint = dmd_text(properties, "CheckpointFile");
  if (reader->accumulates && checkpoint[0] != '\0') {
    // It follows the fit, which may reorder the basis, and is written even if that fails.
    dmd_basis_checkpoint(&session->world, reader->basis, checkpoint);
  }
  if (status == DMD_OK) {
    return;
  }
  drop_model(self);
  // That may have struck while the basis was being rewritten.
  self->read &= reader->accumulates || status != DMD_NO_MEMORY;
  if (!reader->accumulates || status != DMD_TOO_FEW_STEPS) {
    memcpy(session->world.message, message, sizeof message);
    dmd_pass_collective(scope, &session->world, status);
  }
}

// Beside a table's times, if those are dates.
static void add_dates(dmd_scope* scope, dmd_port* port, const dmd_reader* reader) {
  const dmd_data_array* column = dmd_data_find(&port->data, "Time");
  if (column == NULL || reader->time_units[0] == '\0') {
    return;
  }
  const size_t count = column->tuples;
  double* times = dmd_copy_doubles(scope, &scope->scratch, column);
  for (size_t row = 0; row < count; row++) {
    times[row] /= reader->scale.factor;
  }
  const char** dates =
      dmd_format_dates(scope, &scope->scratch, times, count, reader->time_units, reader->calendar);
  if (dates != NULL) {
    dmd_port_add_texts(scope, port, DMD_ON_ROWS, "Date", dates, count);
  }
}

static void tabulate(dmd_scope* scope, const dmd_decomposition* self, dmd_session* session) {
  const char* const* names = session->filter->ports;
  for (size_t port = 1; names[port] != NULL && session->world.ranks.rank == 0; port++) {
    dmd_port_start(scope, &session->ports[port], &(dmd_data_block){0}, 1);
    dmd_port_add_table(scope, &session->ports[port], &session->alone, DMD_ON_ROWS, self->model, names[port],
                       &self->view);
    if (dmd_number(&session->properties, "TimeStep") == 0) {
      add_dates(scope, &session->ports[port], &self->reader);
    }
    dmd_port_complete(scope, &session->ports[port]);
  }
}

void dmd_decomposition_finish(dmd_scope* scope, dmd_decomposition* self, dmd_session* session) {
  if (self->fit_is_due) {
    self->fit_is_due = false;
    self->fitted_steps = dmd_reader_step_count(&self->reader);
    if (self->reader.accumulates && self->fitted_steps == 0) {
      return;
    }
    fit(scope, self, session);
  }
  if (self->model == NULL) {
    return;
  }
  // A failure from here on empties the ports.
  const bool tabulated = self->tabulated;
  self->tabulated = self->shown = false;
  self->group = shown_group(self, session);
  if (!tabulated) {
    tabulate(scope, self, session);
  }
  if (wants_fields(session) && !fields_are_lifted(self)) {
    dmd_session_stage(session, DMD_FIT_END, 1);
    dmd_progress(scope, 0);
    dmd_port_clear(&session->ports[0]);
    dmd_lift_fields(scope, &self->lifted, session, &self->reader, self->model, self->group);
  }
  dmd_fill_modes_port(scope, session, &self->reader, self->model,
                      wants_fields(session) ? &self->lifted : NULL);
  dmd_ranks_check(scope);
  self->tabulated = true;
  self->shown = wants_fields(session);
}
