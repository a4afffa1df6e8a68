#include "linear/forecast.h"

#include <math.h>

enum { SAMPLE_SIZE = 2048 };

static dmd_matrix gather(dmd_scope* scope, dmd_matrix coordinates, dmd_steps starts, size_t offset,
                         size_t length) {
  const dmd_matrix windows = dmd_zeros(scope, coordinates.rows * length, starts.count);
  dmd_gather_windows(windows, dmd_columns(coordinates, offset, coordinates.columns - offset), starts.at);
  return windows;
}

// From the Gram matrix, several times faster, if that resolves every singular value.
static dmd_svd decompose(dmd_scope* scope, dmd_matrix x) {
  if (x.rows > x.columns) {
    return dmd_singular_decomposition(scope, x);
  }
  const dmd_symmetric_eigen eigen = dmd_symmetric_decomposition(scope, dmd_gram(scope, x, 'N'));
  if (!(eigen.values[x.rows - 1] > fmax(1e-11 * eigen.values[0], 1e-280))) {
    return dmd_singular_decomposition(scope, x);
  }
  const dmd_matrix inverse = dmd_copy(scope, eigen.vectors);
  for (size_t i = 0; i < x.rows; i++) {
    eigen.values[i] = sqrt(eigen.values[i]);
    dmd_scale(dmd_columns(inverse, i, 1), 1 / eigen.values[i]);
  }
  return (dmd_svd){eigen.vectors, eigen.values, dmd_product(scope, inverse, 'T', x, 'N'), x.rows};
}

dmd_forecaster dmd_forecaster_create(dmd_scope* scope, const dmd_forecast_plan* plan) {
  const dmd_matrix z = plan->coordinates;
  const size_t delays = plan->delays;
  const dmd_steps all = dmd_pair_starts(scope, plan->timeline, delays);
  const dmd_steps starts = dmd_sample_steps(all, dmd_max(SAMPLE_SIZE, 4 * plan->scored_rows));
  dmd_forecaster self = {.pair_count = starts.count,
                         .svd = decompose(scope, gather(scope, z, starts, 0, delays))};
  const double tolerance = plan->tolerance * sqrt((double)starts.count / (double)all.count);
  self.most_rank = dmd_min(plan->most_rank, dmd_count_above(self.svd.values, self.svd.count, tolerance));
  const dmd_matrix u = dmd_columns(self.svd.u, 0, self.most_rank);
  const dmd_matrix vt = dmd_rows(self.svd.vt, 0, self.most_rank);
  self.outputs = dmd_rows(u, (delays - 1) * z.rows, plan->scored_rows);
  self.map =
      dmd_product(scope, u, 'T', dmd_product(scope, gather(scope, z, starts, 1, delays), 'N', vt, 'T'), 'N');
  for (size_t i = 0; i < self.most_rank; i++) {
    dmd_scale(dmd_columns(self.map, i, 1), 1 / self.svd.values[i]);
  }

  // How many steps each step is from the end of its even stretch.
  size_t* ahead = DMD_NEW(scope, size_t, z.columns);
  for (size_t j = z.columns - 1; j-- > 0;) {
    ahead[j] = plan->timeline->follows[j] ? ahead[j + 1] + 1 : 0;
  }
  for (size_t steps = 1; steps <= 256; steps *= steps < 16 ? 2 : 4) {
    dmd_steps reaching = {DMD_NEW(scope, size_t, starts.count), 0};
    dmd_matrix states = dmd_zeros(scope, self.most_rank, starts.count);
    for (size_t j = 0; j < starts.count; j++) {
      if (ahead[starts.at[j]] >= delays - 1 + steps) {
        for (size_t i = 0; i < self.most_rank; i++) {
          DMD_AT(states, i, reaching.count) = self.svd.values[i] * DMD_AT(vt, i, j);
        }
        reaching.at[reaching.count++] = starts.at[j];
      }
    }
    const size_t longest = plan->timeline->pair_count / (steps <= 16 ? 8 : 32);
    if (steps > 1 && (steps > longest || 4 * reaching.count < starts.count)) {
      break;
    }
    self.horizons[self.horizon_count++] =
        (dmd_horizon){steps, dmd_columns(states, 0, reaching.count),
                      gather(scope, dmd_rows(z, 0, plan->scored_rows), reaching, delays - 1 + steps, 1)};
  }
  return self;
}

dmd_matrix dmd_forecast_errors(dmd_scope* scope, const dmd_forecaster* forecaster, size_t rank) {
  const dmd_matrix errors = dmd_zeros(scope, forecaster->outputs.rows, forecaster->horizon_count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const double unit = 1 / fmax(forecaster->svd.values[0], 1e-300);
  dmd_matrix power = dmd_block(forecaster->map, 0, rank, 0, rank);
  size_t steps = 1;
  for (size_t h = 0; h < forecaster->horizon_count; h++) {
    const dmd_horizon* horizon = &forecaster->horizons[h];
    for (; steps < horizon->steps; steps *= 2) {
      power = dmd_product(scope, power, 'N', power, 'N');
    }
    const dmd_mark before_misses = dmd_scratch_mark(scope);
    const dmd_matrix misses = dmd_copy(scope, horizon->targets);
    dmd_gemm(-1, dmd_product(scope, dmd_columns(forecaster->outputs, 0, rank), 'N', power, 'N'), 'N',
             dmd_rows(horizon->states, 0, rank), 'N', 1, misses);
    double* sums = &DMD_AT(errors, 0, h);
    for (size_t j = 0; j < misses.columns; j++) {
      for (size_t i = 0; i < misses.rows; i++) {
        const double miss = unit * DMD_AT(misses, i, j);
        sums[i] += miss * miss;
      }
    }
    for (size_t i = 0; i < misses.rows; i++) {
      sums[i] = sqrt(sums[i] / (double)misses.columns) / unit;
    }
    dmd_scratch_rewind(scope, before_misses);
  }
  dmd_scratch_rewind(scope, mark);
  return errors;
}
