#include "identify/clock.h"

#include "support/sorting.h"

#include <float.h>
#include <math.h>

// In usual lapses. In a smooth series, a rare gap longer than this would outweigh all other steps.
static const double LONG_GAP = 4.5;

// Where short and long lapses take turns, the median is either. The middle of the quartiles stands for both,
// unless it is itself a long gap beside the median: then the steps come in pairs that are far apart.
static double usual_lapse_of(dmd_scope* scope, const dmd_clock* clock) {
  const double starts = (double)clock->run_count / (double)clock->steps;
  double quartiles[3];
  for (int k = 0; k < 3; k++) {
    quartiles[k] = dmd_quantile(scope, clock->lapses, clock->steps, starts + (1 - starts) * (k + 1) / 4);
  }
  const double middle = (quartiles[0] + quartiles[2]) / 2;
  return middle < LONG_GAP * quartiles[1] ? middle : quartiles[1];
}

bool dmd_follows_gap(const dmd_clock* clock, size_t step) {
  return clock->lapses[step] > LONG_GAP * clock->usual_lapse;
}

dmd_clock dmd_clock_of(dmd_scope* scope, const dmd_timeline* timeline) {
  const size_t steps = timeline->run_starts[timeline->run_count];
  double* times = DMD_NEW(scope, double, steps);
  double* lapses = DMD_NEW(scope, double, steps);
  double* lengths = DMD_NEW(scope, double, steps);
  dmd_clock clock = {
      steps, times, lapses, timeline->run_count, timeline->run_starts, .on_grid = timeline->on_grid};
  for (size_t run = 0; run < clock.run_count; run++) {
    const size_t first = clock.run_starts[run];
    for (size_t j = first; j < clock.run_starts[run + 1]; j++) {
      const double time = (timeline->times[j] - timeline->times[first]) / timeline->time_step;
      times[j] = clock.on_grid ? round(time) : time;
      lapses[j] = j > first ? times[j] - times[j - 1] : 0;
      lengths[j] = (double)dmd_run_length(&clock, run);
      clock.span = fmax(clock.span, times[j]);
    }
  }
  clock.usual_lapse = clock.on_grid ? 1 : usual_lapse_of(scope, &clock);
  clock.usual_length = (size_t)dmd_quantile(scope, lengths, steps, 0.5);
  double sum = 0;
  double scatter = 0;
  size_t* stretch_starts = DMD_NEW(scope, size_t, steps + 1);
  for (size_t j = 0; j < steps; j++) {
    if (lapses[j] == 0 || dmd_follows_gap(&clock, j)) {
      stretch_starts[clock.stretch_count++] = j;
    } else {
      sum += lapses[j];
      scatter += pow(lapses[j] / clock.usual_lapse - 1, 2);
    }
  }
  clock.is_even = scatter < 1e-12;
  clock.mean_lapse = sum / (double)(steps - clock.stretch_count);
  stretch_starts[clock.stretch_count] = steps;
  clock.stretch_starts = stretch_starts;
  return clock;
}

bool* dmd_unbroken_steps(dmd_scope* scope, const dmd_clock* clock, size_t before, size_t after) {
  bool* unbroken = DMD_NEW(scope, bool, clock->steps);
  for (size_t k = 0; k < clock->stretch_count; k++) {
    for (size_t j = clock->stretch_starts[k] + before; j + after < clock->stretch_starts[k + 1]; j++) {
      unbroken[j] = true;
    }
  }
  return unbroken;
}

size_t dmd_usable_count(const bool* usable, size_t steps) {
  size_t count = 0;
  for (size_t j = 0; j < steps; j++) {
    count += usable[j];
  }
  return count;
}

dmd_matrix dmd_usable_rows(dmd_scope* scope, dmd_matrix values, const bool* usable, size_t shift) {
  const dmd_matrix rows = dmd_zeros(scope, dmd_usable_count(usable, values.rows), values.columns);
  for (size_t first = 0, end = 0, taken = 0; first < values.rows; taken += end - first, first = end + 1) {
    for (end = first; end < values.rows && usable[end];) {
      end++;
    }
    dmd_assign(dmd_rows(rows, taken, end - first), dmd_rows(values, first + shift, end - first));
  }
  return rows;
}

