// Following modes from window to window.
#ifndef DMD_WINDOWED_TRACKS_H
#define DMD_WINDOWED_TRACKS_H

#include "windowed/window.h"

// Gives each mode its track, and turns its shape to lie as that of the track's last mode did. Tracks are
// numbered by falling sum of their energies. Returns how many there are.
size_t dmd_follow_modes(dmd_scope* scope, dmd_window* windows, size_t count);

#endif
