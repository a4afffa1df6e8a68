#include "linear/exponents.h"

#include "linear/periodogram.h"
#include "support/threads.h"

#include <math.h>

enum {
  MOST_GROWN = 64, // eigenvalues added one by one, without being asked for
  PATIENCE = 6     // additions in a row that may prove nothing
};

// Relative changes of the cost at which a descent ends, in the search and after it.
static const double ROUGH = 1e-3;
static const double FINE = 1e-9;

static const double LEAST_INDEPENDENCE = 4e-3;

typedef struct search {
  const dmd_exponent_plan* plan;
  dmd_samples samples;
  dmd_periodogram periodogram;
  size_t most_rank;
  double floor;    // a cost that is as good as none
  double rounding; // one that only an exact model reaches
  dmd_exponents results[2];
} search;

// A copy without the exponent at `removed`, if there is one, and with those added.
static dmd_exponents edited(dmd_scope* scope, dmd_exponents exponents, size_t removed,
                            const double complex* added, size_t added_count) {
  dmd_exponents copy = {DMD_NEW(scope, double complex, exponents.count + added_count), 0, INFINITY};
  for (size_t i = 0; i < exponents.count + added_count; i++) {
    if (i != removed) {
      copy.values[copy.count++] = i < exponents.count ? exponents.values[i] : added[i - exponents.count];
    }
  }
  return copy;
}

static void keep_cheaper(dmd_scope* scope, const search* self, dmd_exponents* best, dmd_exponents other) {
  other.cost = dmd_exponential_cost(scope, &self->samples, other);
  *best = other.cost < best->cost ? other : *best;
}

static dmd_exponents refined(dmd_scope* scope, const search* self, dmd_exponents exponents) {
  dmd_refine_exponents(scope, &self->samples, &exponents, ROUGH);
  return exponents;
}

// The degrees of freedom that a fit leaves in each row.
static double freedom(const search* self, dmd_exponents exponents) {
  const dmd_samples* samples = &self->samples;
  const size_t rank = dmd_exponent_rank(exponents);
  double left = -(double)rank / (double)samples->values.columns;
  for (size_t run = 0; run < samples->run_count; run++) {
    left += fmax((double)(samples->run_starts[run + 1] - samples->run_starts[run]) - (double)rank, 0);
  }
  return left;
}

// Whether the larger fit gains more than it would from white noise.
static bool beats_noise(const search* self, dmd_exponents larger, dmd_exponents smaller) {
  const double rows = (double)self->samples.values.columns;
  const double added = (double)dmd_exponent_rank(larger) - (double)dmd_exponent_rank(smaller);
  const double weights = added * rows * (double)self->samples.run_count;
  const double by_chance =
      weights + 4 * sqrt(2 * weights) + added * (log((double)self->samples.values.rows) + 2);
  const double variance = larger.cost / (rows * fmax(freedom(self, larger), 0.5));
  return smaller.cost - larger.cost > by_chance * variance + self->floor;
}

// The factor by which the larger fit changes the misfit per degree of freedom.
static double variance_ratio(const search* self, dmd_exponents larger, dmd_exponents smaller) {
  const double left = freedom(self, larger);
  return left > 0 ? (larger.cost + self->floor) / left / (smaller.cost / freedom(self, smaller)) : INFINITY;
}

// Whether it gains more than it would from noise of any colour, whose misfit falls only gradually.
static bool is_breakthrough(const search* self, dmd_exponents next, dmd_exponents last,
                            dmd_exponents accepted) {
  // The log likelihood that the choice of a frequency can gain by chance.
  const double choice = log((double)self->samples.values.rows);
  const double step = variance_ratio(self, next, last);
  const double weight = -freedom(self, next) / 2;
  return step < 0.3 && weight * log(step) > choice + 5 &&
         weight * log(variance_ratio(self, next, accepted)) >
             (double)(next.count - accepted.count) * choice + 5;
}

// Exponentials that nearly cancel can imitate any smooth curve, with exponents that rounding errors decide.
static bool is_meaningful(dmd_scope* scope, const search* self, dmd_exponents exponents) {
  return dmd_exponent_rank(exponents) <= dmd_max(self->plan->rank, self->plan->least_rank) ||
         exponents.cost <= self->rounding ||
         dmd_exponential_independence(scope, &self->samples, exponents) > LEAST_INDEPENDENCE;
}

