// The first steps of an input, as the state that a reconstruction runs forward from.
#ifndef DMD_ANALYSIS_INITIAL_STATE_H
#define DMD_ANALYSIS_INITIAL_STATE_H

#include "analysis/shape.h"
#include "analysis/steps.h"
#include "analysis/stored_modes.h"

// All zeros holds nothing.
typedef struct dmd_initial_state {
  dmd_arena arena;
  dmd_initial_condition condition; // whole once nothing more is asked for
  dmd_values* values;
  double* times;
  dmd_steps steps;
  size_t wanted;
  dmd_array_set selection;
  dmd_array_set needed; // of the host
  dmd_shape shape;
} dmd_initial_state;

void dmd_initial_state_clear(dmd_initial_state* self);

// Makes its requests of an input through the session. Taking is collective.
void dmd_begin_initial_state(dmd_scope* scope, dmd_initial_state* self, dmd_session* session,
                             const dmd_stored_modes* modes, size_t input);
void dmd_take_initial_state(dmd_scope* scope, dmd_initial_state* self, dmd_session* session,
                            const dmd_stored_modes* modes, const dmd_request* asked, const dmd_data* data);

#endif
