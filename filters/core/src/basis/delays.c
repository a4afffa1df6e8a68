// Reweighted least squares for a matrix of low rank (Mohan and Fazel 2012), on windows of consecutive steps:
// the gaps minimise the sum over windows h of h^T K h, with K the inverse of the windows' covariance.
// Directions below a falling threshold count as noise. Those above it are not shrunk, or gaps that cut off a
// wave's peaks would settle on its second harmonic.
#include "basis/delays.h"

#include "support/decompose.h"

#include <cblas.h>
#include <math.h>

enum { WINDOW_VALUES = 64, MOST_ROUNDS = 80, MOST_WINDOWS = 8192, MOST_ITERATIONS = 60 };

// Lost steps are put back as gaps, up to this many in a row. More, or a new run, start a new stretch.
enum { MOST_RESTORED = 8 };

// Over the fluctuation: the least deviation by which a value is judged.
static const double FINEST = 1e-6;

typedef struct gappy_rows {
  double* values;    // step after step
  dmd_matrix levels; // what they lack in each channel
  size_t channels, steps, delays;
  size_t* places;    // of the given columns among the steps
  size_t* stretches; // per step; a window stays within one
  size_t* windows;   // their first steps
  size_t window_count;
  size_t* gaps; // indices into values
  size_t gap_count;
  // Only in a search for misfits, which count as gaps.
  double* given;      // like values, with NaN at the gaps
  bool* suspects;     // like values
  double* errors;     // like values: of predicting each from all the others
  double* deviations; // the same over the usual one of its channel
} gappy_rows;

static bool is_unbroken(const gappy_rows* rows, size_t first, size_t last) {
  return last < rows->steps && rows->stretches[first] == rows->stretches[last];
}

static dmd_symmetric_eigen window_spectrum(dmd_scope* scope, const gappy_rows* rows) {
  const size_t count = dmd_min(rows->window_count, MOST_WINDOWS);
  const dmd_matrix windows = dmd_zeros(scope, rows->channels * rows->delays, count);
  for (size_t j = 0; j < count; j++) {
    // The golden ratio spreads a sample without beating against a period of the data.
    const double place = fmod((double)j * 0.6180339887498949, 1) * (double)rows->window_count;
    const size_t step = rows->windows[count == rows->window_count ? j : (size_t)place];
    cblas_dcopy((int)windows.rows, rows->values + step * rows->channels, 1, &DMD_AT(windows, 0, j), 1);
  }
  return dmd_symmetric_decomposition(scope, dmd_gram(scope, windows, 'N'));
}

// K, and for each channel the sum of K's columns over all the windows that hold a step far from both ends.
typedef struct penalty {
  dmd_matrix k;
  dmd_matrix stencils;
} penalty;

static penalty penalty_of(dmd_scope* scope, const gappy_rows* rows, dmd_symmetric_eigen eigen, double floor,
                          double noise) {
  const size_t size = eigen.vectors.rows;
  const size_t above = dmd_count_above(eigen.values, size, floor);
  // What shrinks a long gap shrinks it again in every round. That guards against directions near the floor,
  // and mostly biases those that stand clear of it. A tenth of it still holds a gap that the data leave open.
  const double shrinkage = above > 0 ? noise * fmax(floor / eigen.values[above - 1], 0.1) : 0;
  for (size_t j = 0; j < above; j++) {
    dmd_scale(dmd_columns(eigen.vectors, j, 1), sqrt(shrinkage / eigen.values[j]));
  }
  const penalty result = {dmd_gram(scope, eigen.vectors, 'N'),
                          dmd_zeros(scope, 2 * size - rows->channels, rows->channels)};
  for (size_t lag = 0; lag < rows->delays; lag++) {
    dmd_add(dmd_rows(result.stencils, (rows->delays - 1 - lag) * rows->channels, size), 1,
            dmd_columns(result.k, lag * rows->channels, rows->channels));
  }
  return result;
}

