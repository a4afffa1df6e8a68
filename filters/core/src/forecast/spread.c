#include "forecast/spread.h"

#include "model/expansion.h"
#include "support/decompose.h"
#include "support/triangular.h"

#include <math.h>

// A deviation costs the square of this at every point.
enum { MOST_FIELDS = 128 };
enum { QUARTERS = 4 };

// Fields may be stored in single precision, so their weights must not cancel by more than this.
static const double WEAKEST_AXIS = 1e-4;

dmd_frame dmd_frame_of_modes(dmd_scope* scope, dmd_matrix modes) {
  const dmd_matrix scaled = dmd_copy(scope, modes);
  double* scales = DMD_NEW(scope, double, modes.columns);
  for (size_t k = 0; k < modes.columns; k++) {
    const double norm = dmd_norm(dmd_columns(modes, k - k % 2, 2));
    // An odd column is minus the imaginary field.
    scales[k] = isnormal(norm) ? (k % 2 == 0 ? 1 : -1) / norm : 0;
    dmd_scale(dmd_columns(scaled, k, 1), fabs(scales[k]));
  }
  const size_t fields = dmd_min(modes.columns, MOST_FIELDS);
  const dmd_qr leading = dmd_pivoted_qr(scope, dmd_columns(scaled, 0, fields), WEAKEST_AXIS);
  const dmd_frame frame = {dmd_pivoted_qr(scope, scaled, 1e-10).q, leading.q,
                           dmd_zeros(scope, fields, leading.q.columns)};
  const dmd_matrix inverse = dmd_identity(scope, leading.r.rows);
  dmd_solve_upper(leading.r, 'N', inverse);
  for (size_t i = 0; i < inverse.rows; i++) {
    dmd_add(dmd_rows(frame.to_weights, leading.order[i], 1), scales[leading.order[i]],
            dmd_rows(inverse, i, 1));
  }
  return frame;
}

double dmd_misfit_level(dmd_scope* scope, const dmd_model* model, const dmd_series* series) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t steps = model->step_count;
  const dmd_matrix span =
      dmd_span_with_constant(scope, dmd_interleaved(model->expansion.coefficients), steps);
  const dmd_matrix rest = dmd_copy(scope, series->coordinates);
  dmd_gemm(-1, dmd_product(scope, rest, 'N', span, 'N'), 'N', span, 'T', 1, rest);
  const double unit = model->singular_values[0];
  const double level = pow(dmd_norm(rest) / unit, 2) + series->dropped_energy / unit / unit;
  dmd_scratch_rewind(scope, mark);
  // The field is the root of a difference of squares.
  return level > 1e-14 ? level / (double)steps : 0;
}

dmd_errors dmd_split_errors(dmd_scope* scope, const dmd_frame* frame, dmd_matrix values, double floor) {
  if (values.columns == 0) {
    return (dmd_errors){.values = values};
  }
  const double all = pow(dmd_norm(values), 2) / (double)values.columns;
  const double inside =
      pow(dmd_norm(dmd_product(scope, frame->axes, 'T', values, 'N')), 2) / (double)values.columns;
  return (dmd_errors){values, inside, fmax(all - inside, 0) + floor};
}

double dmd_lasting_share(dmd_scope* scope, dmd_matrix values) {
  const size_t parts = dmd_min(QUARTERS, values.columns);
  double of_means = 0;
  for (size_t part = 0; part < parts; part++) {
    const size_t first = part * values.columns / parts;
    const dmd_matrix some = dmd_columns(values, first, (part + 1) * values.columns / parts - first);
    of_means += pow(dmd_norm(dmd_time_mean(scope, some)), 2) * (double)some.columns;
  }
  return of_means > 0 ? of_means / pow(dmd_norm(values), 2) : 0;
}

// The mean of n independent errors has 1/n of their mean square. The fit has taken one quarter's freedom.
// Squares of Gaussian errors forget twice as fast as the errors (Bayley and Hammersley 1946), but those of
// events do not. Real errors are taken to lie halfway.
double dmd_independent_squares(dmd_scope* scope, dmd_matrix values) {
  const double count = (double)values.columns;
  const double share = fmin((QUARTERS - 1) / dmd_lasting_share(scope, values) / count, 1);
  return count * share * (0.5 + 1 / (1 + share * share));
}

// The principal axes of the samples within the frame, scaled to a mean square of 1 in all.
static dmd_matrix pattern_of(dmd_scope* scope, const dmd_frame* frame, const dmd_matrix samples[2]) {
  const dmd_matrix covariance = dmd_zeros(scope, frame->axes.columns, frame->axes.columns);
  for (size_t k = 0; k < 2; k++) {
    if (samples[k].columns > 0) {
      dmd_add(covariance, 1 / (double)samples[k].columns,
              dmd_gram(scope, dmd_product(scope, frame->axes, 'T', samples[k], 'N'), 'N'));
    }
  }
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, covariance);
  const size_t kept = covariance.rows > 0
                          ? dmd_count_above(eigen.values, covariance.rows, fmax(1e-8 * eigen.values[0], 0))
                          : 0;
  double trace = 0;
  for (size_t j = 0; j < kept; j++) {
    trace += eigen.values[j];
  }
  for (size_t j = 0; j < kept; j++) {
    dmd_scale(dmd_columns(eigen.vectors, j, 1), sqrt(eigen.values[j] / trace));
  }
  return dmd_columns(eigen.vectors, 0, kept);
}

void dmd_describe_spread(dmd_scope* scope, dmd_model* model, const dmd_frame* frame, double misfit_level,
                         const dmd_matrix samples[2], double inside, double outside, dmd_lead* lead) {
  // On a mesh, a small part is not worth its cost at every point.
  const bool is_small = misfit_level > 0 && !model->has_channels && inside < 0.1 * outside;
  const dmd_matrix pattern =
      is_small ? dmd_zeros(scope, frame->axes.columns, 0) : pattern_of(scope, frame, samples);
  lead->mean_square = inside + outside;
  dmd_scale(pattern, model->singular_values[0] * sqrt(misfit_level > 0 ? inside : lead->mean_square));
  lead->root = dmd_keep(scope, &model->arena, dmd_product(scope, frame->to_weights, 'N', pattern, 'N'));
  lead->misfit_factor =
      misfit_level > 0 ? sqrt((pattern.columns > 0 ? outside : lead->mean_square) / misfit_level) : 0;
}
