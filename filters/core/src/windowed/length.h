// How long the windows are.
#ifndef DMD_WINDOWED_LENGTH_H
#define DMD_WINDOWED_LENGTH_H

#include "windowed/window.h"

enum { DMD_LEAST_WINDOW = 3, DMD_PROBES = 5 };

// The shortest that holds a few cycles of the slowest strong oscillation, and in which noise leaves its
// frequency clear. It fits the probes to learn that; release them even after a failure.
size_t dmd_choose_window_length(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings,
                                dmd_window probes[DMD_PROBES]);

// The first step and the number of steps of the longest run.
dmd_window dmd_longest_run(const dmd_timeline* timeline);

#endif
