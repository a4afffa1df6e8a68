// A block's proposal: a mixture of Student distributions, one at each peak, weighted by its evidence.
#ifndef DMD_BAYES_STATE_SPACE_PROPOSAL_H
#define DMD_BAYES_STATE_SPACE_PROPOSAL_H

#include "bayes/state_space/chart.h"
#include "bayes/state_space/sampler.h"

typedef struct dmd_component {
  dmd_chart chart;
  double log_evidence;
  double cumulative; // probability
  // parameters x coordinates. The shapes of Q and R are not drawn, but follow the others along their ridge.
  dmd_matrix spread;
  dmd_matrix leak_spread; // k p x k p: what not knowing the offset and the leaks adds to A's parameters
} dmd_component;

typedef struct dmd_proposed {
  const dmd_component* component;
  double* coordinates;
  double log_weight; // of the posterior over the proposal
  double squares;
  double noise[2]; // for a scale of 1
} dmd_proposed;

typedef struct dmd_proposal {
  dmd_scope* scope;
  const dmd_mode_block* block;
  dmd_random* random;
  dmd_kalman* filter;
  dmd_component components[DMD_MAX_SPLITS];
  size_t component_count;
  size_t dimension;
  double tail; // the Student distribution's degrees of freedom
} dmd_proposal;

// Fills in the components of a proposal whose other members are set.
void dmd_proposal_place(dmd_proposal* self, const dmd_sources* sources);

dmd_proposed* dmd_proposal_points(const dmd_proposal* self, size_t count);
void dmd_proposal_copy(const dmd_proposal* self, dmd_proposed* to, const dmd_proposed* from);

void dmd_propose(const dmd_proposal* self, dmd_proposed* to);

// A Crank-Nicolson step at a scale drawn given the point. It leaves the proposal unchanged, so that the
// ratio of the weights accepts it, as it does a fresh point.
void dmd_propose_near(const dmd_proposal* self, const dmd_proposed* from, double stride, dmd_proposed* to);

// By the exact Kalman likelihood.
void dmd_proposal_weigh(const dmd_proposal* self, dmd_proposed points[DMD_LANES]);

void dmd_proposal_store_draw(const dmd_proposal* self, const dmd_proposed* at, size_t row,
                             dmd_block_draws* draws);

#endif
