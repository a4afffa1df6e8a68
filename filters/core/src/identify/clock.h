// Time as the estimators count it, and exponentials in it. In this folder a matrix of values has a row for
// each step and a column for each channel.
#ifndef DMD_IDENTIFY_CLOCK_H
#define DMD_IDENTIFY_CLOCK_H

#include "basis/timeline.h"
#include "support/matrix.h"

#include <math.h>

// The progress that a search reports, since it cannot know how long it will take.
#define DMD_SEARCHING 0.5

typedef struct dmd_clock {
  size_t steps;
  const double* times;  // in time steps since the start of the run
  const double* lapses; // since the step before; 0 at the start of a run
  size_t run_count;
  const size_t* run_starts;
  size_t stretch_count; // runs, cut at long gaps
  const size_t* stretch_starts;
  bool on_grid;
  bool is_even;        // within the stretches
  double mean_lapse;   // there
  double usual_lapse;  // about the median
  size_t usual_length; // of the run that a typical step lies in
  double span;         // of the longest run
  // The share of the steps' freedom that lines have taken. They leave holes in the spectrum, beside which
  // noise stands out.
  double taken;
} dmd_clock;

dmd_clock dmd_clock_of(dmd_scope* scope, const dmd_timeline* timeline);

// Whether a long gap within its run comes before the step.
bool dmd_follows_gap(const dmd_clock* clock, size_t step);

static inline size_t dmd_run_length(const dmd_clock* clock, size_t run) {
  return clock->run_starts[run + 1] - clock->run_starts[run];
}

static inline dmd_matrix dmd_run_rows(const dmd_clock* clock, dmd_matrix values, size_t run) {
  return dmd_rows(values, clock->run_starts[run], dmd_run_length(clock, run));
}

// Which steps have `before` earlier ones and `after` later ones, with no long gap among them.
bool* dmd_unbroken_steps(dmd_scope* scope, const dmd_clock* clock, size_t before, size_t after);

size_t dmd_usable_count(const bool* usable, size_t steps);

// A copy of the usable rows, each taken `shift` steps later.
dmd_matrix dmd_usable_rows(dmd_scope* scope, dmd_matrix values, const bool* usable, size_t shift);

// A real eigenvalue, which has one state, or a pair, whose two are a coefficient's real and imaginary part.
typedef struct dmd_exponent {
  double complex rate; // ln(eigenvalue)
  bool paired;
  bool constant; // the mean, whose rate stays 0
} dmd_exponent;

typedef struct dmd_exponents {
  dmd_exponent* at;
  size_t count;
} dmd_exponents;

// How many states the first `count` have, which is where the next one's begin.
size_t dmd_states_before(dmd_exponents exponents, size_t count);

static inline size_t dmd_state_count(dmd_exponents exponents) {
  return dmd_states_before(exponents, exponents.count);
}

// A copy in scratch memory, with room for more.
dmd_exponents dmd_copy_exponents(dmd_scope* scope, dmd_exponents exponents, size_t more);

// A copy with each rate moved by its states' entries of `shifts`: the growth, then for a pair the frequency.
dmd_exponents dmd_shift_exponents(dmd_scope* scope, dmd_exponents exponents, const double* shifts);

// Whether two frequencies lie within so many times their widths. Within one, either can stand in for the
// other.
bool dmd_overlap(const dmd_clock* clock, dmd_exponent a, dmd_exponent b, double widths);

// Of the frequencies that the steps cannot tell from this one, the nearest to 0. It may be negative.
static inline double dmd_slowest_alias(const dmd_clock* clock, double frequency) {
  return clock->on_grid ? remainder(frequency, 2 * M_PI) : frequency;
}

// Under so many cycles in a run, a line lies on the rise of a red background.
enum { DMD_SLOW_CYCLES = 8 };

bool dmd_is_slow_wave(const dmd_clock* clock, dmd_exponent exponent);

// The slower a line, the better it draws a trend of this degree, but the larger it is. At this rate it is ten
// thousand times the trend, and fields in single precision still add up.
static inline double dmd_slowest_rate(const dmd_clock* clock, size_t degree) {
  return pow(1e-4, 1 / (double)degree) / clock->span;
}

// exp(rate lapse), real unless paired.
double complex dmd_power(dmd_exponent exponent, double lapse);

// The same for each step's lapse, and 0 at the start of a run.
void dmd_fill_factors(const dmd_clock* clock, dmd_exponent exponent, double complex* factors);

// The time at which an exponential is largest in a run.
double dmd_anchor(const dmd_clock* clock, dmd_exponent exponent, size_t run);

// The same for each step's time since that.
void dmd_fill_powers(const dmd_clock* clock, dmd_exponent exponent, double complex* powers);

#endif
