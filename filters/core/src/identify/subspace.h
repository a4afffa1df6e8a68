// The state of a noise-driven system, by canonical variate analysis (Larimore 1990): the combinations of the
// past that predict the future best.
#ifndef DMD_IDENTIFY_SUBSPACE_H
#define DMD_IDENTIFY_SUBSPACE_H

#include "identify/clock.h"

typedef struct dmd_subspace {
  dmd_matrix states; // steps x order, each from its own step and those before
  bool is_full;      // no further correlation is above the mean of what noise gives
  bool* usable;      // the step's state has its whole past, and the next step follows it
  size_t lags;
  size_t features; // functions of the past that the states were chosen from
  bool is_sparse;  // the states are orthonormal, and each holds few modes
} dmd_subspace;

// For channels about a mean of 0. An `order` or `lags` of 0 is chosen. Each channel counts as having
// at least the share `least_noise` of white noise.
dmd_subspace dmd_find_states(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values, size_t order,
                             size_t lags, double least_noise);

// Which steps have `before` earlier ones and `after` later ones, with no long gap among them.
bool* dmd_unbroken_steps(dmd_scope* scope, const dmd_clock* clock, size_t before, size_t after);

enum { DMD_FEW_CAUSES = 8 };

// Zeroes those coefficients on orthonormal causes that chance would give. Among many causes their noise adds
// up, and would mix weak modes into strong ones. The threshold is the universal one of Donoho and Johnstone
// (1994), on the entries past the few that do no harm. Returns the share that it zeroed.
double dmd_drop_chance_entries(dmd_matrix coefficients, dmd_matrix effects);

// A copy of the usable rows, each taken `shift` steps later.
dmd_matrix dmd_usable_rows(dmd_scope* scope, dmd_matrix values, const bool* usable, size_t shift);

#endif
