#include "model/kernel.h"

#include <string.h>

dmd_matrix dmd_evaluate_kernel(dmd_scope* scope, dmd_kernel_function function, dmd_matrix landmarks,
                               dmd_matrix states, double outside) {
  const dmd_matrix encoded = dmd_copy(scope, states);
  if (!dmd_kernel_is_nonlinear(function.kernel)) {
    return encoded;
  }
  dmd_scale(encoded, 1 / function.length);
  const double* norms = dmd_squared_column_norms(scope, encoded);
  const double* landmark_norms = dmd_squared_column_norms(scope, landmarks);
  const dmd_matrix features = dmd_zeros(scope, 1 + landmarks.columns, states.columns);
  dmd_gemm(1, landmarks, 'T', encoded, 'N', 0, dmd_rows(features, 1, landmarks.columns));
  for (size_t j = 0; j < states.columns; j++) {
    const double norm = norms[j] + outside / function.length / function.length;
    double* column = &DMD_AT(features, 0, j);
    column[0] = dmd_kernel_lead(function, norm);
    for (size_t i = 0; i < landmarks.columns; i++) {
      column[1 + i] = dmd_kernel_rest(function, column[1 + i], landmark_norms[i] + norm);
    }
  }
  return features;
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
