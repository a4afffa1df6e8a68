#include "analysis/decomposition.h"
#include "analysis/playback.h"

#include <math.h>
#include <string.h>

struct dmd_analysis {
  dmd_arena arena;
  dmd_properties pending; // as they were last set
  dmd_session session;
  // One of the two is in use.
  dmd_decomposition decomposition;
  dmd_playback playback;
  bool updating;
};

static bool decomposes(const dmd_analysis* analysis) {
  return analysis->session.filter->fit != NULL;
}

typedef struct call {
  dmd_analysis* analysis;
  const char* name;
  const void* values;
  size_t count;
  const dmd_data* data;
  const ptrdiff_t* strides;
} call;

static void create(dmd_scope* scope, void* arguments) {
  call* self = arguments;
  const dmd_filter* filter = dmd_find_filter(self->name);
  DMD_REQUIRE(scope, filter != NULL, DMD_BAD_SETTING, "There is no filter \"%s\".", self->name);
  dmd_arena arena = {0};
  dmd_analysis* analysis = self->analysis = dmd_arena_allocate(scope, &arena, 1, sizeof *analysis);
  analysis->arena = arena;
  analysis->session.filter = filter;
  dmd_properties_start(scope, &analysis->pending, filter->groups);
  dmd_properties_start(scope, &analysis->session.properties, filter->groups);
}

dmd_status dmd_analysis_create(dmd_context* context, const char* filter, dmd_analysis** analysis) {
  call arguments = {.name = filter};
  const dmd_status status = dmd_run(context, create, &arguments);
  if (status != DMD_OK) {
    dmd_analysis_destroy(arguments.analysis);
  }
  *analysis = status == DMD_OK ? arguments.analysis : NULL;
  return status;
}

void dmd_analysis_destroy(dmd_analysis* analysis) {
  if (analysis != NULL) {
    dmd_session_outdate(&analysis->session);
    dmd_decomposition_clear(&analysis->decomposition);
    dmd_playback_clear(&analysis->playback);
    dmd_arena_release(&analysis->session.properties.arena);
    dmd_arena_release(&analysis->pending.arena);
    dmd_arena_release(&analysis->arena);
  }
}

static void set_numbers(dmd_scope* scope, void* arguments) {
  const call* self = arguments;
  dmd_set_numbers(scope, &self->analysis->pending, self->name, self->values, self->count);
}

dmd_status dmd_analysis_set_numbers(dmd_context* context, dmd_analysis* analysis, const char* name,
                                    const double* numbers, size_t count) {
  return dmd_run(context, set_numbers,
                 &(call){.analysis = analysis, .name = name, .values = numbers, .count = count});
}

static void set_texts(dmd_scope* scope, void* arguments) {
  const call* self = arguments;
  dmd_set_texts(scope, &self->analysis->pending, self->name, self->values, self->count);
}

dmd_status dmd_analysis_set_texts(dmd_context* context, dmd_analysis* analysis, const char* name,
                                  const char* const* texts, size_t count) {
  return dmd_run(context, set_texts,
                 &(call){.analysis = analysis, .name = name, .values = texts, .count = count});
}

dmd_setting dmd_analysis_get(const dmd_analysis* analysis, const char* name) {
  return dmd_get(&analysis->pending, name);
}

// Runs one call of an update. A failure ends the update.
static dmd_status run(dmd_context* context, dmd_body* body, call* arguments, bool collective) {
  dmd_session* session = &arguments->analysis->session;
  dmd_session_connect(session, context);
  const dmd_status status = (collective ? dmd_run_collective : dmd_run)(&session->world, body, arguments);
  if (status != DMD_OK) {
    memcpy(context->message, session->world.message, sizeof context->message);
    arguments->analysis->updating = false;
    session->request.need = DMD_NEEDS_NOTHING;
  }
  return status;
}

static void check_inputs(dmd_scope* scope, const dmd_session* session) {
  const dmd_update* update = &session->update;
  DMD_REQUIRE(scope, update->input_count > 0 && update->inputs[0].port == 0, DMD_BAD_INPUT,
              "There is no input.");
  for (size_t i = 1; i < update->input_count; i++) {
    const size_t port = update->inputs[i].port;
    DMD_REQUIRE(scope, dmd_filter_input(session->filter->name, port) != NULL, DMD_BAD_INPUT,
                "This filter has no input port %zu.", port);
    DMD_REQUIRE(scope, port > update->inputs[i - 1].port || (port == 0 && update->inputs[i - 1].port == 0),
                DMD_BAD_INPUT, "List the inputs by port, and only on port 0 more than one.");
  }
}

static void begin(dmd_scope* scope, void* arguments) {
  dmd_analysis* analysis = ((call*)arguments)->analysis;
  dmd_session* session = &analysis->session;
  check_inputs(scope, session);
  if (decomposes(analysis)) {
    dmd_decomposition_begin(scope, &analysis->decomposition, session, &analysis->pending);
  } else {
    dmd_playback_begin(scope, &analysis->playback, session, &analysis->pending);
  }
}

