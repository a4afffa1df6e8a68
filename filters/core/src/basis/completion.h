// The functions of time of a matrix with gaps, by alternating least squares.
#ifndef DMD_BASIS_COMPLETION_H
#define DMD_BASIS_COMPLETION_H

#include "basis/misfits.h"

typedef struct dmd_gappy_rows {
  dmd_matrix rows; // NaN at the gaps
  // The constant function of time, as a unit row. It is always fitted, since each row has its own reference.
  dmd_matrix constant;
  size_t first_snapshot, components; // as in dmd_expectation
  bool robust;                       // misfits count as gaps
  bool coarse; // there are wild values, so detail below DMD_FINEST_WILD_DETAIL is not learnt
  bool wary;   // give up where a value seems to be wild
} dmd_gappy_rows;

typedef struct dmd_completion {
  dmd_expectation expectation; // only its filling, unless the fit is robust
  dmd_matrix shapes;           // the filling of the transposed matrix
  double noise;                // the variance of a value about the fit
  double energy;               // of the filled rows about their means
  double threshold;            // no direction above this is left out
  bool gave_up;
} dmd_completion;

dmd_completion dmd_complete(dmd_scope* scope, const dmd_gappy_rows* data);

// Per column: how many times larger the variance of its leading coefficients is than it would be without
// gaps.
double* dmd_variance_inflations(dmd_scope* scope, const dmd_completion* completion, dmd_matrix rows);

// The constant, and the leading rows of vt as far as their values stand above noise of that singular value.
dmd_matrix dmd_filling_of(dmd_scope* scope, dmd_matrix constant, dmd_matrix vt, const double* values,
                          double noise);

// A row's system of equations has a condition of up to the inverse square of this. So no noise is taken to be
// less, over the strongest direction.
#define DMD_LEAST_NOISE 3e-6

#endif
