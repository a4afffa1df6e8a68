// The filter that turns stored modes back into a series.
#ifndef DMD_ANALYSIS_PLAYBACK_H
#define DMD_ANALYSIS_PLAYBACK_H

#include "analysis/initial_state.h"

// All zeros has read nothing.
typedef struct dmd_playback {
  dmd_input source; // without its times
  double source_time;
  size_t input_count;
  bool read; // whether the modes are those of the input, which may be empty
  dmd_stored_modes modes;

  dmd_arena arena;
  dmd_reconstruction* reconstruction;
  dmd_initial_state initial;
  dmd_data control; // until the update ends
  bool ready;       // whether the reconstruction is as the settings and inputs ask
  double* times;    // on the input's scale
  size_t time_count;
} dmd_playback;

void dmd_playback_clear(dmd_playback* self);

// In situ, or from a series of saved files, each step brings a model of its own.
bool dmd_changes_in_time(const dmd_input* modes);

// The three calls of an update, of which the first does not communicate.
void dmd_playback_begin(dmd_scope* scope, dmd_playback* self, dmd_session* session,
                        const dmd_properties* pending);
void dmd_playback_take(dmd_scope* scope, dmd_playback* self, dmd_session* session, const dmd_request* asked,
                       const dmd_data* data);
void dmd_playback_finish(dmd_scope* scope, dmd_playback* self, dmd_session* session);

#endif
