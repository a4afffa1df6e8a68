// With Q the values' transforms in all blocks at one frequency, the modes are the eigenvectors of Q Q^H. Its
// eigenvalues are also those of Q^H Q, which can be summed value by value.
#ifndef DMD_SPECTRAL_CROSS_SPECTRA_H
#define DMD_SPECTRAL_CROSS_SPECTRA_H

#include "basis/focus.h"
#include "spectral/blocks.h"

typedef struct dmd_cross_spectra {
  size_t size;            // of each matrix
  dmd_cmatrix matrices;   // upper triangles side by side, by frequency
  dmd_cmatrix transforms; // if it has rows: each Q, and the matrices are Q Q^H
  dmd_matrix eigenvalues; // modes x frequencies, falling
} dmd_cross_spectra;

// Collective. The same on every rank.
dmd_cross_spectra dmd_find_cross_spectra(dmd_scope* scope, const dmd_basis* basis, const dmd_series* series,
                                         const dmd_blocks* blocks);

// The sum of the blocks that is this mode, from 0, at some size.
double complex* dmd_blocks_of_mode(dmd_scope* scope, const dmd_cross_spectra* spectra,
                                   const dmd_blocks* blocks, size_t frequency, size_t mode);

#endif
