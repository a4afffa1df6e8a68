// The sum of the periodograms of many rows.
#ifndef DMD_BASIS_ROW_SPECTRA_H
#define DMD_BASIS_ROW_SPECTRA_H

#include "support/matrix.h"

// They run from zero to Nyquist's, on the grid of the next power of two.
size_t dmd_frequency_count(size_t steps);

// A row's periodogram is scaled so that its mean is the row's mean square.
void dmd_add_periodograms(dmd_scope* scope, double* power, double factor, dmd_matrix rows);

#endif