size_t dmd_states_before(dmd_exponents exponents, size_t count) {
  size_t states = count;
  for (size_t i = 0; i < count; i++) {
    states += exponents.at[i].paired;
  }
  return states;
}

dmd_exponents dmd_copy_exponents(dmd_scope* scope, dmd_exponents exponents, size_t more) {
  const dmd_exponents copy = {DMD_NEW(scope, dmd_exponent, exponents.count + more), exponents.count};
  for (size_t i = 0; i < copy.count; i++) {
    copy.at[i] = exponents.at[i];
  }
  return copy;
}

dmd_exponents dmd_shift_exponents(dmd_scope* scope, dmd_exponents exponents, const double* shifts) {
  // Past this an exponential is an impulse, to rounding.
  const double steepest = -log(DBL_EPSILON);
  const dmd_exponents moved = dmd_copy_exponents(scope, exponents, 0);
  for (size_t i = 0; i < moved.count; shifts += 1 + moved.at[i++].paired) {
    dmd_exponent* exponent = &moved.at[i];
    if (!exponent->constant) {
      exponent->rate = CMPLX(fmax(fmin(creal(exponent->rate) + shifts[0], steepest), -steepest),
                             cimag(exponent->rate) + (exponent->paired ? shifts[1] : 0));
    }
  }
  return moved;
}

bool dmd_overlap(const dmd_clock* clock, dmd_exponent a, dmd_exponent b, double widths) {
  return fabs(cimag(a.rate - b.rate)) <
         widths * (fabs(creal(a.rate)) + fabs(creal(b.rate)) + M_PI / clock->span);
}

bool dmd_is_slow_wave(const dmd_clock* clock, dmd_exponent exponent) {
  return exponent.paired && cabs(exponent.rate) * clock->span < 2 * M_PI * DMD_SLOW_CYCLES;
}

double complex dmd_power(dmd_exponent exponent, double lapse) {
  // Products of smaller numbers are subnormal, and slow.
  const double faintest = -200;
  if (creal(exponent.rate) * lapse < faintest) {
    return 0;
  }
  const double complex power = cexp(exponent.rate * lapse);
  return exponent.paired ? power : creal(power);
}

void dmd_fill_factors(const dmd_clock* clock, dmd_exponent exponent, double complex* factors) {
  const double complex usual = dmd_power(exponent, 1);
  for (size_t j = 0; j < clock->steps; j++) {
    const double lapse = clock->lapses[j];
    factors[j] = lapse == 1 ? usual : lapse == 0 ? 0 : dmd_power(exponent, lapse);
  }
}

double dmd_anchor(const dmd_clock* clock, dmd_exponent exponent, size_t run) {
  return creal(exponent.rate) > 0 ? clock->times[clock->run_starts[run + 1] - 1] : 0;
}

void dmd_fill_powers(const dmd_clock* clock, dmd_exponent exponent, double complex* powers) {
  // A product is much faster than an exponential, so steps a few whole lapses after one take theirs from it.
  enum { TABLE = 128 };
  const size_t reach = clock->on_grid ? (size_t)fmin(fmin(TABLE, sqrt((double)clock->steps)),
                                                     1 + 32 / fabs(creal(exponent.rate)))
                                      : 1;
  double complex table[TABLE] = {1};
  for (size_t k = 1; k < reach; k++) {
    table[k] = dmd_power(exponent, (double)k);
  }
  for (size_t run = 0; run < clock->run_count; run++) {
    const double anchor = dmd_anchor(clock, exponent, run);
    for (size_t j = clock->run_starts[run]; j < clock->run_starts[run + 1];) {
      const double start = clock->times[j];
      const double complex base = dmd_power(exponent, start - anchor);
      do {
        const double complex factor = table[(size_t)(int)(clock->times[j] - start)];
        powers[j++] = CMPLX(creal(base) * creal(factor) - cimag(base) * cimag(factor),
                            creal(base) * cimag(factor) + cimag(base) * creal(factor));
      } while (reach > 1 && j < clock->run_starts[run + 1] && clock->times[j] - start < (double)reach);
    }
  }
}
