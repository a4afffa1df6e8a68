// The port of a reconstruction. Times are on the scale of the input that was decomposed.
#ifndef DMD_ANALYSIS_FRAMES_H
#define DMD_ANALYSIS_FRAMES_H

#include "analysis/stored_modes.h"

// The arrays of a mesh at one time.
void dmd_fill_frame(dmd_scope* scope, dmd_session* session, const dmd_stored_modes* modes,
                    const dmd_reconstruction* reconstruction, double time);

// A table with a row for each time. Without times it has no columns.
void dmd_fill_rows(dmd_scope* scope, dmd_session* session, const dmd_stored_modes* modes,
                   const dmd_reconstruction* reconstruction, const double* times, size_t count);

#endif
