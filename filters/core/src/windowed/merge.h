// A mode whose frequency or growth rate changes within a window is fitted as several, of like shape and with
// eigenvalues that the window cannot tell apart. None of those is a rate that the flow had, but their sum is
// the mode.
#ifndef DMD_WINDOWED_MERGE_H
#define DMD_WINDOWED_MERGE_H

#include "model/model.h"

// A parabola over the steps of a model of one run. It falls to 0 half a step outside them.
double* dmd_window_taper(dmd_scope* scope, const dmd_model* model);

// count x steps
dmd_cmatrix dmd_free_runs(dmd_scope* scope, const dmd_model* model);

// One mode for each such group, with the rates that the group's sum has about the middle.
dmd_fit dmd_merge_modes(dmd_scope* scope, const dmd_model* model);

#endif
