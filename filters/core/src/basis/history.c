#include "basis/history.h"

static size_t directions_after(const dmd_history* history, size_t rotations) {
  return rotations > 0 ? history->rotations[rotations - 1].rows : 0;
}

void dmd_history_append(dmd_scope* scope, dmd_history* history, dmd_matrix rotation) {
  if (history->count == history->room) {
    history->rotations =
        dmd_arena_grow(scope, &history->memory, history->rotations, &history->room, sizeof(dmd_matrix));
  }
  history->rotations[history->count] = dmd_keep(scope, &history->memory, rotation);
  history->steps += rotation.columns - directions_after(history, history->count++);
}

dmd_matrix dmd_history_expand(dmd_scope* scope, const dmd_history* history, dmd_matrix rows, size_t steps) {
  if (history->count == 0) {
    return dmd_copy(scope, dmd_columns(rows, rows.columns - steps, steps));
  }
  const dmd_matrix expanded = dmd_zeros(scope, rows.rows, steps);
  dmd_arena* scratch = &scope->scratch;
  dmd_matrix current = dmd_copy(scope, rows);
  for (size_t link = history->count;; link--) {
    const size_t directions = directions_after(history, link);
    const size_t taken = dmd_min(steps, current.columns - directions);
    steps -= taken;
    dmd_assign(dmd_columns(expanded, steps, taken), dmd_columns(current, current.columns - taken, taken));
    if (steps == 0) {
      return expanded;
    }
    double* spent = current.data;
    current = dmd_product(scope, dmd_columns(current, 0, directions), 'N', history->rotations[link - 1], 'N');
    dmd_arena_free(scratch, spent);
  }
}

dmd_matrix dmd_history_contract(dmd_scope* scope, const dmd_history* history, size_t snapshots,
                                dmd_matrix weights) {
  size_t unweighted = history->steps + snapshots - weights.rows;
  size_t step = 0;
  dmd_matrix current = {0};
  for (size_t link = 0; link <= history->count; link++) {
    const size_t directions = directions_after(history, link);
    const size_t rows = link < history->count ? history->rotations[link].columns : directions + snapshots;
    const dmd_matrix next = dmd_zeros(scope, rows, weights.columns);
    if (link > 0) {
      dmd_gemm(1, history->rotations[link - 1], 'N', current, 'N', 0, dmd_rows(next, 0, directions));
      dmd_arena_free(&scope->scratch, current.data);
    }
    const size_t skipped = dmd_min(unweighted, rows - directions);
    const size_t taken = rows - directions - skipped;
    dmd_assign(dmd_rows(next, rows - taken, taken), dmd_rows(weights, step, taken));
    unweighted -= skipped;
    step += taken;
    current = next;
  }
  return current;
}
