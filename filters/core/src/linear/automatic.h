// Method Automatic: the identified structure itself.
#ifndef DMD_LINEAR_AUTOMATIC_H
#define DMD_LINEAR_AUTOMATIC_H

#include "identify/structure.h"
#include "model/fit.h"

// The modes are in the structure's order.
dmd_fit dmd_fit_of_structure(dmd_scope* scope, const dmd_series* series, const dmd_structure* structure);

// Makes room for so many modes, with their eigenvalues set.
dmd_fit dmd_fit_of_exponents(dmd_scope* scope, const dmd_series* series, dmd_exponents exponents);

void dmd_warn_if_cut(dmd_scope* scope, const dmd_settings* settings, size_t rank, size_t delays);

#endif
