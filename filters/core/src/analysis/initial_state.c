#include "analysis/initial_state.h"

#include "input/coverage.h"
#include "input/rows.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

void dmd_initial_state_clear(dmd_initial_state* self) {
  dmd_arena_release(&self->arena);
  *self = (dmd_initial_state){0};
}

static void ask(const dmd_initial_state* self, dmd_session* session, const dmd_stored_modes* modes,
                dmd_need need, size_t input) {
  const size_t step = self->condition.step_count * modes->stride;
  const bool timed = self->steps.count > 0;
  const dmd_request request = {.need = need,
                               .input = input,
                               .time = timed ? self->steps.times[step] : NAN,
                               .chosen = self->needed.arrays,
                               .chosen_count = self->needed.count,
                               .listed = timed ? self->steps.listed[step] : 0};
  dmd_session_ask(session, request, "step %zu of InitialCondition", step);
}

void dmd_begin_initial_state(dmd_scope* scope, dmd_initial_state* self, dmd_session* session,
                             const dmd_stored_modes* modes, size_t input) {
  const dmd_input* source = &session->update.inputs[input];
  const size_t delays = dmd_model_delays(modes->model);
  dmd_initial_state_clear(self);
  self->values = dmd_arena_allocate(scope, &self->arena, delays * modes->piece_count, sizeof(dmd_values));
  self->times = dmd_arena_allocate(scope, &self->arena, delays, sizeof(double));
  self->condition = (dmd_initial_condition){
      .values = self->values, .fill_values = modes->fill_values, .fill_value_count = modes->fill_value_count};
  self->wanted = delays;
  if (modes->channels != NULL) {
    DMD_REQUIRE(scope, source->table, DMD_BAD_INPUT,
                "The model was fitted to a table, so InitialCondition must be a table with its columns.");
    dmd_session_ask(session, (dmd_request){.need = DMD_NEEDS_TABLE, .input = input, .time = NAN},
                    "InitialCondition");
    return;
  }
  self->steps = dmd_distinct_steps(scope, &self->arena, source, (const double[]){0, 0});
  const size_t offered = self->steps.count > 0 ? (self->steps.count - 1) / modes->stride + 1 : 1;
  self->wanted = offered < delays ? offered : delays;
  self->condition.times = self->steps.count > 0 ? self->times : NULL;
  ask(self, session, modes, DMD_NEEDS_SURVEY, input);
}

// Collective. The arrays that have modes on any rank.
static dmd_array_set fitted_arrays(dmd_scope* scope, dmd_arena* arena, const dmd_stored_modes* modes) {
  const size_t count = dmd_model_array_count(modes->model);
  double* held = DMD_NEW(scope, double, count* DMD_ON_NOTHING);
  for (size_t p = 0; p < modes->piece_count; p++) {
    size_t a = 0;
    while (strcmp(dmd_model_array_name(modes->model, a), modes->places[p].name) != 0) {
      a++;
    }
    held[modes->places[p].association * count + a] = 1;
  }
  dmd_ranks_maximum(scope, held, count * DMD_ON_NOTHING);
  dmd_array_set selection = {dmd_arena_allocate(scope, arena, count * DMD_ON_NOTHING, sizeof(dmd_data_array)),
                             0};
  for (size_t i = 0; i < count * DMD_ON_NOTHING; i++) {
    if (held[i] > 0) {
      selection.arrays[selection.count++] = (dmd_data_array){
          .name = dmd_model_array_name(modes->model, i % count), .association = (dmd_association)(i / count)};
    }
  }
  return selection;
}

// A block without the array gives no values.
static dmd_values match_piece(dmd_scope* scope, dmd_arena* arena, const dmd_array_index* index,
                              const dmd_data_array* place) {
  const dmd_data_array* found = dmd_look_up(index, place->association, place->name, place->block);
  if (found == NULL) {
    return (dmd_values){0};
  }
  DMD_REQUIRE(scope, found->tuples == place->tuples && found->components == place->components, DMD_BAD_INPUT,
              "The array \"%s\" of InitialCondition has %zu tuples of %zu, and the modes have %zu of %zu. "
              "Resample it onto the modes' mesh.",
              place->name, found->tuples, found->components, place->tuples, place->components);
  return (dmd_values){
      .data = dmd_arena_copy(scope, arena, found->values, dmd_array_bytes(found), 1),
      .type = found->type,
      .valid = found->valid != NULL ? dmd_arena_copy(scope, arena, found->valid, found->tuples, 1) : NULL};
}

