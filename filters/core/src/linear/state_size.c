#include "linear/state_size.h"

#include "support/decompose.h"

#include <float.h>
#include <math.h>

enum { SAMPLE_SIZE = 2048, SAMPLES_PER_ROW = 5 };

size_t dmd_state_size(dmd_scope* scope, dmd_matrix coordinates, const dmd_timeline* timeline, size_t delays) {
  const size_t size = coordinates.rows * delays;
  const dmd_steps starts = dmd_sample_steps(dmd_window_starts(scope, timeline, 2 * delays), SAMPLE_SIZE);
  if (starts.count < SAMPLES_PER_ROW * size) {
    return SIZE_MAX;
  }
  const dmd_matrix windows = dmd_zeros(scope, 2 * size, starts.count);
  dmd_gather_windows(windows, coordinates, starts.at);
  const dmd_matrix past = dmd_singular_decomposition(scope, dmd_rows(windows, 0, size)).vt;
  const dmd_matrix future = dmd_singular_decomposition(scope, dmd_rows(windows, size, size)).vt;
  const double* correlations =
      dmd_singular_decomposition(scope, dmd_product(scope, past, 'N', future, 'T')).values;
  // Bartlett's statistic is chi-squared, but with a wider spread since the windows repeat each lag.
  double statistic = 0;
  for (size_t count = size; count > 0; count--) {
    const double correlation = correlations[count - 1];
    statistic -= (double)(starts.count - size) * log(fmax(1 - correlation * correlation, DBL_EPSILON));
    const double freedom = pow((double)(size - count + 1), 2);
    if (statistic > freedom + 4 * sqrt(freedom * (1 + 4.0 / 3 * (double)delays)) + 4) {
      return count;
    }
  }
  return 0;
}
