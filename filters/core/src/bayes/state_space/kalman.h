// The Kalman filter of a few modes, for four sets of parameters at once.
//
//   z(t + 1) = A z(t) + q,  q ~ N(0, s Q)        x(t) = offset + (the first p entries of z(t)) + r,  r ~ N(0,
//   s R)
//
// The scale s never enters: it is integrated out of the likelihood. Off the time grid, A and Q are the
// generator and the diffusion of the continuous-time process. Small matrices here are row after row.
#ifndef DMD_BAYES_STATE_SPACE_KALMAN_H
#define DMD_BAYES_STATE_SPACE_KALMAN_H

#include "support/matrix.h"

enum { DMD_LANES = 4, DMD_MAX_STATES = 10, DMD_MAX_ENTRIES = DMD_MAX_STATES * DMD_MAX_STATES };

// Long series are filtered this many steps at a time, so that no work array grows with their length.
enum { DMD_KALMAN_CHUNK = 256 };

// One number for each set of parameters.
typedef double dmd_lanes __attribute__((vector_size(DMD_LANES * sizeof(double)), aligned(sizeof(double))));

// What is observed, in units where the noise is of order 1.
typedef struct dmd_track {
  size_t states;       // k
  dmd_matrix observed; // p x m
  const double* gaps;  // m: time steps since the step before; 0 starts a run
  bool continuous;
  dmd_matrix starts; // k x runs: about where each run starts, as the centre of a flat prior
} dmd_track;

typedef struct dmd_transition {
  dmd_lanes dynamics[DMD_MAX_ENTRIES];
  dmd_lanes noise[DMD_MAX_ENTRIES];
} dmd_transition;

typedef struct dmd_kalman_position {
  size_t step, run;
  dmd_lanes mean[DMD_MAX_STATES];
  dmd_lanes covariance[DMD_MAX_ENTRIES];
  dmd_lanes squares;         // of the whitened innovations
  dmd_lanes log_determinant; // of their covariance
} dmd_kalman_position;

typedef struct dmd_kalman {
  // The caller sets these three, and then restarts the filter.
  dmd_transition model;
  dmd_lanes measurement[DMD_MAX_ENTRIES];
  dmd_lanes offset[DMD_MAX_STATES];

  const dmd_track* track;
  dmd_kalman_position position;
  dmd_lanes* taylor; // off the grid: the terms of the transition's series in time
  double reach;      // the longest gap for which that series converges fast
} dmd_kalman;

// The first lane's step in full. The innovation of x is made into p independent ones, each given the last.
typedef struct dmd_kalman_step {
  double dynamics[DMD_MAX_ENTRIES];   // k x k, from the step before
  double decoupling[DMD_MAX_ENTRIES]; // p x p, unit lower triangular: from x's innovation to those
  double gains[DMD_MAX_ENTRIES];      // p x k: what each of them adds to the state
  double covariance[DMD_MAX_ENTRIES]; // k x k, of `filtered`
  double predicted[DMD_MAX_STATES], filtered[DMD_MAX_STATES];
  double innovations[DMD_MAX_STATES], variances[DMD_MAX_STATES];
} dmd_kalman_step;

// Where to put the details of some steps. NULL leaves them out.
typedef struct dmd_kalman_output {
  dmd_lanes* innovations; // p a step, `stride` apart
  dmd_lanes* variances;
  size_t stride;
  dmd_kalman_step* steps;
} dmd_kalman_output;

dmd_kalman* dmd_kalman_create(dmd_scope* scope, const dmd_track* track);
void dmd_kalman_restart(dmd_kalman* filter);
void dmd_kalman_advance(dmd_kalman* filter, size_t count, const dmd_kalman_output* output);

#endif