dmd_status dmd_analysis_begin(dmd_context* context, dmd_analysis* analysis, const dmd_update* update,
                              dmd_request* request) {
  dmd_session_begin(&analysis->session, update);
  analysis->updating = true;
  const dmd_status status = run(context, begin, &(call){.analysis = analysis}, false);
  *request = analysis->session.request;
  return status;
}

static void require_request(dmd_scope* scope, const dmd_analysis* analysis) {
  DMD_REQUIRE(scope, analysis->session.request.need != DMD_NEEDS_NOTHING, DMD_BAD_INPUT,
              "The analysis has asked for no data.");
}

static void answer(dmd_scope* scope, dmd_analysis* analysis, const dmd_data* data) {
  dmd_session* session = &analysis->session;
  const dmd_request asked = session->request;
  session->request.need = DMD_NEEDS_NOTHING;
  if (decomposes(analysis)) {
    dmd_decomposition_take(scope, &analysis->decomposition, session, &asked, data);
  } else {
    dmd_playback_take(scope, &analysis->playback, session, &asked, data);
  }
}

static void take(dmd_scope* scope, void* arguments) {
  const call* self = arguments;
  require_request(scope, self->analysis);
  answer(scope, self->analysis, self->data);
}

static void take_series(dmd_scope* scope, void* arguments) {
  const call* self = arguments;
  require_request(scope, self->analysis);
  const dmd_request* request = &self->analysis->session.request;
  dmd_data step = *self->data;
  dmd_data_array* arrays = DMD_NEW(scope, dmd_data_array, step.array_count);
  step.arrays = arrays;
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (const size_t input = request->input; request->need != DMD_NEEDS_NOTHING && request->input == input;) {
    for (size_t a = 0; a < step.array_count; a++) {
      arrays[a] = self->data->arrays[a];
      if (arrays[a].values != NULL) {
        arrays[a].values = (const char*)arrays[a].values + self->strides[a] * (ptrdiff_t)request->listed;
      }
    }
    step.time = request->time;
    // A table and modes are still looked at after the call.
    answer(scope, self->analysis, request->need >= DMD_NEEDS_TABLE ? self->data : &step);
    dmd_scratch_rewind(scope, mark);
  }
}

static dmd_status run_take(dmd_context* context, dmd_body* body, call* arguments, dmd_request* request) {
  dmd_session* session = &arguments->analysis->session;
  session->request.outdated = false;
  const dmd_status status = run(context, body, arguments, true);
  *request = session->request;
  return status;
}

dmd_status dmd_analysis_take(dmd_context* context, dmd_analysis* analysis, const dmd_data* data,
                             dmd_request* request) {
  return run_take(context, take, &(call){.analysis = analysis, .data = data}, request);
}

dmd_status dmd_analysis_take_series(dmd_context* context, dmd_analysis* analysis, const dmd_data* first,
                                    const ptrdiff_t* strides, dmd_request* request) {
  return run_take(context, take_series, &(call){.analysis = analysis, .data = first, .strides = strides},
                  request);
}

static void finish(dmd_scope* scope, void* arguments) {
  dmd_analysis* analysis = ((call*)arguments)->analysis;
  dmd_session* session = &analysis->session;
  DMD_REQUIRE(scope, analysis->updating && session->request.need == DMD_NEEDS_NOTHING, DMD_BAD_INPUT,
              "An update can be finished only when it has begun, and needs nothing more.");
  analysis->updating = false;
  if (session->work_is_due && decomposes(analysis)) {
    dmd_decomposition_finish(scope, &analysis->decomposition, session);
  } else if (session->work_is_due) {
    dmd_playback_finish(scope, &analysis->playback, session);
  }
}

dmd_status dmd_analysis_finish(dmd_context* context, dmd_analysis* analysis) {
  const dmd_status status =
      run(context, finish, &(call){.analysis = analysis}, analysis->session.work_is_due);
  if (status != DMD_OK) {
    dmd_session_outdate(&analysis->session);
  }
  return status;
}

const dmd_data* dmd_analysis_output(const dmd_analysis* analysis, size_t port) {
  const dmd_port* ports = analysis->session.ports;
  const bool held = port < DMD_MOST_PORTS && ports[port].complete;
  return held && ports[port].data.array_count > 0 ? &ports[port].data : NULL;
}

const dmd_model* dmd_analysis_model(const dmd_analysis* analysis) {
  return decomposes(analysis) ? analysis->decomposition.model : analysis->playback.modes.model;
}

const double* dmd_analysis_times(const dmd_analysis* analysis, size_t* count) {
  const dmd_playback* playback = &analysis->playback;
  const bool timed =
      playback->ready && playback->modes.channels == NULL && !dmd_changes_in_time(&playback->source);
  *count = timed ? playback->time_count : 0;
  return timed ? playback->times : NULL;
}

bool dmd_analysis_follows_input(const dmd_analysis* analysis, const dmd_update* update) {
  if (update->input_count == 0) {
    return false;
  }
  return decomposes(analysis) ? analysis->session.filter->timed || dmd_accumulates(&analysis->pending, update)
                              : dmd_changes_in_time(&update->inputs[0]);
}

bool dmd_analysis_is_news(dmd_analysis* analysis, const char* message) {
  return dmd_session_is_news(&analysis->session, message);
}
