// Transforms whose length is a power of two, for several rows side by side: one in each lane of the
// processor's vectors. That is several times as fast as a library's transform of one row after another.
#ifndef DMD_SUPPORT_FOURIER_LANES_H
#define DMD_SUPPORT_FOURIER_LANES_H

#include "support/matrix.h"

enum { DMD_FOURIER_LANES = 4 };

void dmd_transform_in_lanes(dmd_scope* scope, dmd_cmatrix values);

// Of a periodogram: from zero to Nyquist's, on the grid of the next power of two.
size_t dmd_frequency_count(size_t steps);

// Adds factor times the rows' periodograms. The mean of each is its row's mean square.
void dmd_add_periodograms(dmd_scope* scope, double* power, double factor, dmd_matrix rows);

#endif
