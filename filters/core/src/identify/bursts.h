// A line that lives briefly at one end of a run may be a burst of the background. In a coloured background a
// burst has a colour of its own, so the misfit beside the line does not tell the level under it.
#ifndef DMD_IDENTIFY_BURSTS_H
#define DMD_IDENTIFY_BURSTS_H

#include "identify/exponentials.h"

// That level is known as well as the levels of the line's band agree at other times. They are taken for an
// inverse chi-squared variable, and this is the inverse of its degrees of freedom: 0 for steady noise.
double dmd_burstiness(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit, size_t index);

#endif
