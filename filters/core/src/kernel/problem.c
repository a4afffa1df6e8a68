#include "kernel/problem.h"

#include <math.h>

// Gram eigenvalues are cut at this share of the features' variation. An automatic rank stops a digit earlier,
// so that its weakest modes too agree between orders of summation.
static const double GRAM_RESOLUTION = 1e-10;
// A model that is fed its own output has no weakest modes, and gains from every digit of the factorisation.
static const double FED_BACK_RESOLUTION = 1e-15;
// Explicit features are decomposed without squaring them.
static const double SVD_RESOLUTION = 1e-26;

static double kernel_length(dmd_scope* scope, const dmd_kernel_problem* problem,
                            const dmd_kernel_choice* choice, dmd_matrix states) {
  if (!dmd_kernel_is_nonlinear(problem->settings.kernel)) {
    return 1;
  }
  if (choice->bandwidth == 0) {
    return problem->settings.bandwidth / problem->series->unit * sqrt((double)choice->delays);
  }
  if (choice->bandwidth == DMD_WIDEST) {
    return DMD_WIDEST * dmd_largest_column_norm(states);
  }
  return choice->bandwidth * (problem->settings.kernel == DMD_KERNEL_GAUSSIAN
                                  ? dmd_median_distance(scope, states)
                                  : problem->fluctuation * sqrt((double)choice->delays));
}

dmd_embedding dmd_embed(dmd_scope* scope, const dmd_kernel_problem* problem, const dmd_kernel_choice* choice,
                        size_t most_pairs, size_t most_features) {
  const dmd_timeline* timeline = &problem->series->timeline;
  dmd_embedding embedding = {
      .states = dmd_collect_states(scope, dmd_rows(problem->coordinates, 0, choice->directions), timeline,
                                   choice->delays, most_pairs)};
  const dmd_kernel_settings* settings = &problem->settings;
  const dmd_matrix states = embedding.states.values;
  embedding.function = (dmd_kernel_function){settings->kernel, settings->degree,
                                             kernel_length(scope, problem, choice, states)};
  const size_t most = choice->bandwidth == DMD_WIDEST ? states.rows : dmd_max(most_features, states.rows);
  embedding.features = dmd_factor_kernel(scope, embedding.function, states, most, choice->cut);

  const double norm = dmd_norm(embedding.features.values);
  if (settings->cut > 0) {
    embedding.deepest_cut = fmax(settings->cut, SVD_RESOLUTION);
  } else if (dmd_kernel_is_nonlinear(settings->kernel)) {
    const double resolution =
        choice->fed_back ? FED_BACK_RESOLUTION : (settings->common.rank > 0 ? 1 : 10) * GRAM_RESOLUTION;
    embedding.deepest_cut = resolution * pow(embedding.features.variation / norm, 2);
  } else {
    embedding.deepest_cut = fmax(pow(problem->series->rounding / norm, 2), SVD_RESOLUTION);
  }
  return embedding;
}

dmd_matrix dmd_outputs(dmd_scope* scope, const dmd_kernel_problem* problem, size_t directions) {
  const dmd_matrix outputs = dmd_zeros(scope, directions + 1, problem->coordinates.columns);
  for (size_t j = 0; j < outputs.columns; j++) {
    for (size_t i = 0; i < directions; i++) {
      DMD_AT(outputs, i, j) = DMD_AT(problem->coordinates, i, j) / problem->fluctuation;
    }
    DMD_AT(outputs, directions, j) = 1;
  }
  return outputs;
}

bool dmd_preimage_divides(const dmd_kernel_problem* problem) {
  return problem->settings.kernel == DMD_KERNEL_GAUSSIAN &&
         problem->settings.algorithm == DMD_ALGORITHM_OPTIMAL;
}
