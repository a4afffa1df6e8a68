#include "kernel/trace.h"

#include <math.h>

// Where the map shrinks a direction to less than this, the snapshot says more about it than the forecast
// does.
static const double SNAPSHOT_WEIGHT = 0.03;
static const double SOLVER_CUT = 1e-9;
static const double READOUT_CUT = 1e-6;
// Of the fluctuation.
static const double NEGLIGIBLE_MISFIT = 1e-4;
static const double LARGE_MISFIT = 0.01;

// A step is fitted to the row of ones only if the pre-image uses it.
static dmd_matrix fitted_rows(const dmd_kernel_problem* problem, dmd_matrix outputs) {
  return dmd_rows(outputs, 0, outputs.rows - !dmd_preimage_divides(problem));
}

// The optimal map encodes a state as its forecast b, so the state itself is the z with M z = b: in terms of
// the eigenvalues, phi = b / lambda. That is undefined where M is singular, and the snapshot then decides.
static dmd_matrix step_back(dmd_scope* scope, dmd_matrix advance, dmd_matrix forecasts, dmd_matrix readout,
                            dmd_matrix snapshots) {
  // The weights are orthonormal over the pairs, so their readout is about the root of that many snapshots.
  const double weight = SNAPSHOT_WEIGHT / sqrt((double)forecasts.columns);
  const size_t size = advance.rows;
  const dmd_matrix equations = dmd_zeros(scope, size + readout.rows, size);
  dmd_assign(equations, advance);
  dmd_add(dmd_rows(equations, size, readout.rows), weight, readout);
  const dmd_matrix inverse =
      dmd_least_squares(scope, equations, dmd_identity(scope, equations.rows), SOLVER_CUT);
  const dmd_matrix reduced = dmd_product(scope, dmd_columns(inverse, 0, size), 'N', forecasts, 'N');
  dmd_gemm(weight, dmd_columns(inverse, size, readout.rows), 'N', snapshots, 'N', 1, reduced);
  return reduced;
}

// readout z - snapshots
static dmd_matrix misfits(dmd_scope* scope, dmd_matrix readout, dmd_matrix reduced, dmd_matrix snapshots) {
  const dmd_matrix misfit = dmd_copy(scope, snapshots);
  dmd_gemm(1, readout, 'N', reduced, 'N', -1, misfit);
  return misfit;
}

// Stepping back magnifies the model's error by 1 / lambda, and an optimal map has no room for a state that no
// pair leads to. Where that spoils a snapshot, the step takes the forecast from the step before, or at the
// start of a run the least change that restores the snapshot, or a plain fit if it is wholly off. On noisy
// data, where a usual error is that large, any step that is wholly off gets the least change. Returns whether
// a snapshot stays spoilt.
static bool restore_snapshots(dmd_scope* scope, const dmd_states* states, dmd_matrix forecasts,
                              dmd_matrix readout, dmd_matrix inverse, dmd_matrix snapshots,
                              dmd_matrix reduced) {
  const double one_step_error =
      dmd_norm(misfits(scope, readout, dmd_pick_columns(scope, forecasts, states->before, 0),
                       dmd_pick_columns(scope, snapshots, states->before, 1))) /
      sqrt((double)states->before.count);
  const dmd_matrix misfit = misfits(scope, readout, reduced, snapshots);
  for (size_t state = 0, pair = 0; state < reduced.columns; state++) {
    const bool follows = state == states->before.at[pair] + 1;
    pair += follows;
    const double error = dmd_norm(dmd_columns(misfit, state, 1));
    const dmd_matrix column = dmd_columns(reduced, state, 1);
    const bool is_unusual = error >= fmax(3 * one_step_error, NEGLIGIBLE_MISFIT);
    if (!is_unusual && error < 1) {
      continue;
    }
    if (is_unusual && follows) {
      dmd_assign(column, dmd_columns(forecasts, state - 1, 1));
    } else if (error < 1 || !is_unusual) {
      dmd_gemm(-1, inverse, 'N', dmd_columns(misfit, state, 1), 'N', 1, column);
    } else {
      dmd_gemm(1, inverse, 'N', dmd_columns(snapshots, state, 1), 'N', 0, column);
    }
  }
  return dmd_largest_column_norm(misfits(scope, readout, reduced, snapshots)) >
         fmax(10 * one_step_error, LARGE_MISFIT);
}

// A step that begins no state is the forecast of the state before it or, far from any, keeps what it has.
static void place_states(const dmd_timeline* timeline, const dmd_states* states, dmd_matrix advance,
                         dmd_matrix reduced, dmd_matrix steps) {
  bool tracking = false;
  for (size_t step = 0, state = 0; step < steps.columns; step++) {
    const dmd_matrix column = dmd_columns(steps, step, 1);
    tracking = tracking && timeline->follows[step - 1];
    if (state < reduced.columns && states->steps[state] == step) {
      dmd_assign(column, dmd_columns(reduced, state++, 1));
      tracking = true;
    } else if (tracking) {
      dmd_gemm(1, advance, 'N', dmd_columns(steps, step - 1, 1), 'N', 0, column);
    }
  }
}

dmd_trace dmd_trace_steps(dmd_scope* scope, const dmd_kernel_problem* problem, const dmd_states* states,
                          dmd_reduced_map map, dmd_matrix encoded) {
  const dmd_timeline* timeline = &problem->series->timeline;
  const dmd_matrix readout = fitted_rows(problem, map.readout);
  const dmd_matrix inverse =
      dmd_least_squares(scope, readout, dmd_identity(scope, readout.rows), READOUT_CUT);
  const dmd_matrix outputs = fitted_rows(problem, dmd_outputs(scope, problem, problem->coordinates.rows));
  const dmd_matrix snapshots =
      dmd_pick_columns(scope, outputs, (dmd_starts){states->steps, encoded.columns}, 0);
  const bool optimal = problem->settings.algorithm == DMD_ALGORITHM_OPTIMAL;
  const dmd_matrix reduced = optimal ? step_back(scope, map.advance, encoded, readout, snapshots) : encoded;

  dmd_trace trace = {.steps = dmd_product(scope, inverse, 'N', outputs, 'N')};
  place_states(timeline, states, map.advance, reduced, trace.steps);
  trace.starts = dmd_zeros(scope, reduced.rows, timeline->run_count);
  dmd_gather_windows(trace.starts, trace.steps, timeline->run_starts);
  if (optimal) {
    trace.loses_snapshots = restore_snapshots(scope, states, encoded, readout, inverse, snapshots, reduced);
    place_states(timeline, states, map.advance, reduced, trace.steps);
  }
  return trace;
}
