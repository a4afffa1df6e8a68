// The paired model of Takeishi, Kawahara, Tabei and Yairi (2017), and one Markov chain on it:
//
//   Y0 = W Phi + noise,   Y1 = W Lambda Phi + noise,   with n values, m pairs and k modes.
//
// The data lies in R directions of the n, and in q of the m. W and Phi are held by their coordinates in
// those, followed by at most k columns that have the same inner products as all the rest. So neither n nor m
// sets the cost of a sweep, unless the prior looks at each point.
#ifndef DMD_BAYES_PAIRED_CHAIN_H
#define DMD_BAYES_PAIRED_CHAIN_H

#include "dmd/bayesian.h"
#include "support/matrix.h"
#include "support/random.h"

typedef struct dmd_paired_problem {
  size_t value_count, pair_count, mode_count;
  // 2R x q: Y0 above Y1. The columns past the first k hold no more than k modes must leave unexplained.
  dmd_matrix data;
  double trailing_energy; // the sum of squares of those columns
  dmd_matrix imaginary;   // no data for real snapshots; the model's own draws are complex
  double dropped_energy;  // the sum of squares outside `data`
  dmd_mode_prior prior;
  double shape, rate, noise_rate; // of the inverse gamma priors; the noise shares the shape
  double* sparsities;             // k: gamma^2 of the Sparse prior
  // For the per-point priors. A state is `delays` snapshots, each with R / delays of the directions.
  dmd_matrix directions; // R / delays x this rank's values; orthonormal over all ranks
  size_t delays;
  size_t move_passes; // over the moves of moves.h, in each half of a sweep; odd
} dmd_paired_problem;

typedef struct dmd_chain {
  dmd_random random;
  size_t sweep_count;
  dmd_cmatrix modes;   // W^H, k x (R + min(k, n - R))
  dmd_cmatrix latents; // Phi, k x (q + min(k, m - q))
  double complex* eigenvalues;
  double noise_variance;
  dmd_cmatrix points;    // for the per-point priors, W^H at this rank's values, delay after delay
  double* variance_sums; // k: under Sparse, the sum of v^2 over the points in the last sweep
} dmd_chain;

// What the prior variances v^2, drawn with the modes and dropped after the sweep, mean for the later steps.
typedef struct dmd_mode_variances {
  double* sums;     // k: of 1 / v^2 over a mode's variances; under Sparse, of v^2
  double* energies; // k: of |w|^2 / v^2
  // The modes that this sweep shears: `sheared_count` of them from `first_sheared`.
  size_t first_sheared, sheared_count;
  dmd_cmatrix forms; // k x k for each of those, side by side: W^H diag(1 / v^2) W. No data for Per Mode
} dmd_mode_variances;

static inline size_t dmd_direction_count(const dmd_paired_problem* problem) {
  return problem->data.rows / 2;
}

// The prior variance of a mode's value is v^2 times this.
static inline double dmd_prior_unit(const dmd_paired_problem* problem, const dmd_chain* chain) {
  return problem->prior == DMD_PRIOR_SPARSE ? chain->noise_variance : 1;
}

// The sum of squares of one mode's row, in either factor.
double dmd_row_energy(dmd_cmatrix factor, size_t mode);

// A chain whose state is all zeros.
dmd_chain dmd_chain_create(dmd_scope* scope, const dmd_paired_problem* problem, dmd_random random);

void dmd_chain_assign(dmd_chain* to, const dmd_chain* from);

// The mean of Phi given the chain's other variables, in the data's q columns.
dmd_cmatrix dmd_expected_latents(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* chain);

// Draws every variable once. With a per-point prior it is collective.
void dmd_chain_sweep(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain);

#endif