// Half the derivative of the penalty on `values` by one of them.
static double slope_at(const gappy_rows* rows, const penalty* weights, const double* values, size_t index) {
  const size_t reach = rows->delays - 1;
  const size_t step = index / rows->channels;
  if (step >= reach && is_unbroken(rows, step - reach, step + reach)) {
    return cblas_ddot((int)weights->stencils.rows, &DMD_AT(weights->stencils, 0, index % rows->channels), 1,
                      values + (step - reach) * rows->channels, 1);
  }
  double sum = 0;
  for (size_t window = step - dmd_min(step, reach); window <= step; window++) {
    const size_t first = window * rows->channels;
    if (is_unbroken(rows, window, window + reach)) {
      sum += cblas_ddot((int)weights->k.rows, &DMD_AT(weights->k, 0, index - first), 1, values + first, 1);
    }
  }
  return sum;
}

// Half the second derivative.
static double stiffness_at(const gappy_rows* rows, const penalty* weights, size_t index) {
  const size_t step = index / rows->channels;
  double sum = 0;
  for (size_t window = step - dmd_min(step, rows->delays - 1); window <= step; window++) {
    const size_t within = index - window * rows->channels;
    sum += is_unbroken(rows, window, window + rows->delays - 1) ? DMD_AT(weights->k, within, within) : 0;
  }
  return sum;
}

// By the gaps, for values without a mean. The mean moves with the gaps: where they cut off the troughs, it
// would take many rounds to follow.
static void gradient(const gappy_rows* rows, const penalty* weights, const double* values, double* result) {
  double sum[WINDOW_VALUES] = {0};
  for (size_t w = 0; w < rows->window_count; w++) {
    cblas_daxpy((int)weights->k.rows, 1, values + rows->windows[w] * rows->channels, 1, sum, 1);
  }
  double by_mean[WINDOW_VALUES] = {0};
  for (size_t i = 0; i < weights->k.rows; i++) {
    by_mean[i % rows->channels] += cblas_ddot((int)weights->k.rows, &DMD_AT(weights->k, 0, i), 1, sum, 1);
  }
  for (size_t g = 0; g < rows->gap_count; g++) {
    result[g] = slope_at(rows, weights, values, rows->gaps[g]) -
                by_mean[rows->gaps[g] % rows->channels] / (double)rows->steps;
  }
}

// Conjugate gradients from the present fill.
static void minimise(dmd_scope* scope, const gappy_rows* rows, const penalty* weights) {
  const int count = (int)rows->gap_count;
  double* slope = DMD_NEW(scope, double, rows->gap_count);
  double* curvature = DMD_NEW(scope, double, rows->gap_count);
  double* direction = DMD_NEW(scope, double, rows->gap_count);
  const dmd_matrix moved = dmd_zeros(scope, rows->channels, rows->steps);
  gradient(rows, weights, rows->values, slope);
  const double initial = cblas_ddot(count, slope, 1, slope, 1);
  double last = initial;
  double current = initial;
  for (size_t iteration = 0; iteration < MOST_ITERATIONS && current > 1e-6 * initial; iteration++) {
    dmd_scale(moved, 0);
    for (size_t g = 0; g < rows->gap_count; g++) {
      moved.data[rows->gaps[g]] = direction[g] = current / last * direction[g] - slope[g];
    }
    dmd_remove_mean(scope, moved);
    gradient(rows, weights, moved.data, curvature);
    const double stiffness = cblas_ddot(count, direction, 1, curvature, 1);
    if (!(stiffness > 0)) {
      break;
    }
    for (size_t g = 0; g < rows->gap_count; g++) {
      rows->values[rows->gaps[g]] += current / stiffness * direction[g];
    }
    cblas_daxpy(count, current / stiffness, curvature, 1, slope, 1);
    last = current;
    current = cblas_ddot(count, slope, 1, slope, 1);
  }
}

// Lists the gaps, and starts each at the last value before it.
static void list_gaps(dmd_scope* scope, gappy_rows* rows) {
  const size_t total = rows->channels * rows->steps;
  rows->gaps = DMD_NEW(scope, size_t, total);
  for (size_t i = 0; i < total; i++) {
    if (isnan(rows->values[i])) {
      rows->gaps[rows->gap_count++] = i;
      rows->values[i] = i >= rows->channels ? rows->values[i - rows->channels] : 0;
    }
  }
}

