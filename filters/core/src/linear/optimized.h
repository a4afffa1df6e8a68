// Optimized DMD (Askham and Kutz 2018): the exponentials that fit all snapshots best, by plain least squares.
#ifndef DMD_LINEAR_OPTIMIZED_H
#define DMD_LINEAR_OPTIMIZED_H

#include "identify/structure.h"
#include "model/fit.h"

dmd_fit dmd_refine_structure(dmd_scope* scope, const dmd_series* series, const dmd_structure* structure);

#endif
