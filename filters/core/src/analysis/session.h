// What every kind of analysis has: its properties, the update under way, its ports and its way to the host.
#ifndef DMD_ANALYSIS_SESSION_H
#define DMD_ANALYSIS_SESSION_H

#include "analysis/filters.h"
#include "analysis/port.h"

typedef struct dmd_session {
  const dmd_filter* filter;
  dmd_properties properties; // as they were when the update began
  dmd_update update;
  dmd_request request;
  char step_names[2][128]; // in turn, so that a request's name lasts while the next is made
  bool work_is_due;        // at the end of the update, which is then collective
  dmd_port ports[DMD_MOST_PORTS];

  dmd_context* host;
  dmd_context world;
  dmd_context alone; // for work on data that each rank holds whole
  int threads;       // this rank's share of its node
  double stage[2];
  double progress;

  bool repeats_are_silent;
  size_t said_count;
  uint32_t said[256]; // a hash of each kind of message
} dmd_session;

// Where reading and fitting end on the progress bar.
#define DMD_READ_END 0.6
#define DMD_FIT_END 0.9

void dmd_session_begin(dmd_session* session, const dmd_update* update);

// Makes `world` and `alone` lead to this host.
void dmd_session_connect(dmd_session* session, dmd_context* host);

// Collective. Takes this rank's share of its node's cores; until then each of several ranks uses one thread.
// Returns the number of ranks on the fullest node.
size_t dmd_session_share_node(dmd_scope* scope, dmd_session* session);

// Maps the progress of what follows onto this part of the bar.
void dmd_session_stage(dmd_session* session, double begin, double end);

bool dmd_session_is_news(dmd_session* session, const char* message);

// Makes the next request. The step's name is printed from the format.
void dmd_session_ask(dmd_session* session, dmd_request request, const char* format, ...) DMD_PRINTF(3, 4);

// Empties the ports, and has the next request tell the host.
void dmd_session_outdate(dmd_session* session);

// The inputs on port 0, which come first.
size_t dmd_session_run_count(const dmd_session* session);

// Collective. The status of a call with either context, as `world` would have had it.
dmd_status dmd_session_agree(dmd_session* session, const dmd_context* context, dmd_status status);

#endif
