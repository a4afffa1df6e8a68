#include "basis/prepare.h"

#include "basis/outliers.h"
#include "basis/survey.h"
#include "support/ranks.h"

#include <math.h>

static void set_gain(dmd_scope* scope, dmd_sketch* sketch) {
  dmd_past* past = &sketch->past;
  double largest = fmax(past->largest, fmax(-sketch->survey.range.lowest, sketch->survey.range.highest));
  dmd_ranks_maximum(scope, &largest, 1);
  const double gain = largest > 0 && largest < 1e-100 ? ldexp(1, (int)fmin(-ilogb(largest), 1000)) : 1;
  if (gain == sketch->store.gain) {
    return;
  }
  // Nothing has been dropped where the gain rises, since all values were zero.
  const double factor = pow(fmin(gain / sketch->store.gain, 1), 2);
  past->dropped_energy *= factor;
  dmd_scale(dmd_matrix_view(past->dropped_by_row, past->dropped_by_row != NULL ? sketch->store.rows : 0, 1),
            factor);
  dmd_scale(
      dmd_matrix_view(past->dropped_by_step, past->dropped_by_step != NULL ? sketch->history.steps : 0, 1),
      factor);
  sketch->store.gain = gain;
  sketch->gram_columns = 0;
}

void dmd_sketch_prepare(dmd_scope* scope, dmd_sketch* sketch, dmd_recent_steps steps, bool keep_outliers) {
  // Compressed steps by which to judge the first stored ones. The last of them have had no future to be
  // judged by.
  enum { CONTEXT = 48 };
  if (sketch->solve.ready) {
    return;
  }
  dmd_sketch_forget_solve(sketch);
  sketch->solve.judged = sketch->store.snapshots + dmd_min(CONTEXT, sketch->history.steps);
  dmd_survey_markers(scope, sketch);
  set_gain(scope, sketch);
  if (keep_outliers) {
    dmd_factor_with_gaps(scope, sketch, steps, false);
  } else {
    dmd_factor_without_outliers(scope, sketch, steps);
  }
  sketch->solve.ready = true;
}

void dmd_sketch_mark_steps(const dmd_sketch* sketch, dmd_recent_steps steps) {
  const dmd_solve* solve = &sketch->solve;
  for (size_t back = 1; solve->verdicts != NULL && back <= dmd_min(solve->judged, steps.count); back++) {
    dmd_stamp* stamp = &steps.stamps[steps.count - back];
    stamp->verdict = (dmd_verdict)dmd_max(stamp->verdict, solve->verdicts[solve->judged - back]);
  }
}

dmd_batch dmd_sketch_batch(const dmd_sketch* sketch, const dmd_axes* axes) {
  return (dmd_batch){.rows = axes->rows,
                     .norms = axes->norms,
                     .snapshots = sketch->store.snapshots,
                     .steps = sketch->store.snapshots + sketch->history.steps,
                     .values = sketch->distinct_rows,
                     .rounding = fmax(sketch->precision, 1e-13) * axes->norms[0]};
}
