// Real errors thin out with their size, however heavy their tail, and real events are seldom alone. Outliers
// are a population apart: more misfits stand alone above some size than the record's others account for.
#include "basis/outlier_rule.h"

#include "support/ranks.h"

#include <math.h>

enum { PER_OCTAVE = 4, UNIT_LEVEL = DMD_CENSUS_LEVELS / 2, SMALL_CLUSTER = 8 };
enum { SUMS = sizeof(dmd_census) / sizeof(double) };

// A start and a switch say nothing of what else the record holds.
enum { SINGULAR_EVENTS = 2 };

static const double CHANCE = 0.01;
// Over what is expected. Only a tail without a variance reaches that.
static const double MARGIN = 1.25;

void dmd_count_misfit(dmd_census* census, const dmd_misfit* misfit) {
  const size_t level =
      (size_t)fmax(0, fmin(PER_OCTAVE * log2(dmd_severity(misfit)) + UNIT_LEVEL, DMD_CENSUS_LEVELS - 1));
  census->alone[level] += dmd_is_alone(misfit);
  census->accompanied[level] += dmd_leads_event(misfit);
  census->scattered += misfit->cluster <= SMALL_CLUSTER && misfit->deviations >= DMD_RAISED_DEVIATIONS;
  census->peak_lead += level >= UNIT_LEVEL ? 4 * misfit->peak - 3 : 0;
}

void dmd_add_census(dmd_census* sum, const dmd_census* more) {
  dmd_add(dmd_matrix_view((double*)sum, SUMS, 1), 1, dmd_matrix_view((double*)more, SUMS, 1));
}

void dmd_share_census(dmd_scope* scope, dmd_census* census) {
  dmd_ranks_sum(scope, (double*)census, SUMS);
}

size_t dmd_largest_chance_cluster(double rate, double values) {
  enum { MOST = 48, WAYS_TO_GROW = 4 };
  size_t size = 1;
  while (size < MOST && values * pow(WAYS_TO_GROW * rate, (double)size + 1) > CHANCE) {
    size++;
  }
  return size;
}

static double sum_from(const double* counts, int level) {
  double sum = 0;
  for (; level < DMD_CENSUS_LEVELS; level++) {
    sum += counts[level];
  }
  return sum;
}

// By Poisson's law.
static bool is_beyond_chance(double count, double expected) {
  return count * log(expected) - expected - lgamma(count + 1) < log(CHANCE);
}

// How many real misfits above the level are to be expected from the nearest `most` below it. Each vouches for
// the cube of its share of that size, which covers any tail that has a variance.
static double vouched_for(const double* counts, int level, double most) {
  double sum = 0;
  for (int below = level - 1; below >= 0 && most > 0; most -= counts[below--]) {
    sum += fmin(counts[below], most) * exp2(-3.0 * (level - below - 0.5) / PER_OCTAVE);
  }
  return sum;
}

// The level above which the gross misfits stand apart most clearly, or DMD_CENSUS_LEVELS.
static int level_apart(const dmd_census* census) {
  double events[DMD_CENSUS_LEVELS];
  double all[DMD_CENSUS_LEVELS];
  double excused = SINGULAR_EVENTS;
  for (int level = DMD_CENSUS_LEVELS - 1; level >= 0; level--) {
    events[level] = fmax(census->accompanied[level] - excused, 0);
    excused -= census->accompanied[level] - events[level];
    all[level] = events[level] + census->alone[level];
  }
  int best = DMD_CENSUS_LEVELS;
  double best_lead = 0;
  double best_cases = 0;
  for (int level = DMD_CENSUS_LEVELS - 1; level >= UNIT_LEVEL; level--) {
    const double cases = sum_from(census->alone, level);
    const double expected = sum_from(events, level) + vouched_for(all, level, 2 * cases - 1);
    const double lead = cases - MARGIN * expected;
    if (lead > 0 && (lead > best_lead || cases == best_cases) && is_beyond_chance(cases, expected)) {
      best = level;
      best_lead = fmax(lead, best_lead);
      best_cases = cases;
    }
  }
  return best;
}

// Down to where the wild values lead the real misfits by most. They are about evenly dense in size, so
// each level has fewer than the one above.
static int reach_down(const dmd_census* census, int from) {
  double most = 0;
  for (int level = from; level < DMD_CENSUS_LEVELS; level++) {
    most = fmax(most, census->alone[level]);
  }
  int lowest = from;
  double lead = 0;
  for (int level = from - 1; level >= 0; level--) {
    most *= exp2(-1.0 / PER_OCTAVE);
    lead += 2 * fmin(census->alone[level], most + 1) - census->alone[level] - census->accompanied[level];
    if (lead >= 0) {
      lowest = level;
      lead = 0;
    }
  }
  return lowest;
}

static double severity_at(int level) {
  return level < DMD_CENSUS_LEVELS ? exp2((double)(level - UNIT_LEVEL) / PER_OCTAVE) : INFINITY;
}

dmd_outlier_rule dmd_choose_outlier_rule(const dmd_census* census, double values) {
  const int level = level_apart(census);
  const double cases = sum_from(census->alone, level);
  if (cases < DMD_ENOUGH_CASES) {
    // One case shows no rate at which two would meet.
    const size_t cluster = dmd_largest_chance_cluster(fmax(cases - 1, 0) / census->values, values);
    return (dmd_outlier_rule){severity_at(level), cluster, true, cases};
  }
  return (dmd_outlier_rule){severity_at(reach_down(census, level)),
                            dmd_largest_chance_cluster(census->scattered / census->values, values),
                            census->peak_lead < 0, cases};
}
