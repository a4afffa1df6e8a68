// Which modes must be fitted together.
#ifndef DMD_BAYES_STATE_SPACE_GROUPS_H
#define DMD_BAYES_STATE_SPACE_GROUPS_H

#include "bayes/state_space/kalman.h"
#include "bayes/state_space/start.h"

// Channels are whitened here: the start's noise is the identity.
typedef struct dmd_group {
  size_t modes[DMD_MAX_STATES]; // of the start
  size_t mode_count;
  size_t states[DMD_MAX_STATES];
  size_t state_count;
  dmd_matrix spread;     // k x k: U of the states' covariance U^T U
  dmd_matrix shapes;     // channels x k, for states of unit covariance
  dmd_matrix directions; // channels x p, orthonormal: where the modes stand out from the noise
  // p x channels: takes the channels to those directions, and the other groups' to zero unless `shared`.
  dmd_matrix projection;
  bool shared;
  bool entangled; // better joined to another than projected
  bool crowded;   // some of its eigenvalues are close
} dmd_group;

// By rising frequency. `shapes` are the start's, whitened. `fitted` are later estimates of its eigenvalues.
dmd_group* dmd_group_modes(dmd_scope* scope, const dmd_start* start, dmd_matrix shapes,
                           const double complex* fitted, size_t* count);

#endif
