// The discrete Fourier transform, X[k] = sum over j of x[j] exp(-2 pi i j k / length), with no scaling.
#ifndef DMD_SUPPORT_FOURIER_H
#define DMD_SUPPORT_FOURIER_H

#include "support/matrix.h"

// The least length at or above this one with no prime factor above 5. Any other is right too, but a prime
// factor p costs p products a value.
size_t dmd_fast_fourier_length(size_t least);

// In place.
void dmd_fourier_transform(dmd_scope* scope, double complex* values, size_t length);

// Each row of a contiguous matrix, in place. Faster than one at a time.
void dmd_fourier_transform_rows(dmd_scope* scope, dmd_cmatrix values);

#endif
