#include "identify/covariance.h"

#include "identify/exponentials.h"
#include "identify/significance.h"

#include <float.h>

// Whether the mode in these states is not far above the strongest direction of a crowd.
static bool is_weak_beside_crowd(const dmd_driven_fit* self, size_t state, size_t count) {
  const dmd_record* record = self->record;
  const double size = dmd_norm(dmd_columns(self->predictor.shapes, state, count)) *
                      dmd_norm(dmd_columns(self->filtered.states, state, count)) / (double)count;
  return record->leaders < record->whole.columns &&
         size < 2 * dmd_norm(dmd_columns(record->whole, record->leaders, 1));
}

// The covariance that the rates would have if the states were seen and their map were free. Polishing moves
// each mode by itself, so it does not see how modes trade with each other; the larger of the two holds.
dmd_matrix dmd_rate_covariance(dmd_scope* scope, const dmd_driven_fit* self, size_t moving) {
  const dmd_matrix kicks =
      dmd_product(scope, dmd_usable_innovations(scope, self), 'N', self->predictor.gains, 'T');
  const dmd_exponents modes = self->predictor.exponents;
  const size_t order = kicks.columns;
  const dmd_matrix noise = dmd_gram(scope, kicks, 'T');
  dmd_scale(noise, 1 / self->freedom);
  const dmd_matrix causes = dmd_usable_rows(scope, self->filtered.states, self->subspace.usable, 0);
  const dmd_matrix inverse =
      dmd_solve_damped(scope, dmd_gram(scope, causes, 'T'), DBL_EPSILON, dmd_identity(scope, order));
  const dmd_matrix covariance = dmd_zeros(scope, order, order);
  dmd_assign(dmd_square(covariance, 0, self->covariance.rows), self->covariance);
  const double lapse = self->record->clock.usual_lapse;
  for (size_t i = 0, a = 0; i < modes.count; a += 1 + modes.at[i++].paired) {
    const size_t b = a + modes.at[i].paired;
    // The mean of |error|^2 and of error^2.
    double variance = DMD_AT(noise, a, a) * DMD_AT(inverse, a, a);
    double complex square = variance;
    if (b > a) {
      variance =
          (DMD_AT(noise, a, a) + DMD_AT(noise, b, b)) * (DMD_AT(inverse, a, a) + DMD_AT(inverse, b, b)) / 4;
      square = CMPLX(DMD_AT(noise, a, a) - DMD_AT(noise, b, b), 2 * DMD_AT(noise, a, b)) *
               CMPLX(DMD_AT(inverse, a, a) - DMD_AT(inverse, b, b), -2 * DMD_AT(inverse, a, b)) / 4;
    }
    const double complex slope = lapse * cexp(modes.at[i].rate * lapse);
    variance /= dmd_squared_magnitude(slope);
    square /= slope * slope;
    // What is picked from a crowd happens to have few kicks, so it is known no better than a steady mode.
    if (is_weak_beside_crowd(self, a, b - a + 1)) {
      variance = fmax(variance, 2 * fabs(creal(modes.at[i].rate)) / (self->freedom * lapse));
    }
    const dmd_matrix own = dmd_square(covariance, a, b - a + 1);
    const double missing =
        fmax(1 - (DMD_AT(covariance, a, a) + (b > a) * DMD_AT(covariance, b, b)) / variance, 0);
    DMD_AT(own, 0, 0) += missing * (b > a ? (variance + creal(square)) / 2 : variance);
    if (b > a) {
      DMD_AT(own, 1, 1) += missing * (variance - creal(square)) / 2;
      DMD_AT(own, 0, 1) = DMD_AT(own, 1, 0) += missing * cimag(square) / 2;
    }
    // Where noise sustains a mode, a regression forgets too soon, by two in its steps (Marriott and Pope
    // 1954).
    const double bias = fmin(2 / (self->freedom * lapse),
                             variance / fmax(fabs(creal(modes.at[i].rate)), 1 / self->record->clock.span));
    dmd_add_doubt(covariance, a, b > a, bias * bias);
    // The curvature comes from the mode's own size, which a record samples once in a lifetime, and from a map
    // that the steps share among the states.
    const double lifetimes = fabs(creal(modes.at[i].rate)) * lapse * self->freedom;
    const double samples = fmax(fmin(2 * lifetimes, self->freedom / (double)dmd_max(order, moving)), 6);
    dmd_scale_deviations(covariance, modes, i, sqrt(dmd_student_inflation(samples)));
  }
  return covariance;
}
