// Draws from a block's posterior, checked against the exact Kalman likelihood.
#ifndef DMD_BAYES_STATE_SPACE_SAMPLER_H
#define DMD_BAYES_STATE_SPACE_SAMPLER_H

#include "bayes/random.h"
#include "bayes/state_space/curvature.h"

// Equally weighted. The caller gives the memory.
typedef struct dmd_block_draws {
  const double complex* references; // k: the eigenvalues of A at the best peak, conjugates included
  dmd_cmatrix eigenvalues;          // draws x k, matched to the references
  dmd_matrix noise;                 // draws x 2: the variances in the dynamics and in the measurement
  double ess[DMD_MAX_STATES];
  bool chained; // the draws are DMD_LANES Markov chains, one after another
} dmd_block_draws;

// How many chains of equal length this many draws are counted as.
size_t dmd_chain_count(size_t draws);

void dmd_sample_block(dmd_scope* scope, const dmd_mode_block* block, const dmd_sources* sources,
                      dmd_random* random, dmd_block_draws* draws);

#endif
