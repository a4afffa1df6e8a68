// A kernel model at new states.
//
// A nonlinear kernel is split into h(u, v) = lead(u) lead(v) + rest(u, v), where lead(u) = h(u, 0). rest
// keeps its relative precision however wide the bandwidth, whereas h itself would round to 1.
#ifndef DMD_MODEL_KERNEL_H
#define DMD_MODEL_KERNEL_H

#include "model/model.h"

#include <math.h>

static inline double dmd_kernel_lead(dmd_kernel_function function, double squared_norm) {
  return function.kernel == DMD_KERNEL_GAUSSIAN ? exp(-squared_norm / 2) : 1;
}

// From u.v and |u|^2 + |v|^2.
static inline double dmd_kernel_rest(dmd_kernel_function function, double product, double squared_norms) {
  if (function.kernel == DMD_KERNEL_GAUSSIAN) {
    return product < 1 ? exp(-squared_norms / 2) * expm1(product)
                       : exp(fmin(product - squared_norms / 2, 0)) * -expm1(-product);
  }
  double value = 0;
  for (int power = 0; power < function.degree; power++) {
    value += product + value * product;
  }
  return value;
}

// A column for each new state: its lead, and the rest of the kernel between it and each landmark. `outside`
// is the states' squared distance from the space that they are given in.
dmd_matrix dmd_evaluate_kernel(dmd_scope* scope, dmd_kernel_function function, dmd_matrix landmarks,
                               dmd_matrix states, double outside);

// Takes each column of a contiguous matrix one step on. `outside` is as in dmd_evaluate_kernel.
void dmd_step_states(dmd_scope* scope, const dmd_step_map* map, dmd_matrix states, double outside);

#endif
