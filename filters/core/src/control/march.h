// A mode's coefficient z under a forcing u that holds its value for a lapse of time steps:
//
//   z <- eigenvalue^lapse z + (eigenvalue^lapse - 1) / (eigenvalue - 1) gains . u
#ifndef DMD_CONTROL_MARCH_H
#define DMD_CONTROL_MARCH_H

#include "control/schedule.h"

typedef struct dmd_hold {
  double complex carry, share; // the factors of z and of gains . u
  double complex share_slope;  // by the rate, which is the eigenvalue's logarithm
} dmd_hold;

// The lapse may be negative.
dmd_hold dmd_hold_for(double complex rate, double lapse);

// How one mode gets from knot to knot. Each run starts at an anchor, whose source is itself.
typedef struct dmd_march {
  const dmd_schedule* schedule;
  size_t* order; // of the knots, each after its source
  size_t* sources;
  dmd_hold* holds; // from the source; all zeros at an anchor
} dmd_march;

// Whether the mode grows by so much that it must be marched back from each run's last step.
bool dmd_marches_back(const dmd_schedule* schedule, double complex rate);

dmd_march dmd_plan_march(dmd_scope* scope, const dmd_schedule* schedule, double complex rate, bool back);

// The inputs that act between a knot and its source.
static inline const double* dmd_acting_inputs(const dmd_march* march, size_t knot) {
  return &DMD_AT(march->schedule->values, 0, dmd_min(knot, march->sources[knot]));
}

// gains . inputs, for a row of gains.
double complex dmd_push(dmd_cmatrix gains, const double* inputs);

// In place: from what each knot adds, to the coefficient there.
void dmd_carry_along(const dmd_march* march, double complex* values);

#endif
