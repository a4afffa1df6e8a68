#include "linear/optimized.h"

#include "identify/exponentials.h"
#include "linear/automatic.h"

#include <math.h>

enum { MOST_STEPS = 100, MOST_ROWS = 256 };

static dmd_exponents starts_of(dmd_scope* scope, const dmd_structure* structure) {
  dmd_exponents starts = {DMD_NEW(scope, dmd_exponent, structure->count), 0};
  for (size_t i = 0; i < structure->count; i++) {
    bool is_new = true;
    for (size_t k = 0; k < i; k++) {
      is_new = is_new && structure->modes[k].state != structure->modes[i].state;
    }
    starts.at[starts.count] =
        (dmd_exponent){structure->modes[i].exponent.rate, structure->modes[i].exponent.paired, false};
    starts.count += is_new;
  }
  return starts;
}

dmd_fit dmd_refine_structure(dmd_scope* scope, const dmd_series* series, const dmd_structure* structure) {
  const dmd_clock* clock = &structure->clock;
  const dmd_exponents starts = starts_of(scope, structure);
  size_t longest = 0;
  for (size_t run = 0; run < clock->run_count; run++) {
    longest = dmd_max(longest, dmd_run_length(clock, run));
  }
  DMD_REQUIRE(
      scope, longest > dmd_state_count(starts), DMD_TOO_FEW_STEPS,
      "Method Optimized needs a run with more steps than the rank, %zu, but the longest has %zu. Use longer "
      "runs, a lower Rank, or Method Automatic.",
      dmd_state_count(starts), longest);
  const double unit = series->singular_values[0];
  dmd_target target = {clock, .values = dmd_transpose(scope, series->coordinates),
                       .floor = series->rounding / unit};
  dmd_scale(target.values, 1 / unit);
  // An amplitude is expected within the norm of the data, and the noise is at most the structure's misfit.
  target.ridge = pow(structure->misfit / unit, 2) / (double)target.values.columns;
  dmd_target leading = target;
  leading.values.columns = dmd_min(dmd_max(structure->directions, MOST_ROWS), target.values.columns);
  const dmd_exponents best = dmd_refine(scope, &leading, starts, starts.count > 0 ? MOST_STEPS : 0).exponents;
  const dmd_projection all = dmd_project(scope, &target, best);
  dmd_fit fit = dmd_fit_of_exponents(scope, series, best);
  for (size_t i = 0; i < best.count; i++) {
    dmd_cassign(dmd_ccolumns(fit.modes, i, 1),
                dmd_leading_direction(scope, dmd_amplitudes_of(scope, &all, i, clock->run_count)));
  }
  fit.delays = structure->delays;
  fit.directions_used = structure->directions;
  return fit;
}