// Sets the places and the steps. A stretch is filled up with gaps to the length of a window, or nothing would
// hold its own gaps.
static void lay_out(gappy_rows* self, const size_t* advances, size_t count) {
  for (size_t j = 0, start = 0; j < count; j++) {
    self->places[j] = advances[j] > 0 ? self->places[j - 1] + advances[j] : self->steps;
    start = advances[j] > 0 ? start : self->places[j];
    self->steps = dmd_max(self->places[j] + 1, start + self->delays);
  }
}

static void place_steps(dmd_scope* scope, gappy_rows* self, dmd_matrix rows, const dmd_timeline* timeline) {
  size_t* advances = DMD_NEW(scope, size_t, rows.columns); // 0 at the start of a stretch
  size_t steps = 1;
  size_t stretches = 1;
  for (size_t j = 1, run = 0; j < rows.columns; j++) {
    const bool starts_run = j == timeline->run_starts[run + 1];
    run += starts_run;
    const double advance =
        timeline->on_grid ? round((timeline->times[j] - timeline->times[j - 1]) / timeline->time_step) : 1;
    advances[j] = starts_run || advance > MOST_RESTORED + 1 ? 0 : (size_t)advance;
    steps += dmd_max(advances[j], 1);
    stretches += advances[j] == 0;
  }
  const size_t window_values = dmd_min(WINDOW_VALUES, steps / 2);
  self->delays = dmd_max(1, dmd_min(steps / stretches / 3, window_values / dmd_max(self->channels, 1)));
  self->places = DMD_NEW(scope, size_t, rows.columns);
  lay_out(self, advances, rows.columns);
  self->values = DMD_NEW(scope, double, self->channels * self->steps);
  self->stretches = DMD_NEW(scope, size_t, self->steps);
  for (size_t step = 0, j = 0, stretch = 0; step < self->steps; step++) {
    const bool given = j < rows.columns && step == self->places[j];
    self->stretches[step] = stretch += given && advances[j] == 0;
    for (size_t i = 0; i < self->channels; i++) {
      self->values[step * self->channels + i] = given ? DMD_AT(rows, i, j) : NAN;
    }
    j += given;
  }
}

static void list_windows(dmd_scope* scope, gappy_rows* rows) {
  rows->windows = DMD_NEW(scope, size_t, rows->steps);
  for (size_t step = 0; step < rows->steps; step++) {
    rows->windows[rows->window_count] = step;
    rows->window_count += is_unbroken(rows, step, step + rows->delays - 1);
  }
}

static double excess_at(const gappy_rows* rows, size_t index) {
  return rows->given[index] - rows->levels.data[index % rows->channels] - rows->values[index];
}

static void measure_errors(dmd_scope* scope, const gappy_rows* rows, const penalty* weights) {
  const size_t total = rows->channels * rows->steps;
  double* sums = DMD_NEW(scope, double, rows->channels);
  double* counts = DMD_NEW(scope, double, rows->channels);
  double* stiffnesses = DMD_NEW(scope, double, total);
  for (size_t i = 0; i < total; i++) {
    stiffnesses[i] = isnan(rows->given[i]) ? 0 : stiffness_at(rows, weights, i);
    rows->errors[i] = stiffnesses[i] == 0 ? 0
                      : rows->suspects[i] ? excess_at(rows, i)
                                          : slope_at(rows, weights, rows->values, i) / stiffnesses[i];
    if (stiffnesses[i] > 0 && !rows->suspects[i]) {
      sums[i % rows->channels] += fabs(rows->errors[i]) * sqrt(stiffnesses[i]);
      counts[i % rows->channels]++;
    }
  }
  for (size_t i = 0; i < total; i++) {
    const double usual = DMD_DEVIATION_PER_MEAN * sums[i % rows->channels] / counts[i % rows->channels];
    rows->deviations[i] = fabs(rows->errors[i]) / fmax(usual / sqrt(stiffnesses[i]), FINEST);
  }
}

// A wild value shows in the errors of all that share a window with it, and most in its neighbours in time.
static bool stands_out(const gappy_rows* rows, size_t index) {
  const size_t reach = rows->delays * rows->channels;
  for (size_t i = index - dmd_min(index, reach); i < dmd_min(index + reach + 1, rows->channels * rows->steps);
       i++) {
    const bool beside = i + rows->channels == index || i == index + rows->channels;
    if (!rows->suspects[i] && rows->deviations[i] > (beside ? 1 : 2) * rows->deviations[index]) {
      return false;
    }
  }
  return true;
}

