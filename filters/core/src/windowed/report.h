// The tables and fields of fitted windows.
#ifndef DMD_WINDOWED_REPORT_H
#define DMD_WINDOWED_REPORT_H

#include "windowed/window.h"

// The model describes the whole record, and the modes have their tracks.
void dmd_report_windows(dmd_scope* scope, dmd_model* model, const dmd_window* windows, size_t count,
                        size_t track_count, double credible_level);

#endif