// The best new exponential of one frequency, among decays as fast as a step and as slow as the record.
static dmd_exponents with_frequency(dmd_scope* scope, const search* self, dmd_exponents exponents,
                                    double frequency) {
  dmd_exponents best = {.cost = INFINITY};
  double complex exponent = CMPLX(1 / self->samples.duration, frequency);
  keep_cheaper(scope, self, &best, edited(scope, exponents, SIZE_MAX, &exponent, 1));
  exponent = CMPLX(-0.3 / self->samples.duration, frequency);
  while (creal(exponent) > -self->periodogram.highest_frequency) {
    keep_cheaper(scope, self, &best, edited(scope, exponents, SIZE_MAX, &exponent, 1));
    exponent += 4 * creal(exponent);
  }
  return best;
}

// Adds a pair at the misfit's highest peak, or a real eigenvalue if that does nearly as well.
static dmd_exponents extended(dmd_scope* scope, const search* self, dmd_exponents exponents, bool may_pair,
                              bool* prominent) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_peak peak = dmd_highest_peak(scope, &self->periodogram, &self->samples,
                                         dmd_exponential_misfit(scope, &self->samples, exponents));
  dmd_scratch_rewind(scope, mark);
  *prominent = peak.prominence > 3 * log((double)self->samples.values.rows) + 5;
  const bool alternates = self->samples.on_grid && peak.frequency > M_PI / 2;
  const dmd_exponents real = with_frequency(scope, self, exponents, alternates ? M_PI : 0);
  if (!may_pair) {
    return refined(scope, self, real);
  }
  const dmd_exponents pair = with_frequency(scope, self, exponents, peak.frequency);
  return refined(scope, self, exponents.cost - real.cost > 0.7 * (exponents.cost - pair.cost) ? real : pair);
}

static dmd_exponents grown(dmd_scope* scope, const search* self, dmd_exponents accepted) {
  const dmd_exponent_plan* plan = self->plan;
  const size_t most =
      dmd_min(self->most_rank,
              plan->rank > 0 ? plan->rank : dmd_max(dmd_exponent_rank(accepted), plan->rows) + MOST_GROWN);
  dmd_exponents last = accepted;
  for (size_t failures = 0;
       failures < PATIENCE && last.cost > self->floor && dmd_exponent_rank(last) < most;) {
    const size_t rank = dmd_exponent_rank(last);
    bool prominent = false;
    const dmd_exponents next = extended(scope, self, last, rank + 2 <= most, &prominent);
    const bool proven = is_breakthrough(self, next, last, accepted) ||
                        (prominent && next.count <= accepted.count + 2 && beats_noise(self, next, last));
    if ((plan->rank > 0 || rank < plan->least_rank || proven) && is_meaningful(scope, self, next)) {
      accepted = next;
      failures = 0;
    } else {
      // Many lines of like strength hide each other until most of them are fitted.
      const bool promising =
          variance_ratio(self, next, last) < 0.85 || (rank < plan->rows && beats_noise(self, next, last));
      failures += !promising;
    }
    last = next;
  }
  return accepted;
}

// The best fit with one exponential fewer, or with a pair made real, and at least this rank.
static dmd_exponents simplified(dmd_scope* scope, const search* self, dmd_exponents exponents,
                                size_t least_rank) {
  const size_t rank = dmd_exponent_rank(exponents);
  dmd_exponents best = {.cost = INFINITY};
  for (size_t i = 0; i < exponents.count; i++) {
    const bool pair = dmd_is_pair(exponents.values[i]);
    const double complex real = creal(exponents.values[i]);
    if (rank >= least_rank + 1 + pair) {
      keep_cheaper(scope, self, &best, edited(scope, exponents, i, NULL, 0));
    }
    if (pair && rank > least_rank &&
        cimag(exponents.values[i]) < hypot(3 / self->samples.duration, creal(real))) {
      keep_cheaper(scope, self, &best, edited(scope, exponents, i, &real, 1));
    }
  }
  return isinf(best.cost) ? best : refined(scope, self, best);
}

static dmd_exponents pruned(dmd_scope* scope, const search* self, dmd_exponents exponents) {
  const bool chosen = self->plan->rank == 0;
  while (chosen || exponents.cost <= self->floor) {
    const bool exact = exponents.cost <= self->floor;
    const dmd_exponents fewer = simplified(scope, self, exponents, exact ? 1 : self->plan->least_rank);
    if (exact ? !(fewer.cost <= self->floor) : beats_noise(self, exponents, fewer)) {
      break;
    }
    exponents = fewer;
  }
  return exponents;
}

