// A look at a few tiles, which spares clean data the search value by value.
#ifndef DMD_BASIS_SCREEN_H
#define DMD_BASIS_SCREEN_H

#include "basis/kriging.h"
#include "basis/sketch.h"

// Collective. `predictor` is that of the whole steps.
bool dmd_may_have_wild_values(dmd_scope* scope, const dmd_sketch* sketch, const dmd_kriging* predictor);

#endif