// Makes gaps of the values that stand out, and gives back those that fit after all. Returns the largest error
// among the new ones.
static double update_suspects(dmd_scope* scope, gappy_rows* rows, const penalty* weights) {
  const size_t total = rows->channels * rows->steps;
  measure_errors(scope, rows, weights);
  bool* changes = DMD_NEW(scope, bool, total);
  for (size_t i = 0; i < total; i++) {
    changes[i] = rows->suspects[i] ? rows->deviations[i] < DMD_RAISED_DEVIATIONS
                                   : rows->deviations[i] >= DMD_SUSPECT_DEVIATIONS && stands_out(rows, i);
  }
  double largest = 0;
  rows->gap_count = 0;
  for (size_t i = 0; i < total; i++) {
    if (changes[i]) {
      rows->suspects[i] = !rows->suspects[i];
      rows->values[i] += rows->suspects[i] ? -rows->errors[i] : rows->errors[i];
      largest = fmax(largest, rows->suspects[i] * fabs(rows->errors[i]));
    }
    rows->gaps[rows->gap_count] = i;
    rows->gap_count += rows->suspects[i] || isnan(rows->given[i]);
  }
  return largest;
}

// No direction of noise reaches this: the edge of Marchenko and Pastur, raised by what a direction gains from
// filling its own gaps.
static double edge_of(const gappy_rows* rows, double noise) {
  const double size = (double)(rows->channels * rows->delays);
  const double seen = 1 - (double)rows->gap_count / (double)(rows->channels * rows->steps);
  return noise * pow(1 + sqrt(fmin(size / (double)rows->window_count, 1)), 2) / seen;
}

// A fill holds no noise, so a channel that is seldom seen adds few directions of it.
static double noise_of(dmd_scope* scope, const gappy_rows* rows, const double* eigenvalues) {
  double* missing = DMD_NEW(scope, double, rows->channels);
  for (size_t g = 0; g < rows->gap_count; g++) {
    missing[rows->gaps[g] % rows->channels]++;
  }
  const size_t most_seen = rows->steps - (size_t)missing[cblas_idamin((int)rows->channels, missing, 1)];
  const size_t noisy =
      rows->delays * (rows->channels * rows->steps - rows->gap_count) / dmd_max(most_seen, 1);
  return fmax(2 * eigenvalues[3 * dmd_min(noisy, rows->window_count) / 4], 1e-14 * eigenvalues[0]);
}

// A channel that is mostly missing learns mostly from its own fill, and creeps. So the gaps are carried
// further the way that they went from `last` (Nesterov 1983). Returns the squares of that way.
static double carry_on(const gappy_rows* rows, double* last, double momentum) {
  double squares = 0;
  for (const size_t* gap = rows->gaps; gap < rows->gaps + rows->gap_count; gap++) {
    const double change = rows->values[*gap] + rows->levels.data[*gap % rows->channels] - last[*gap];
    last[*gap] += change;
    rows->values[*gap] += momentum * change;
    squares += change * change;
  }
  return squares;
}

