#include "kernel/feedback.h"

#include <math.h>
#include <string.h>

dmd_step_map dmd_make_step_map(dmd_scope* scope, const dmd_kernel_problem* problem,
                               const dmd_embedding* embedding, dmd_reduced_map map, size_t directions) {
  const dmd_matrix readout = problem->settings.algorithm == DMD_ALGORITHM_WILLIAMS
                                 ? dmd_product(scope, map.readout, 'N', map.advance, 'N')
                                 : map.readout;
  const dmd_matrix weights = dmd_product(scope, readout, 'N', map.encode, 'N');
  dmd_refer_to_landmarks(&embedding->features, weights);
  dmd_scale(dmd_rows(weights, 0, directions), problem->fluctuation);
  return (dmd_step_map){embedding->function, embedding->features.landmarks,
                        dmd_copy(scope, dmd_rows(weights, 0, directions)),
                        dmd_copy(scope, dmd_rows(weights, directions, dmd_preimage_divides(problem)))};
}

void dmd_step_states(dmd_scope* scope, const dmd_step_map* map, dmd_matrix states, double outside) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix features = dmd_evaluate_kernel(scope, map->function, map->landmarks, states, outside);
  const dmd_matrix next = dmd_product(scope, map->weights, 'N', features, 'N');
  const dmd_matrix divisors = dmd_product(scope, map->divisor, 'N', features, 'N');
  const size_t older = states.rows - next.rows;
  for (size_t j = 0; j < states.columns; j++) {
    double* state = &DMD_AT(states, 0, j);
    memmove(state, state + next.rows, older * sizeof *state);
    for (size_t i = 0; i < next.rows; i++) {
      state[older + i] = DMD_AT(next, i, j) / (divisors.rows > 0 ? fmax(divisors.data[j], 0.5) : 1);
    }
  }
  dmd_scratch_rewind(scope, mark);
}
