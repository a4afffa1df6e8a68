#ifndef DMD_SUPPORT_SORTING_H
#define DMD_SUPPORT_SORTING_H

#include "support/scope.h"

// Smallest first.
void dmd_sort(double* values, size_t count);

// The value that this fraction of the others lie below.
double dmd_quantile(dmd_scope* scope, const double* values, size_t count, double fraction);

#endif
