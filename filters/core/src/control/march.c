#include "control/march.h"

#include <math.h>

dmd_hold dmd_hold_for(double complex rate, double lapse) {
  const double complex carry = cexp(rate * lapse);
  // Below this the series is the more accurate.
  if (cabs(rate) * fmax(fabs(lapse), 1) < 1e-5) {
    const double slope = lapse * (lapse - 1) / 2;
    return (dmd_hold){carry, lapse + rate * slope, slope};
  }
  const double complex eigenvalue = cexp(rate);
  const double complex share = lapse == 1 ? 1 : (carry - 1) / (eigenvalue - 1);
  return (dmd_hold){carry, share, (lapse * carry - share * eigenvalue) / (eigenvalue - 1)};
}

bool dmd_marches_back(const dmd_schedule* schedule, double complex rate) {
  double span = 0;
  for (size_t run = 0; run < schedule->run_count; run++) {
    span = fmax(span, schedule->times.data[schedule->last_steps[run]]);
  }
  return creal(rate) * span > 2;
}

dmd_march dmd_plan_march(dmd_scope* scope, const dmd_schedule* schedule, double complex rate, bool back) {
  const size_t knots = schedule->times.columns;
  const dmd_march march = {schedule, DMD_NEW(scope, size_t, knots), DMD_NEW(scope, size_t, knots),
                           DMD_NEW(scope, dmd_hold, knots)};
  double last_lapse = 0;
  dmd_hold hold = {0};
  for (size_t run = 0; run < schedule->run_count; run++) {
    const size_t first = schedule->run_starts[run];
    const size_t anchor = back ? schedule->last_steps[run] : first;
    for (size_t place = first; place < schedule->run_starts[run + 1]; place++) {
      const size_t knot = march.order[place] = place <= anchor ? anchor - (place - first) : place;
      const size_t source = march.sources[knot] = knot + (knot < anchor) - (knot > anchor);
      const double lapse = schedule->times.data[knot] - schedule->times.data[source];
      if (knot != anchor) {
        march.holds[knot] = hold = lapse == last_lapse ? hold : dmd_hold_for(rate, lapse);
        last_lapse = lapse;
      }
    }
  }
  return march;
}

double complex dmd_push(dmd_cmatrix gains, const double* inputs) {
  double complex sum = 0;
  for (size_t k = 0; k < gains.columns; k++) {
    sum += DMD_AT(gains, 0, k) * inputs[k];
  }
  return sum;
}

void dmd_carry_along(const dmd_march* march, double complex* values) {
  // Products of smaller numbers are subnormal, and slow.
  const double faintest = 1e-140;
  for (size_t place = 0; place < march->schedule->times.columns; place++) {
    const size_t knot = march->order[place];
    const double complex value = values[knot] + march->holds[knot].carry * values[march->sources[knot]];
    values[knot] = fabs(creal(value)) + fabs(cimag(value)) < faintest ? 0 : value;
  }
}
