// Singular values and right vectors of a store's weighted columns. All ranks get the same.
#ifndef DMD_BASIS_SPECTRUM_H
#define DMD_BASIS_SPECTRUM_H

#include "basis/sketch.h"

// Of the last columns of a store, given their Gram matrix.
dmd_spectrum dmd_spectrum_of_gram(dmd_scope* scope, dmd_matrix gram);

// Whether a Gram matrix's rounding errors would show in the `wanted` leading directions. 0 wants those that
// it shows to be above the noise.
bool dmd_spectrum_is_coarse(const dmd_spectrum* spectrum, const dmd_sketch* sketch, size_t wanted);

// Orthogonalises a second time from the stored values, which is as accurate as their thin SVD.
// The spectrum's first column is the store's, times `reference_scale`, if it has them all.
dmd_spectrum dmd_spectrum_refine(dmd_scope* scope, const dmd_spectrum* spectrum, const dmd_sketch* sketch,
                                 double reference_scale);

// diag(values) vt, for the leading `count`.
dmd_matrix dmd_spectrum_rows(dmd_scope* scope, const dmd_spectrum* spectrum, size_t count);

// The singular value above which a direction is not white noise (Gavish and Donoho 2014), for a matrix of
// these rows and columns whose falling values are given.
double dmd_white_noise_ceiling(const double* values, size_t rows, size_t columns);

// That singular value over the median one.
double dmd_white_noise_factor(size_t rows, size_t columns);

// The weighted rows in the fit, from all ranks, of a sketch with few rows. Gaps are filled, or marked by NaN.
dmd_matrix dmd_gather_rows(dmd_scope* scope, const dmd_sketch* sketch, bool mark_gaps);

// Brings the reference to the size of the other columns, so that a large offset does not drown them.
double dmd_balance_reference(dmd_matrix gram);

#endif
