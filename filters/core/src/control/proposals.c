#include "control/proposals.h"

#include "support/random.h"

#include <math.h>

enum { MOST_LAGS = 20, MOST_PAST = 64, WINDOWS_PER_COLUMN = 6, MOST_WINDOWS = 4096 };

// Even samples of the channels and then the inputs.
typedef struct samples {
  dmd_matrix rows;
  size_t* before; // how many samples precede each in its stretch
  size_t channels;
} samples;

// Channels go straight from step to step.
static void add_sample(const dmd_forced_record* record, dmd_matrix values, size_t run, size_t step,
                       double time, dmd_matrix to) {
  const dmd_clock* clock = record->clock;
  const double share = time > clock->times[step] ? (time - clock->times[step]) / clock->lapses[step + 1] : 0;
  for (size_t c = 0; c < values.columns; c++) {
    DMD_AT(to, 0, c) += (1 - share) * DMD_AT(values, step, c) + share * DMD_AT(values, step + (share > 0), c);
  }
  const dmd_schedule* schedule = record->schedule;
  const double end = time + clock->usual_lapse;
  for (size_t knot = dmd_knot_at(schedule, run, time); time < end; knot++) {
    const double until =
        knot + 1 < schedule->run_starts[run + 1] ? fmin(schedule->times.data[knot + 1], end) : end;
    for (size_t k = 0; k < schedule->values.rows; k++) {
      DMD_AT(to, 0, values.columns + k) += (until - time) * DMD_AT(schedule->values, k, knot);
    }
    time = until;
  }
}

static samples sample(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix values, size_t stride) {
  const dmd_clock* clock = record->clock;
  double length = (double)clock->stretch_count;
  for (size_t k = 0; k < clock->stretch_count; k++) {
    length += (clock->times[clock->stretch_starts[k + 1] - 1] - clock->times[clock->stretch_starts[k]]) /
              clock->usual_lapse;
  }
  const size_t room = (size_t)length / stride + 1;
  samples self = {dmd_zeros(scope, room, values.columns + record->schedule->values.rows),
                  DMD_NEW(scope, size_t, room), values.columns};
  size_t count = 0;
  for (size_t k = 0, run = 0; k < clock->stretch_count; k++) {
    size_t step = clock->stretch_starts[k];
    run += step == clock->run_starts[run + 1];
    const size_t last = clock->stretch_starts[k + 1] - 1;
    const double start = clock->times[step];
    const size_t blocks = ((size_t)((clock->times[last] - start) / clock->usual_lapse) + 1) / stride;
    for (size_t taken = 0; taken < blocks * stride; taken++) {
      const double time = fmin(start + (double)taken * clock->usual_lapse, clock->times[last]);
      while (step < last && clock->times[step + 1] <= time) {
        step++;
      }
      add_sample(record, values, run, step, time, dmd_rows(self.rows, count + taken / stride, 1));
      self.before[count + taken / stride] = taken / stride;
    }
    count += blocks;
  }
  self.rows.rows = count;
  return self;
}

// The part of `lags` + 1 future samples that `lags` past ones tell, beyond what the future inputs do.
typedef struct projection {
  dmd_matrix told; // any x the future's channels
  double noise;    // the largest singular value that chance would give it
} projection;