static void learn(dmd_scope* scope, gappy_rows* self) {
  list_windows(scope, self);
  list_gaps(scope, self);
  const dmd_matrix packed = dmd_matrix_view(self->values, self->channels, self->steps);
  // The more is missing, the stronger are the false directions that the first fill makes.
  const bool sparse = 5 * self->gap_count > packed.rows * packed.columns;
  const double fall = sparse ? 0.5 : 0.2;
  const double steady = sparse ? 0.97 : 0.8;
  const bool searching = self->given != NULL;
  double floor = INFINITY;
  double last_noise = INFINITY;
  double newest_misfit = searching ? INFINITY : 0;
  double* previous = DMD_NEW(scope, double, self->channels * self->delays);
  double* last_fill = DMD_NEW(scope, double, searching ? 0 : self->channels * self->steps);
  double settling = 0;
  // An offset would outrank the waves.
  self->levels = dmd_remove_mean(scope, packed);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t round = 0; round < MOST_ROUNDS && (self->gap_count > 0 || searching); round++) {
    dmd_progress(scope, (double)round / MOST_ROUNDS);
    const dmd_symmetric_eigen eigen = window_spectrum(scope, self);
    if (!(eigen.values[0] > 0)) {
      break;
    }
    const size_t count = dmd_min(eigen.vectors.rows, self->window_count);
    const double noise = noise_of(scope, self, eigen.values);
    const double edge = edge_of(self, noise);
    const double lower = fmax(fall * fmin(floor, eigen.values[0]), edge);
    const bool gains = noise < 0.98 * last_noise || eigen.values[0] > 1.002 * previous[0];
    // A wild value would become directions of its own.
    bool waits = 4 * newest_misfit * newest_misfit > lower;
    for (size_t i = 0; i < count; i++) {
      waits = waits || (eigen.values[i] > lower && eigen.values[i] < steady * previous[i]);
      previous[i] = eigen.values[i];
    }
    floor = waits ? fmax(floor, edge) : lower;
    const penalty weights = penalty_of(scope, self, eigen, floor, noise);
    minimise(scope, self, &weights);
    const double moved = searching ? 0 : carry_on(self, last_fill, settling / (settling + 3));
    settling = floor == edge ? settling + 1 : 0;
    dmd_add(self->levels, 1, dmd_remove_mean(scope, packed));
    newest_misfit = searching ? update_suspects(scope, self, &weights) : 0;
    // The gaps have settled once they all move by less than the noise of one value.
    if (floor == edge && !gains && moved * (double)self->window_count < noise) {
      break;
    }
    last_noise = noise;
    dmd_scratch_rewind(scope, mark);
  }
  dmd_scratch_rewind(scope, mark);
}

void dmd_fill_by_delays(dmd_scope* scope, dmd_matrix rows, const dmd_timeline* timeline) {
  gappy_rows self = {.channels = rows.rows};
  place_steps(scope, &self, rows, timeline);
  learn(scope, &self);
  const dmd_matrix packed = dmd_matrix_view(self.values, self.channels, self.steps);
  for (size_t j = 0; j < rows.columns; j++) {
    dmd_assign(dmd_columns(rows, j, 1), dmd_columns(packed, self.places[j], 1));
    dmd_add(dmd_columns(rows, j, 1), 1, self.levels);
  }
}

// Whether it stands out from the steps before and after it, as a value on a front does not.
static bool is_peak(const gappy_rows* rows, size_t index) {
  const double excess = rows->errors[index];
  bool peak = true;
  for (size_t i = index - rows->channels, side = 0; side < 2; side++, i += 2 * rows->channels) {
    peak = peak &&
           (i >= rows->channels * rows->steps || (rows->values[i] - rows->values[index]) / excess < 0.75);
  }
  return peak;
}

dmd_misfits dmd_misfits_by_delays(dmd_scope* scope, dmd_matrix rows, const dmd_timeline* timeline,
                                  dmd_census* lesser) {
  gappy_rows self = {.channels = rows.rows};
  place_steps(scope, &self, rows, timeline);
  const size_t total = self.channels * self.steps;
  self.given = dmd_arena_copy(scope, &scope->scratch, self.values, total, sizeof(double));
  self.suspects = DMD_NEW(scope, bool, total);
  self.deviations = DMD_NEW(scope, double, total);
  self.errors = DMD_NEW(scope, double, total);
  learn(scope, &self);
  dmd_misfits found = {DMD_NEW(scope, dmd_misfit, self.gap_count), 0};
  for (uint32_t row = 0; row < rows.rows; row++) {
    for (uint32_t j = 0; j < rows.columns; j++) {
      const size_t i = self.places[j] * self.channels + row;
      const dmd_misfit misfit = {row,
                                 j,
                                 self.errors[i],
                                 self.deviations[i],
                                 fabs(self.errors[i]),
                                 1,
                                 !self.suspects[i] || is_peak(&self, i),
                                 .overshadowed = false};
      if (self.suspects[i]) {
        found.items[found.count++] = misfit;
      } else if (misfit.deviations >= DMD_COUNTED_DEVIATIONS) {
        dmd_count_misfit(lesser, &misfit);
      }
    }
  }
  return found;
}
