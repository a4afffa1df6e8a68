#include "identify/jump.h"

#include "identify/whitening.h"

#include <float.h>
#include <math.h>

enum { MOST_BLOCKS = 32, MOST_LAGS = 32 };

dmd_matrix dmd_block_means(dmd_scope* scope, dmd_matrix data) {
  const dmd_matrix means = dmd_zeros(scope, data.rows, dmd_min(MOST_BLOCKS, data.columns));
  for (size_t b = 0; b < means.columns; b++) {
    const size_t first = b * data.columns / means.columns;
    const size_t end = (b + 1) * data.columns / means.columns;
    dmd_assign(dmd_columns(means, b, 1), dmd_time_mean(scope, dmd_columns(data, first, end - first)));
  }
  return means;
}

// The first block of the second level, if two levels tell more of the centred means than they would of a
// straight trend, which is three quarters. Otherwise 0.
static size_t split_of(dmd_matrix means) {
  const double count = (double)means.columns;
  double most = 0.75 * pow(dmd_norm(means), 2);
  double sum = 0;
  size_t split = 0;
  for (size_t b = 1; b < means.columns; b++) {
    sum += means.data[b - 1];
    const double explained = sum * sum * count / ((double)b * (count - (double)b));
    split = explained > most ? b : split;
    most = fmax(explained, most);
  }
  return split;
}

// A slow background wanders between levels too. So the jump must stand out from the innovations of an
// autoregression that was free to explain it: this is Rao's score test.
dmd_jump dmd_find_jump(dmd_scope* scope, const dmd_clock* clock, dmd_matrix data, dmd_matrix block_means,
                       dmd_matrix shape) {
  const size_t split = split_of(dmd_centered(scope, dmd_product(scope, shape, 'T', block_means, 'N')));
  dmd_jump best = {0};
  if (split == 0) {
    return best;
  }
  const size_t steps = clock->steps;
  const dmd_matrix white =
      dmd_matrix_view(dmd_centered(scope, dmd_product(scope, shape, 'T', data, 'N')).data, steps, 1);
  const dmd_autoregression colour = dmd_fit_autoregression(scope, clock, white, MOST_LAGS, 0);
  dmd_whiten_in_time(scope, clock, colour, white);
  dmd_scale(white, sqrt((double)steps) / (dmd_norm(white) + DBL_MIN));
  double* tails = DMD_NEW(scope, double, steps + 1);
  for (size_t j = steps; j-- > 0;) {
    tails[j] = tails[j + 1] + white.data[j];
  }
  const size_t end = (split + 1) * steps / block_means.columns;
  for (size_t step = (split - 1) * steps / block_means.columns + 1; step < end; step++) {
    double response = colour.columns == 0; // of the filter to a jump
    double score = 0;
    double squares = 0;
    size_t j = step;
    for (; j < dmd_min(step + colour.columns, steps); j++) {
      response += DMD_AT(colour, j - step, colour.columns - 1);
      score += response * white.data[j];
      squares += response * response;
    }
    score += response * tails[j];
    squares += response * response * (double)((steps - j) * step) / (double)steps;
    const double deviations = fabs(score) / sqrt(squares);
    best = deviations > best.deviations ? (dmd_jump){step, deviations} : best;
  }
  return best;
}