static void take_step(dmd_scope* scope, dmd_initial_state* self, const dmd_stored_modes* modes,
                      const dmd_request* asked, const dmd_data* data) {
  const size_t step = self->condition.step_count;
  if (step == 0) {
    DMD_REQUIRE(scope, data->block_count == modes->block_count, DMD_BAD_INPUT,
                "InitialCondition has %zu blocks, and the modes have %zu. Resample it onto the modes' mesh.",
                data->block_count, modes->block_count);
    self->shape = dmd_shape_of(scope, &self->arena, &self->selection, data);
  }
  dmd_data_array* pieces = dmd_gather(scope, &self->shape, data, asked->step);
  dmd_flag_pieces(scope, NULL, data, pieces, self->shape.place_count);
  const dmd_data gathered = {.arrays = pieces, .array_count = self->shape.place_count};
  const dmd_array_index index = dmd_index_arrays(scope, &gathered);
  for (size_t p = 0; p < modes->piece_count; p++) {
    self->values[step * modes->piece_count + p] = match_piece(scope, &self->arena, &index, &modes->places[p]);
  }
  self->times[step] = asked->time * modes->time_scale;
  self->condition.step_count++;
}

typedef struct table_call {
  dmd_initial_state* self;
  const dmd_stored_modes* modes;
  const dmd_data* table;
} table_call;

static void take_rows(dmd_scope* scope, void* arguments) {
  const table_call* call = arguments;
  dmd_initial_state* self = call->self;
  const dmd_stored_modes* modes = call->modes;
  const dmd_row_settings settings = {.columns = modes->channels,
                                     .column_count = modes->channel_count,
                                     .time_column = modes->time_column,
                                     .time_may_be_absent = true,
                                     .time_units = modes->time_units};
  const dmd_table_rows rows = dmd_read_rows(scope, call->table, 1, &settings);
  DMD_REQUIRE(scope, rows.channel_count == modes->channel_count, DMD_BAD_INPUT,
              "Its columns make %zu channels, and the model has %zu.", rows.channel_count,
              modes->channel_count);
  self->condition.times = modes->time_column[0] != '\0' && rows.time_column[0] != '\0' ? self->times : NULL;
  for (size_t row = 0, step = 0; row < rows.count && step < self->wanted; row += modes->stride, step++) {
    const double* values = rows.values + row * rows.channel_count;
    self->values[step] =
        (dmd_values){.data = dmd_arena_copy(scope, &self->arena, values, rows.channel_count, sizeof *values),
                     .type = DMD_FLOAT64};
    self->times[step] = rows.times[row] * modes->time_scale;
    self->condition.step_count++;
  }
}

void dmd_take_initial_state(dmd_scope* scope, dmd_initial_state* self, dmd_session* session,
                            const dmd_stored_modes* modes, const dmd_request* asked, const dmd_data* data) {
  if (asked->need == DMD_NEEDS_TABLE) {
    const dmd_status status = dmd_run(&session->alone, take_rows, &(table_call){self, modes, data});
    DMD_REQUIRE(scope, status == DMD_OK, status, "InitialCondition cannot be used. %s",
                session->alone.message);
    return;
  }
  if (asked->need == DMD_NEEDS_SURVEY) {
    const dmd_inventory inventory = dmd_take_inventory(scope, &scope->scratch, data, false);
    self->selection = fitted_arrays(scope, &self->arena, modes);
    dmd_describe_arrays(scope, &self->arena, &inventory, &session->properties, asked->step, &self->selection);
    self->needed = dmd_needed_arrays(scope, &self->arena, &self->selection, &session->properties);
  } else {
    take_step(scope, self, modes, asked, data);
  }
  if (self->condition.step_count < self->wanted) {
    ask(self, session, modes, DMD_NEEDS_STEP, asked->input);
  }
}
