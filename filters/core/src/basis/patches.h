// The fills of a store of floats. A fill costs several times a load, so where gaps are few the first pass
// keeps them for the later ones.
#ifndef DMD_BASIS_PATCHES_H
#define DMD_BASIS_PATCHES_H

#include "basis/sketch.h"

// Makes room for those of the present filling and gaps, unless they are many or memory is short.
void dmd_reserve_patches(dmd_scope* scope, dmd_sketch* sketch);

// Due when the filling or the gaps change.
void dmd_forget_patches(dmd_solve* solve);

// Fills the gaps in what dmd_store_load_floats gave. Threads may patch different tiles at once.
void dmd_patch_tile(dmd_scope* scope, const dmd_sketch* sketch, size_t tile, bool weighted,
                    dmd_float_matrix block);

#endif
