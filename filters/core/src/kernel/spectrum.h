// The eigenvalues, modes and eigenfunctions of a reduced map, as a fit.
#ifndef DMD_KERNEL_SPECTRUM_H
#define DMD_KERNEL_SPECTRUM_H

#include "kernel/map.h"
#include "kernel/problem.h"

// `rotation` takes the reduced coordinates to the map's leading weights. The map's outputs are those of
// dmd_outputs with every direction. `loses_snapshots` is set as in dmd_trace.
dmd_fit dmd_kernel_spectrum(dmd_scope* scope, const dmd_kernel_problem* problem,
                            const dmd_embedding* embedding, const dmd_feature_map* map, dmd_matrix rotation,
                            bool* loses_snapshots);

#endif
