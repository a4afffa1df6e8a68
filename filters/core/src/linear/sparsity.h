// Sparsity-promoting DMD (Jovanovic, Schmid and Nichols 2014).
#ifndef DMD_LINEAR_SPARSITY_H
#define DMD_LINEAR_SPARSITY_H

#include "model/fit.h"

// Removes the modes whose amplitudes vanish when, with F the norm of the fluctuation about the time mean,
//   |snapshots - free run|^2 / 2 + sparsity F sum |a mode's part of the free run|
// is least. The strongest mode always stays. The model then refits the amplitudes of the survivors.
void dmd_keep_sparse_modes(dmd_scope* scope, const dmd_series* series, double sparsity, dmd_fit* fit);

#endif
