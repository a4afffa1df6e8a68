#include "bayes/state_space/stacks.h"

#include "model/expansion.h"

enum { MOST_STACKS = 16384, STACK_BATCH = 256 };

static void find_stacks(const dmd_timeline* timeline, bool unbroken, dmd_stacks* stacks) {
  stacks->count = 0;
  for (size_t run = 0; run < timeline->run_count; run++) {
    size_t stretch = 0;
    for (size_t j = timeline->run_starts[run]; j < timeline->run_starts[run + 1]; j++) {
      if (++stretch >= stacks->length) {
        stacks->firsts[stacks->count++] = j + 1 - stacks->length;
      }
      stretch = unbroken && !timeline->follows[j] ? 0 : stretch;
    }
  }
}

dmd_stacks dmd_list_stacks(dmd_scope* scope, const dmd_timeline* timeline, size_t length) {
  const size_t m = timeline->run_starts[timeline->run_count];
  dmd_stacks stacks = {dmd_arena_reserve(scope, &scope->scratch, m, sizeof(size_t)), 0, length};
  find_stacks(timeline, 3 * timeline->pair_count > m, &stacks);
  if (stacks.count > MOST_STACKS) {
    // Whole batches, because every so many steps could fall in phase with an oscillation.
    const size_t spacing = (stacks.count - STACK_BATCH) / (MOST_STACKS / STACK_BATCH - 1);
    for (size_t i = 0; i < MOST_STACKS; i++) {
      stacks.firsts[i] = stacks.firsts[i / STACK_BATCH * spacing + i % STACK_BATCH];
    }
    stacks.count = MOST_STACKS;
  }
  return stacks;
}

dmd_matrix dmd_stack_covariance(dmd_scope* scope, dmd_matrix values, const dmd_stacks* stacks) {
  const size_t size = values.rows * stacks->length;
  const dmd_matrix covariance = dmd_zeros(scope, size, size);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix stacked = dmd_zeros(scope, size, stacks->count);
  for (size_t j = 0; j < stacks->count; j++) {
    dmd_assign(dmd_matrix_view(&DMD_AT(stacked, 0, j), values.rows, stacks->length),
               dmd_columns(values, stacks->firsts[j], stacks->length));
  }
  dmd_add(covariance, 1 / (double)stacks->count,
          dmd_gram(scope, dmd_less_mean(scope, stacked, dmd_time_mean(scope, stacked)), 'N'));
  // Keeps channels that follow each other exactly from making it singular.
  for (size_t i = 0; i < size; i++) {
    DMD_AT(covariance, i, i) += 1e-13;
  }
  dmd_scratch_rewind(scope, mark);
  return covariance;
}
