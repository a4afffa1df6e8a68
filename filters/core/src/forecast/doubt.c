#include "forecast/doubt.h"

#include <math.h>

enum { WAYS_OF_MODES = DMD_WAY_CYCLE };

// From the baseline's outlook to a way's.
static dmd_matrix departure(dmd_scope* scope, const dmd_misses* whole, const double* baseline,
                            dmd_matrix way) {
  const dmd_matrix difference = dmd_blend_misses(scope, whole, baseline);
  dmd_add(difference, -1, way);
  return difference;
}

void dmd_add_standard_error(dmd_evidence* held_out, double error) {
  for (size_t a = 0; a < WAYS_OF_MODES; a++) {
    for (size_t b = 0; b < WAYS_OF_MODES; b++) {
      held_out->products[a][b] *= 1 + error;
    }
  }
}

void dmd_add_disagreement(dmd_scope* scope, const dmd_misses* whole, const dmd_misses* earlier,
                          const double* baseline, dmd_evidence* held_out) {
  dmd_matrix differences[WAYS_OF_MODES];
  double confirmed = 0;
  for (size_t a = 0; a < WAYS_OF_MODES; a++) {
    const dmd_matrix other = departure(scope, whole, baseline, earlier->of[a]);
    differences[a] = departure(scope, whole, baseline, whole->of[a]);
    dmd_scale(other, fmin(dmd_norm(differences[a]) / dmd_norm(other), 1));
    confirmed = a == DMD_WAY_MODES ? fmax(dmd_mean_product(differences[a], other), 0) : confirmed;
    dmd_add(differences[a], -1, other);
  }
  // Where both fits leave the baseline, as an instability does, its error grows by that much. Two fits that
  // blow up can agree by chance, so the modes must also have beaten it on the held-out steps.
  const double level = dmd_mean_square(held_out, baseline);
  confirmed *= held_out->products[DMD_WAY_MODES][DMD_WAY_MODES] < level;
  for (size_t a = 0; a < WAYS_OF_MODES; a++) {
    for (size_t b = 0; b < WAYS_OF_MODES; b++) {
      held_out->products[a][b] +=
          level / (level + confirmed) * dmd_mean_product(differences[a], differences[b]);
    }
  }
}
