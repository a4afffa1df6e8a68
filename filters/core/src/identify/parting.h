// Too few lags merge a mode with the background that shares its shape. Where the channels are too many for
// more, one mode's own coefficient can still afford them.
#ifndef DMD_IDENTIFY_PARTING_H
#define DMD_IDENTIFY_PARTING_H

#include "identify/broad.h"
#include "identify/periodogram.h"

// Tries the modes that make the highest peaks in the spectrum.
void dmd_part_from_background(dmd_scope* scope, dmd_driven_fit* self, const dmd_scanner* scanner);

#endif
