// How many snapshots in a row it takes to tell a structure's state.
#ifndef DMD_IDENTIFY_DELAYS_H
#define DMD_IDENTIFY_DELAYS_H

#include "identify/found.h"

typedef struct dmd_delays {
  size_t least; // with fewer, some state does not show at all
  size_t best;  // with more, the weakest gains no more on the noise than by averaging
} dmd_delays;

// `noise` and `floor` are RMS values in one of the `rows` coordinates.
dmd_delays dmd_delays_for(dmd_scope* scope, const dmd_structure* structure, size_t rows, double noise,
                          double floor);

#endif
