// Eigen's Fourier transform, for C.
#ifndef DMD_SUPPORT_FOURIER_EIGEN_H
#define DMD_SUPPORT_FOURIER_EIGEN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

// Transforms each row of a contiguous complex matrix in place. Returns false if memory ran out.
bool dmd_eigen_fourier(double* values, size_t rows, size_t length);

#ifdef __cplusplus
}
#endif

#endif
