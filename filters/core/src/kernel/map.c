#include "kernel/map.h"

#include "model/expansion.h"

dmd_feature_map dmd_fit_feature_map(dmd_scope* scope, dmd_kernel_algorithm algorithm,
                                    const dmd_embedding* embedding, dmd_matrix outputs, dmd_starts before) {
  const dmd_matrix features = embedding->features.values;
  const dmd_weight_map linear =
      dmd_fit_weight_map(scope, dmd_pick_columns(scope, features, before, 0),
                         dmd_pick_columns(scope, features, before, 1), embedding->deepest_cut);
  const dmd_starts steps = {DMD_NEW(scope, size_t, before.count), before.count};
  for (size_t j = 0; j < before.count; j++) {
    steps.at[j] = embedding->states.steps[before.at[j]];
  }
  const dmd_matrix read = dmd_pick_columns(scope, outputs, steps, algorithm == DMD_ALGORITHM_OPTIMAL);
  return (dmd_feature_map){algorithm, linear, dmd_product(scope, read, 'N', linear.before.vt, 'T'),
                           dmd_time_mean(scope, read)};
}

size_t dmd_kept_weights(const dmd_feature_map* map, double cut, size_t rank) {
  const dmd_svd* x = &map->linear.before;
  const bool by_rank = rank > 0 && map->algorithm == DMD_ALGORITHM_WILLIAMS;
  return dmd_min(dmd_max(by_rank ? 0 : dmd_count_kept(x->values, x->count, cut), rank), x->count);
}

dmd_reduced_map dmd_truncate_map(const dmd_feature_map* map, size_t kept) {
  return (dmd_reduced_map){dmd_rows(map->linear.weights, 0, kept),
                           dmd_block(map->linear.advance, 0, kept, 0, kept),
                           dmd_columns(map->readout, 0, kept)};
}

dmd_reduced_map dmd_rotate_map(dmd_scope* scope, const dmd_feature_map* map, dmd_matrix rotation) {
  const dmd_reduced_map whole = dmd_truncate_map(map, rotation.rows);
  return (dmd_reduced_map){
      dmd_product(scope, rotation, 'T', whole.encode, 'N'),
      dmd_product(scope, rotation, 'T', dmd_advance_weights(scope, &map->linear, rotation), 'N'),
      dmd_product(scope, whole.readout, 'N', rotation, 'N')};
}

dmd_matrix dmd_choose_rotation(dmd_scope* scope, const dmd_feature_map* map, const dmd_embedding* embedding,
                               double cut, size_t rank) {
  const size_t kept = dmd_kept_weights(map, cut, rank);
  dmd_matrix rotation = map->algorithm == DMD_ALGORITHM_OPTIMAL
                            ? dmd_optimal_rotation(scope, &map->linear, kept, embedding->deepest_cut)
                            : dmd_identity(scope, kept);
  rotation.columns = rank > 0 ? dmd_min(rotation.columns, rank) : rotation.columns;
  return rotation;
}