// A descent cannot carry a pair across the real axis, where it would become two real eigenvalues.
static dmd_exponents with_slow_pairs_split(dmd_scope* scope, const search* self, dmd_exponents exponents) {
  for (size_t i = exponents.count; i-- > 0 && exponents.cost > self->floor;) {
    const double complex exponent = exponents.values[i];
    const double width = hypot(1 / self->samples.duration, creal(exponent));
    if (dmd_is_pair(exponent) && cimag(exponent) < 0.5 * width) {
      const double complex reals[] = {creal(exponent) - 0.3 * width, creal(exponent) + 0.3 * width};
      const dmd_exponents split = refined(scope, self, edited(scope, exponents, i, reals, 2));
      exponents = split.cost < exponents.cost && is_meaningful(scope, self, split) ? split : exponents;
    }
  }
  return exponents;
}

static dmd_exponents starting_exponents(dmd_scope* scope, const search* self) {
  const dmd_fit* start = &self->plan->start;
  dmd_exponents exponents = {DMD_NEW(scope, double complex, start->count), 0, 0};
  for (size_t i = 0; i < start->count; i++) {
    const double complex value = start->eigenvalues[i];
    const bool alternates = self->samples.on_grid && creal(value) < 0;
    const double frequency = start->paired[i] ? carg(value) : alternates ? M_PI : 0;
    if (dmd_exponent_rank(exponents) + 1 + start->paired[i] <= self->most_rank) {
      exponents.values[exponents.count++] = CMPLX(fmin(fmax(log(cabs(value)), -5), 3), frequency);
    }
  }
  return exponents;
}

// Two searches: from the plan's eigenvalues, and from none.
static void search_from(dmd_scope* scope, size_t index, void* arguments) {
  search* self = arguments;
  const dmd_exponents start =
      refined(scope, self, index == 0 ? starting_exponents(scope, self) : (dmd_exponents){0});
  dmd_exponents found = grown(scope, self, with_slow_pairs_split(scope, self, start));
  found = pruned(scope, self, with_slow_pairs_split(scope, self, found));
  dmd_exponents* result = &self->results[index];
  for (size_t i = 0; i < found.count; i++) {
    result->values[i] = found.values[i];
  }
  result->count = found.count;
  result->cost = found.cost;
}

static dmd_exponents better(dmd_scope* scope, const search* self, dmd_exponents a, dmd_exponents b) {
  if (!is_meaningful(scope, self, a)) {
    return b;
  }
  const dmd_exponents larger = dmd_exponent_rank(b) > dmd_exponent_rank(a) ? b : a;
  const dmd_exponents smaller = dmd_exponent_rank(b) > dmd_exponent_rank(a) ? a : b;
  if (dmd_exponent_rank(a) == dmd_exponent_rank(b)) {
    // The first stays unless it is clearly worse, so that rounding does not decide.
    return b.cost + self->floor < (1 - 10 * ROUGH) * a.cost ? b : a;
  }
  const bool needed = self->plan->rank > 0 ? smaller.cost > self->floor : beats_noise(self, larger, smaller);
  return needed ? larger : smaller;
}

dmd_exponents dmd_search_exponents(dmd_scope* scope, const dmd_series* series,
                                   const dmd_exponent_plan* plan) {
  search self = {.plan = plan,
                 .samples = dmd_take_samples(scope, series, plan->rows, DMD_SEARCHED_STEPS),
                 .periodogram = dmd_plan_periodogram(scope, &series->timeline)};
  const dmd_samples* samples = &self.samples;
  const size_t steps = series->coordinates.columns;
  self.floor =
      pow(plan->tolerance / series->singular_values[0], 2) * (double)samples->values.rows / (double)steps;
  self.rounding = self.floor * pow(series->rounding / plan->tolerance, 2);
  for (size_t run = 0; run < samples->run_count; run++) {
    const size_t length = samples->run_starts[run + 1] - samples->run_starts[run];
    // Each eigenvalue takes one unknown, and one more in each row.
    self.most_rank = dmd_max(self.most_rank, length * plan->rows / (plan->rows + 1));
  }
  self.most_rank = dmd_min(self.most_rank, plan->rank > 0 ? plan->rank : DMD_MAX_RANK);
  for (size_t i = 0; i < 2; i++) {
    self.results[i].values = DMD_NEW(scope, double complex, self.most_rank);
  }
  const bool from_none = plan->start.count > 0 && dmd_max(plan->rank, plan->least_rank) <= MOST_GROWN / 2;
  dmd_parallel_for(scope, from_none ? 2 : 1, search_from, &self);
  dmd_exponents best = from_none ? better(scope, &self, self.results[0], self.results[1]) : self.results[0];
  const dmd_samples all = dmd_take_samples(scope, series, plan->rows, steps);
  dmd_refine_exponents(scope, &all, &best, FINE);
  return best;
}
