// Values that lie far from what the functions of time predict from the rest of their row.
#ifndef DMD_BASIS_MISFITS_H
#define DMD_BASIS_MISFITS_H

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
// `clean` the same with those and the misfits filled.
void dmd_calibrate_expectation(dmd_scope* scope, dmd_expectation* expectation, dmd_matrix raw,
                               dmd_matrix clean);

typedef struct dmd_misfit {
  uint32_t row, column;
  double excess;     // over the prediction
  double deviations; // the same in those of its row
  double size;       // and in the fluctuation
  // The misfits of like size that it is joined to in time and in the order of rows, itself included.
  size_t cluster;
  bool peak; // in time. A wild value is one, unless it is small beside the change in a step
} dmd_misfit;

typedef struct dmd_misfits {
  dmd_misfit* items;
  size_t count;
} dmd_misfits;

// Those of four deviations or more, by row and column. Gaps are NaN, and the references are as in fill.h.
dmd_misfits dmd_find_misfits(dmd_scope* scope, const dmd_expectation* expectation, dmd_matrix rows,
                             const double* reference);

// The largest that one record in a hundred has by chance, among that many values with misfits at that rate.
size_t dmd_largest_chance_cluster(double rate, double values);

// Over the fluctuation. Misfits below a few of these do no harm, and a search for them feeds on its own
// errors.
#define DMD_FINEST_WILD_DETAIL 1e-3

// Noise reaches the first once in two million values, and never the second.
enum { DMD_SUSPECT_DEVIATIONS = 5, DMD_GROSS_DEVIATIONS = 10 };

#endif
