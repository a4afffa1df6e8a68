#include "basis/consensus.h"

#include "basis/axes.h"
#include "support/triangular.h"

#include <math.h>

static size_t count_suspects(dmd_matrix sizes, size_t step) {
  size_t count = 0;
  for (size_t i = 0; i < sizes.rows; i++) {
    count += DMD_AT(sizes, i, step) > 0;
  }
  return count;
}

// A regression of each channel on the others, in units of their deviations.
typedef struct regression {
  dmd_matrix mean, precision;
  double* scales;
} regression;

static regression regress(dmd_scope* scope, dmd_matrix trusted) {
  const regression fit = {dmd_remove_mean(scope, trusted), dmd_identity(scope, trusted.rows),
                          DMD_NEW(scope, double, trusted.rows)};
  for (size_t i = 0; i < trusted.rows; i++) {
    const double norm = dmd_norm(dmd_rows(trusted, i, 1));
    fit.scales[i] = norm > 1e-290 ? sqrt((double)trusted.columns) / norm : 0;
  }
  dmd_scale_rows(trusted, fit.scales);
  const dmd_matrix correlations = dmd_gram(scope, trusted, 'N');
  dmd_scale(correlations, 1 / (double)trusted.columns);
  // Channels may depend on each other exactly.
  dmd_add(correlations, 1e-8, fit.precision);
  dmd_solve_by_root(dmd_root(scope, correlations), fit.precision);
  return fit;
}

// How far the value is from what the others predict, or may be.
static double doubt(const regression* fit, dmd_matrix step, size_t channel) {
  double pull = 0;
  for (size_t i = 0; i < step.rows; i++) {
    pull += DMD_AT(fit->precision, i, channel) * (step.data[i] - fit->mean.data[i]) * fit->scales[i];
  }
  const double precision = DMD_AT(fit->precision, channel, channel);
  return fabs(pull) / precision + 1 / sqrt(precision);
}

void dmd_acquit_by_other_channels(dmd_scope* scope, dmd_matrix values, dmd_matrix sizes) {
  const dmd_matrix trusted = dmd_zeros(scope, values.rows, values.columns);
  size_t count = 0;
  for (size_t j = 0; j < values.columns; j++) {
    if (count_suspects(sizes, j) == 0 && dmd_norm(dmd_columns(values, j, 1)) < 1e140) {
      dmd_assign(dmd_columns(trusted, count++, 1), dmd_columns(values, j, 1));
    }
  }
  if (count < 4 * values.rows) {
    return;
  }
  const regression fit = regress(scope, dmd_columns(trusted, 0, count));
  for (size_t j = 0; j < values.columns; j++) {
    // A step that is wild as a whole, as by a factor, bears itself out.
    const bool few = 3 * count_suspects(sizes, j) <= values.rows;
    for (size_t i = 0; i < values.rows && few; i++) {
      double* size = &DMD_AT(sizes, i, j);
      *size = *size > 0 && 4 * doubt(&fit, dmd_columns(values, j, 1), i) < *size * fit.scales[i] ? 0 : *size;
    }
  }
}
