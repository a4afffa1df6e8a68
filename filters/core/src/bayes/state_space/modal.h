// A real matrix in terms of its modes.
#ifndef DMD_BAYES_STATE_SPACE_MODAL_H
#define DMD_BAYES_STATE_SPACE_MODAL_H

#include "support/matrix.h"

// The modal states are the coefficient of each real mode, and the real and imaginary part of each pair's.
typedef struct dmd_modal_form {
  double complex* values; // one a state: a pair's eigenvalue above the real axis, then its conjugate
  dmd_matrix basis;       // state = basis (modal states)
  dmd_matrix inverse;
} dmd_modal_form;

dmd_modal_form dmd_find_modal_form(dmd_scope* scope, dmd_matrix dynamics);

// The eigenvalues alone, in any order.
void dmd_eigenvalues(dmd_scope* scope, dmd_matrix dynamics, double complex* values);

#endif
