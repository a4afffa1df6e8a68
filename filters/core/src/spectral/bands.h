// Confidence bands for the eigenvalues of a cross-spectral matrix that is estimated from blocks.
#ifndef DMD_SPECTRAL_BANDS_H
#define DMD_SPECTRAL_BANDS_H

#include "spectral/blocks.h"

// All three are modes x frequencies.
void dmd_find_bands(const dmd_blocks* blocks, double level, dmd_matrix power, dmd_matrix low,
                    dmd_matrix high);

#endif
