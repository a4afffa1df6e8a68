#include "linear/periodogram.h"

#include "support/sorting.h"

#include <float.h>
#include <math.h>

enum {
  LARGEST_TRANSFORM = 1 << 22,
  LARGE_TRANSFORM = 1 << 15, // above this, only the two strongest rows are searched
  SEARCHED_ROWS = 8,
  NEIGHBOURHOOD = 64 // frequencies on each side of a peak
};

// Each sample moves to the nearest point of a grid, which has this many to a period at the highest frequency.
static const double POINTS_PER_PERIOD = 4;

dmd_periodogram dmd_plan_periodogram(dmd_scope* scope, const dmd_timeline* timeline) {
  double* gaps = DMD_NEW(scope, double, timeline->run_starts[timeline->run_count]);
  size_t count = 0;
  double duration = 0;
  for (size_t run = 0; run < timeline->run_count; run++) {
    const double* times = timeline->times + timeline->run_starts[run];
    for (size_t j = 1; j < timeline->run_starts[run + 1] - timeline->run_starts[run]; j++) {
      gaps[count++] = (times[j] - times[j - 1]) / timeline->time_step;
      duration = fmax(duration, (times[j] - times[0]) / timeline->time_step);
    }
  }
  // The shorter steps resolve frequencies that the mean step would alias.
  const double gap = timeline->on_grid ? 1 : dmd_quantile(scope, gaps, count, 0.25);
  dmd_periodogram plan = {.size = 512};
  plan.highest_frequency = M_PI / fmax(gap, duration / (256 * (double)count));
  const double points = duration * POINTS_PER_PERIOD * plan.highest_frequency / (2 * M_PI);
  while ((double)plan.size < 3 * points && plan.size < LARGEST_TRANSFORM) {
    plan.size *= 2;
  }
  plan.spacing = POINTS_PER_PERIOD * plan.highest_frequency / (double)plan.size;
  plan.twiddles = DMD_NEW(scope, double complex, plan.size / 2);
  for (size_t i = 0; i < plan.size / 2; i++) {
    plan.twiddles[i] = cexp(-2 * M_PI * I * (double)i / (double)plan.size);
  }
  return plan;
}

// Stockham's radix-2 Fourier transform. Returns whichever array holds the result.
static double complex* transform(const dmd_periodogram* plan, double complex* from, double complex* to) {
  const size_t half = plan->size / 2;
  for (size_t stride = 1; stride <= half; stride *= 2) {
    for (size_t first = 0; first < half; first += stride) {
      for (size_t i = first; i < first + stride; i++) {
        to[first + i] = from[i] + from[i + half];
        to[first + i + stride] = (from[i] - from[i + half]) * plan->twiddles[first];
      }
    }
    double complex* last = from;
    from = to;
    to = last;
  }
  return from;
}

// The column of largest norm, which is then struck off.
static const double* take_strongest(dmd_matrix misfit, double* norms) {
  size_t strongest = 0;
  for (size_t i = 1; i < misfit.columns; i++) {
    strongest = norms[i] > norms[strongest] ? i : strongest;
  }
  norms[strongest] = -1;
  return &DMD_AT(misfit, 0, strongest);
}

static double* powers_of(dmd_scope* scope, const dmd_periodogram* plan, const dmd_samples* samples,
                         dmd_matrix misfit, size_t count) {
  double* powers = DMD_NEW(scope, double, count);
  double* norms = DMD_NEW(scope, double, misfit.columns);
  for (size_t i = 0; i < misfit.columns; i++) {
    norms[i] = dmd_norm(dmd_columns(misfit, i, 1));
  }
  const double points_per_step = (double)plan->size * plan->spacing / (2 * M_PI);
  const size_t rows = dmd_min(misfit.columns, plan->size > LARGE_TRANSFORM ? 2 : SEARCHED_ROWS);
  const dmd_mark mark = dmd_scratch_mark(scope);
  // Two real rows go through one complex transform.
  for (size_t row = 0; row < rows; row += 2) {
    const double* real = take_strongest(misfit, norms);
    const double* imaginary = take_strongest(misfit, norms);
    for (size_t run = 0; run < samples->run_count; run++) {
      dmd_progress(scope, 1);
      double complex* grid = DMD_NEW(scope, double complex, 2 * plan->size);
      for (size_t j = samples->run_starts[run]; j < samples->run_starts[run + 1]; j++) {
        grid[(size_t)round(samples->times[j] * points_per_step) % plan->size] +=
            CMPLX(real[j], row + 1 < rows ? imaginary[j] : 0);
      }
      const double complex* spectrum = transform(plan, grid, grid + plan->size);
      for (size_t k = 0; k < count; k++) {
        powers[k] += dmd_squared_magnitude(spectrum[k]) +
                     dmd_squared_magnitude(spectrum[(plan->size - k) % plan->size]);
      }
      dmd_scratch_rewind(scope, mark);
    }
  }
  return powers;
}

dmd_peak dmd_highest_peak(dmd_scope* scope, const dmd_periodogram* plan, const dmd_samples* samples,
                          dmd_matrix misfit) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const size_t count = (size_t)((double)plan->size / POINTS_PER_PERIOD);
  const double* powers = powers_of(scope, plan, samples, misfit, count);
  size_t highest = 1;
  for (size_t k = 2; k < count; k++) {
    highest = powers[k] > powers[highest] ? k : highest;
  }
  const size_t first = highest - dmd_min(highest, NEIGHBOURHOOD);
  const size_t end = dmd_min(highest + NEIGHBOURHOOD, count);
  const dmd_peak peak = {(double)highest * plan->spacing,
                         powers[highest] /
                             fmax(dmd_quantile(scope, powers + first, end - first, 0.5), DBL_MIN)};
  dmd_scratch_rewind(scope, mark);
  return peak;
}