static projection project(dmd_scope* scope, const samples* self, size_t lags, size_t future_inputs) {
  const size_t channels = self->channels;
  const size_t inputs = self->rows.columns - channels;
  const size_t known = 1 + future_inputs * inputs;
  const size_t past = lags * self->rows.columns;
  const size_t future = (lags + 1) * channels;
  const size_t skip = 1 + self->rows.rows / MOST_WINDOWS;
  dmd_matrix windows = dmd_zeros(scope, self->rows.rows / skip + 1, known + past + future);
  size_t count = 0;
  for (size_t last = 0; last < self->rows.rows; last += skip) {
    if (self->before[last] < 2 * lags) {
      continue;
    }
    const dmd_matrix row = dmd_rows(windows, count++, 1);
    row.data[0] = 1;
    for (size_t lag = 0; lag <= lags; lag++) {
      const dmd_matrix ahead = dmd_rows(self->rows, last - lags + lag, 1);
      dmd_assign(dmd_columns(row, known + past + lag * channels, channels), dmd_columns(ahead, 0, channels));
      if (lag < future_inputs) {
        dmd_assign(dmd_columns(row, 1 + lag * inputs, inputs), dmd_columns(ahead, channels, inputs));
      }
      if (lag < lags) {
        dmd_assign(dmd_columns(row, known + lag * ahead.columns, ahead.columns),
                   dmd_rows(self->rows, last - 2 * lags + lag, 1));
      }
    }
  }
  if (count <= known) {
    return (projection){dmd_zeros(scope, 1, future), 0};
  }
  const dmd_matrix root = dmd_zeros(scope, windows.columns, windows.columns);
  dmd_absorb_rows(scope, root, dmd_rows(windows, 0, count));
  const double left = dmd_norm(dmd_block(root, known + past, future, known + past, future));
  const double level = left / sqrt(fmax((double)count - (double)(known + past), 1) * (double)future);
  // Overlapping windows share their noise, which lifts its edge.
  return (projection){dmd_block(root, known, past, known + past, future),
                      1.5 * level * (sqrt((double)past) + sqrt((double)future))};
}

dmd_eigen dmd_distinct_modes(dmd_scope* scope, dmd_matrix map) {
  const dmd_matrix noisy = dmd_zeros(scope, map.rows, map.columns);
  dmd_random random = dmd_random_stream(0, 0, 0);
  dmd_random_normals(&random, DMD_PARTING_NOISE, noisy.data, map.rows * map.columns);
  dmd_add(noisy, 1, map);
  return dmd_eigen_decomposition(scope, noisy);
}

dmd_system dmd_propose_modes(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                             size_t stride, size_t most) {
  dmd_system more = dmd_copy_system(scope, system, most);
  const dmd_matrix misfit = dmd_system_misfit(scope, record, system);
  const samples even = sample(scope, record, misfit, stride);
  const size_t channels = misfit.columns;
  const size_t columns = dmd_min(MOST_PAST, even.rows.rows / WINDOWS_PER_COLUMN);
  const size_t lags = dmd_max(
      1, dmd_min(dmd_min(MOST_LAGS, columns / even.rows.columns), record->clock->usual_length / stride / 4));
  // A mean of several steps already answers to its own inputs.
  const projection found = project(scope, &even, lags, lags + (stride > 1));
  const dmd_svd svd = dmd_singular_decomposition(scope, found.told);
  const size_t above_floor = dmd_count_above(svd.values, svd.count, record->floor);
  // A weak pair that rings for long stands out only once it is fitted.
  const size_t standing = dmd_max(dmd_count_above(svd.values, svd.count, found.noise), 2);
  const size_t order = dmd_min(dmd_min(standing, above_floor), dmd_min(most, lags * channels));
  if (order == 0) {
    return more;
  }
  const dmd_matrix seen = dmd_transpose(scope, dmd_rows(svd.vt, 0, order));
  const dmd_eigen eigen =
      dmd_distinct_modes(scope, dmd_least_squares(scope, dmd_rows(seen, 0, lags * channels),
                                                  dmd_rows(seen, channels, lags * channels), 1e-12));
  const dmd_cmatrix shapes =
      dmd_cproduct(scope, dmd_complex(scope, dmd_rows(seen, 0, channels)), 'N', eigen.vectors, 'N');
  const double lapse = (double)stride * record->clock->usual_lapse;
  for (size_t i = 0; i < order; i++) {
    const double complex value = eigen.values[i];
    const bool flips = cimag(value) == 0 && creal(value) < 0;
    if (cimag(value) >= 0 && !(flips && lapse != 1)) {
      const double complex rate = CMPLX(log(fmax(cabs(value), 1e-8)), fabs(carg(value))) / lapse;
      dmd_add_system_mode(scope, &more, rate, cimag(value) > 0, dmd_ccolumns(shapes, i, 1));
      more.modes[more.count - 1].back = dmd_marches_back(record->schedule, rate);
    }
  }
  return more;
}
