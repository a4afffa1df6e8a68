// Values that lie far from what the functions of time predict from the rest of their row.
#ifndef DMD_BASIS_MISFITS_H
#define DMD_BASIS_MISFITS_H

#include "basis/outlier_rule.h"
#include "support/matrix.h"

typedef struct dmd_expectation {
  dmd_matrix filling; // see fill.h
  dmd_matrix filter;  // F^T F, unless that is too large
  double* freedoms;   // per column: 1 less the weight of a value in its own fit
  double* gains;      // per column: what makes the residuals of all columns alike
  // Of a usual row. 0 if the rows have units of their own.
  double deviation, fluctuation;
  size_t first_snapshot; // the columns before it are directions
  size_t components;     // rows this far apart are neighbours
} dmd_expectation;

// Completes an expectation whose filling and sizes are set. `raw` are rows with their gaps as NaN, and
// `clean` the same with those and the misfits filled. The deviation is at least `least`.
void dmd_calibrate_expectation(dmd_scope* scope, dmd_expectation* expectation, dmd_matrix raw,
                               dmd_matrix clean, double least);

// Those of four deviations or more, by row and column. Gaps are NaN, and the references are as in fill.h.
dmd_misfits dmd_find_misfits(dmd_scope* scope, const dmd_expectation* expectation, dmd_matrix rows,
                             const double* reference);

// Joins those of like size that are next to each other in time, or `components` rows apart.
void dmd_find_clusters(dmd_scope* scope, dmd_misfits found, size_t components);

// Over the fluctuation. Misfits below a few of these do no harm, and a search for them feeds on its own
// errors.
#define DMD_FINEST_WILD_DETAIL 1e-3

#endif
