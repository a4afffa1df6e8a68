// The discrete Fourier transform, X[k] = sum over j of x[j] exp(-2 pi i j k / length), with no scaling.
#ifndef DMD_SUPPORT_FOURIER_H
#define DMD_SUPPORT_FOURIER_H

#include "support/matrix.h"

// Read-only once made, so the tasks of a parallel loop may share one.
typedef struct dmd_fourier_plan {
  size_t length;
} dmd_fourier_plan;

// The least length at or above this one with no prime factor above 5.
size_t dmd_fast_fourier_length(size_t least);

// Any length above 0 is right, but a prime factor p costs p products a value.
dmd_fourier_plan dmd_plan_fourier(dmd_scope* scope, size_t length);

// Transforms plan->length values in place.
void dmd_fourier_transform(dmd_scope* scope, const dmd_fourier_plan* plan, double complex* values);

// Transforms each row of a contiguous matrix of plan->length columns in place. Faster than one at a time.
void dmd_fourier_transform_rows(dmd_scope* scope, const dmd_fourier_plan* plan, dmd_cmatrix values);

#endif
