// Power against frequency, on any stamps.
#ifndef DMD_IDENTIFY_PERIODOGRAM_H
#define DMD_IDENTIFY_PERIODOGRAM_H

#include "identify/clock.h"
#include "support/fourier.h"

// The matched filters for exp((growth + i frequency) t), at twice as many frequencies as can be told apart.
typedef struct dmd_scanner {
  const dmd_clock* clock;
  size_t length; // of the transform
  double growth;
  double reach;      // in time, from the end of a run at which the filters are largest
  double spacing;    // of the grid that the steps are spread on
  size_t count;      // of frequencies, from 0 to half a cycle in the usual lapse
  double resolution; // between them, in radians
} dmd_scanner;

dmd_scanner dmd_scanner_for(const dmd_clock* clock, double growth);

// The mean over channels and runs, which for white noise is its variance.
double* dmd_periodogram(dmd_scope* scope, const dmd_scanner* scanner, dmd_matrix values);

// Noise that swells and fades tells only as much as steady noise would in so many times fewer steps.
double dmd_unsteadiness(dmd_matrix values);

// The band of any width that stands out most from the rest of a periodogram that should be flat.
typedef struct dmd_bump {
  double frequency, width;
  double share;    // of all power
  double surprise; // less what the search accounts for
} dmd_bump;

dmd_bump dmd_strongest_bump(dmd_scope* scope, const dmd_scanner* scanner, dmd_matrix values, double widest);

#endif
