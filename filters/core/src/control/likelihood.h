// Least squares on a forced system's whitened misfit. The modes are simulated from the forcing alone, so
// noise in the measurements does not bias them.
#ifndef DMD_CONTROL_LIKELIHOOD_H
#define DMD_CONTROL_LIKELIHOOD_H

#include "control/colour.h"

// The real parameters are each mode's numbers in turn, a pair's as their real and imaginary part.
size_t dmd_parameter_of(const dmd_system* system, size_t mode, size_t number);

// Those of Gauss and Newton. A parameter that is not fitted has a row of zeros.
typedef struct dmd_normal_equations {
  dmd_matrix curvature, descent;
} dmd_normal_equations;

dmd_normal_equations dmd_linearize(dmd_scope* scope, const dmd_forced_record* record,
                                   const dmd_system* system, const dmd_colour* colour);

double dmd_system_cost(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                       const dmd_colour* colour);

// Levenberg and Marquardt's method, in place. It stops early once the cost is below `enough`, and returns it.
double dmd_descend(dmd_scope* scope, const dmd_forced_record* record, dmd_system* system,
                   const dmd_colour* colour, double enough);

// The covariance of the listed parameters.
dmd_matrix dmd_covariance_of(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                             const dmd_colour* colour, const size_t* parameters, size_t count);

#endif
