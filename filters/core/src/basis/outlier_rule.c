// What is real hangs together, and wild values meet only by chance. So outliers reach down to the size below
// which most misfits have a neighbour.
#include "basis/outlier_rule.h"

#include "basis/spikes.h"
#include "basis/store.h"
#include "support/ranks.h"

#include <math.h>

// Octaves of size. The last holds all from the fluctuation's 16-fold up, and the first all down to 0.
enum { LEVELS = 24, UNIT_LEVEL = LEVELS - 5, SMALL_CLUSTER = 8 };

static size_t level_of(double size) {
  return (size_t)fmax(0, fmin(log2(size) + UNIT_LEVEL, LEVELS - 1));
}

typedef struct census {
  double lead[LEVELS]; // of the peaks that are alone, over those in small clusters
  double scattered;    // in small clusters or alone
  size_t gross;        // beyond what noise reaches
  size_t peaks, alone; // among those; and among the peaks
} census;

static void count_misfit(census* counts, const dmd_misfit* misfit) {
  const bool gross = misfit->deviations >= DMD_GROSS_DEVIATIONS && misfit->size >= DMD_LEAST_WILD_SIZE;
  const bool scattered = misfit->cluster <= SMALL_CLUSTER;
  counts->gross += gross;
  counts->peaks += gross && misfit->peak;
  counts->alone += gross && misfit->peak && misfit->cluster == 1;
  counts->scattered += scattered;
  if (misfit->deviations >= DMD_SUSPECT_DEVIATIONS && scattered && misfit->peak) {
    counts->lead[level_of(misfit->size)] += misfit->cluster == 1 ? 1 : -1;
  }
}

static census take_census(dmd_scope* scope, const dmd_expectation* expectation, dmd_matrix rows) {
  census counts = {0};
  for (size_t first = 0; first < rows.rows; first += DMD_TILE_ROWS) {
    const dmd_mark mark = dmd_scratch_mark(scope);
    const dmd_misfits found = dmd_find_misfits(
        scope, expectation, dmd_rows(rows, first, dmd_min(DMD_TILE_ROWS, rows.rows - first)), NULL);
    for (size_t k = 0; k < found.count; k++) {
      count_misfit(&counts, &found.items[k]);
    }
    dmd_scratch_rewind(scope, mark);
  }
  return counts;
}

// The size above which those alone lead by most. Infinite unless they lead by enough among the large ones.
static double least_size_of(const census* counts) {
  double size = INFINITY;
  double lead = 0;
  double best = DMD_ENOUGH_CASES;
  for (int level = LEVELS - 1; level >= (isfinite(size) ? 0 : (int)level_of(DMD_LEAST_WILD_SIZE)); level--) {
    lead += counts->lead[level];
    size = lead >= best ? ldexp(level > 0, level - UNIT_LEVEL) : size;
    best = fmax(best, lead);
  }
  return size;
}

dmd_outlier_rule dmd_choose_outlier_rule(dmd_scope* scope, const dmd_expectation* expectation,
                                         dmd_matrix sample, size_t all_rows) {
  const census counts = take_census(scope, expectation, sample);
  const double least_size = least_size_of(&counts);
  const double columns = (double)(sample.columns - expectation->first_snapshot);
  const bool common = counts.alone >= DMD_ENOUGH_CASES;
  const bool has_fronts = 4 * counts.peaks < 3 * counts.gross;
  dmd_outlier_rule rule = {DMD_GROSS_DEVIATIONS, DMD_LEAST_WILD_SIZE, 1, true};
  // Without a fit, sharp features may be all that there is. And among many that are real, some look alone.
  if (common && expectation->filling.rows > 1 && isfinite(least_size)) {
    rule = (dmd_outlier_rule){DMD_SUSPECT_DEVIATIONS, least_size,
                              dmd_largest_chance_cluster(counts.scattered / ((double)sample.rows * columns),
                                                         (double)all_rows * columns),
                              has_fronts};
  } else if (common || 2 * counts.alone < counts.gross) {
    rule.least_size = DMD_BLATANT_SIZE;
  }
  dmd_ranks_broadcast(scope, &rule, sizeof rule);
  return rule;
}
