// A filter that fits a model. It decides when to read, to fit, to lift and to tabulate.
#ifndef DMD_ANALYSIS_DECOMPOSITION_H
#define DMD_ANALYSIS_DECOMPOSITION_H

#include "analysis/modes_port.h"

// All zeros has read nothing.
typedef struct dmd_decomposition {
  dmd_reader reader;
  size_t input_count; // on port 0
  bool has_control, control_is_due;
  bool read; // whether the reader holds the inputs as they are

  dmd_model* model;
  bool fit_is_due;
  size_t fitted_steps;    // at the last fit, even one that failed
  size_t delivered_steps; // at the last DMD_GOAL_STEP

  dmd_lifted lifted;
  dmd_view view;  // of the tables in the ports
  bool tabulated; // on every rank, though only the first holds them
  size_t group;   // of fields, that this update shows
  bool shown;     // whether port 0 is as the view settings ask
} dmd_decomposition;

void dmd_decomposition_clear(dmd_decomposition* self);

bool dmd_accumulates(const dmd_properties* properties, const dmd_update* update);

// The three calls of an update, of which the first does not communicate.
void dmd_decomposition_begin(dmd_scope* scope, dmd_decomposition* self, dmd_session* session,
                             const dmd_properties* pending);
void dmd_decomposition_take(dmd_scope* scope, dmd_decomposition* self, dmd_session* session,
                            const dmd_request* asked, const dmd_data* data);
void dmd_decomposition_finish(dmd_scope* scope, dmd_decomposition* self, dmd_session* session);

#endif
