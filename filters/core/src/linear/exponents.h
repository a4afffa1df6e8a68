// The search for the exponents of Optimized DMD, and for their number.
#ifndef DMD_LINEAR_EXPONENTS_H
#define DMD_LINEAR_EXPONENTS_H

#include "linear/projection.h"

// A longer series is searched on a sample of this size.
enum { DMD_SEARCHED_STEPS = 4096 };

typedef struct dmd_exponent_plan {
  size_t rows;       // of the coordinates
  size_t rank;       // 0 = to be chosen
  size_t least_rank; // of that choice
  double tolerance;  // a misfit of this norm is as good as none
  dmd_fit start;     // whose eigenvalues are one of the places to start from
} dmd_exponent_plan;

// Gives fewer than `rank` if they leave no misfit, or if the runs are too short for more.
dmd_exponents dmd_search_exponents(dmd_scope* scope, const dmd_series* series, const dmd_exponent_plan* plan);

#endif
