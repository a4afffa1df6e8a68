#include "analysis/session.h"

#include "support/ranks.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static bool pass_progress(void* user, double fraction) {
  dmd_session* session = user;
  const double* stage = session->stage;
  session->progress = fmax(session->progress, stage[0] + (stage[1] - stage[0]) * fmin(fraction, 1));
  return session->host->progress == NULL || session->host->progress(session->host->user, session->progress);
}

static void pass_warning(void* user, const char* message) {
  dmd_session* session = user;
  const dmd_context* host = session->host;
  if (host->warn != NULL && host->ranks.rank == 0 && dmd_session_is_news(session, message)) {
    host->warn(host->user, message);
  }
}

static void set_threads(dmd_session* session) {
  const dmd_context* host = session->host;
  const int share = session->threads > 0 ? session->threads : 1;
  session->world.threads = session->alone.threads =
      host->threads == 0 && host->ranks.size > 1 ? share : host->threads;
}

void dmd_session_begin(dmd_session* session, const dmd_update* update) {
  session->update = *update;
  session->request = (dmd_request){0};
  session->work_is_due = false;
  session->progress = 0;
  dmd_session_stage(session, 0, 1);
}

void dmd_session_connect(dmd_session* session, dmd_context* host) {
  session->host = host;
  session->world.ranks = host->ranks;
  session->world.user = session->alone.user = session;
  session->world.progress = session->alone.progress = pass_progress;
  session->world.warn = session->alone.warn = pass_warning;
  set_threads(session);
}

size_t dmd_session_share_node(dmd_scope* scope, dmd_session* session) {
  const dmd_node_share share = dmd_share_node(scope);
  session->threads = share.threads;
  set_threads(session);
  return (size_t)share.ranks;
}

void dmd_session_stage(dmd_session* session, double begin, double end) {
  session->stage[0] = begin;
  session->stage[1] = end;
}

// Messages of one kind differ only in their numbers. The hash is FNV-1a.
static uint32_t kind_of(const char* message) {
  uint32_t hash = 2166136261U;
  for (; *message != '\0'; message++) {
    hash = strchr("0123456789.+-e", *message) != NULL ? hash : (hash ^ (unsigned char)*message) * 16777619U;
  }
  return hash;
}

bool dmd_session_is_news(dmd_session* session, const char* message) {
  if (!session->repeats_are_silent) {
    session->said_count = 0;
    return true;
  }
  const uint32_t kind = kind_of(message);
  for (size_t i = 0; i < session->said_count; i++) {
    if (session->said[i] == kind) {
      return false;
    }
  }
  if (session->said_count < sizeof session->said / sizeof kind) {
    session->said[session->said_count++] = kind;
  }
  return true;
}

void dmd_session_ask(dmd_session* session, dmd_request request, const char* format, ...) {
  char* name = session->step_names[session->request.step == session->step_names[0]];
  va_list values;
  va_start(values, format);
  (void)vsnprintf(name, sizeof *session->step_names, format, values);
  va_end(values);
  request.step = name;
  request.outdated = session->request.outdated;
  session->request = request;
}

void dmd_session_outdate(dmd_session* session) {
  for (size_t port = 0; port < DMD_MOST_PORTS; port++) {
    dmd_port_clear(&session->ports[port]);
  }
  session->request.outdated = true;
}

size_t dmd_session_run_count(const dmd_session* session) {
  size_t count = 0;
  while (count < session->update.input_count && session->update.inputs[count].port == 0) {
    count++;
  }
  return count;
}

dmd_status dmd_session_agree(dmd_session* session, const dmd_context* context, dmd_status status) {
  if (context == &session->world) {
    return status;
  }
  memcpy(session->world.message, context->message, DMD_MESSAGE_SIZE);
  return dmd_context_agree(&session->world, status);
}
