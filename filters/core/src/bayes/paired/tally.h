// Running summaries of a chain's modes and latent coefficients, so that no draw of them is stored.
#ifndef DMD_BAYES_PAIRED_TALLY_H
#define DMD_BAYES_PAIRED_TALLY_H

#include "bayes/paired/chain.h"

// Each row is a mode. Deviations are from the reference that the draws are aligned to, which is near their
// mean, so the squares keep their digits.
typedef struct dmd_moment_sums {
  dmd_cmatrix deviations;
  dmd_matrix squares;
} dmd_moment_sums;

typedef struct dmd_tally {
  size_t count;
  dmd_moment_sums modes, latents, points; // of the points, only the first delay
  dmd_cmatrix eigenvalues;                // k x draws, with room for more
  double* noise_variances;
} dmd_tally;

dmd_tally dmd_tally_create(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* chain,
                           size_t capacity);

void dmd_tally_clear(dmd_tally* tally);

// Adds the chain's state, with the reference's labels and phases, and each row of Phi at unit RMS.
void dmd_tally_add(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* reference,
                   const dmd_chain* chain, dmd_tally* tally);

// The sum of squares of what a mode adds to Y0 and Y1.
double dmd_contribution_energy(const dmd_chain* chain, size_t mode);

// Means over all chains, and the variance of one entry: averaged over a mode's values or pairs, and for each
// point.
typedef struct dmd_tally_summary {
  dmd_chain mean;
  double *mode_variances, *latent_variances;
  dmd_matrix point_variances;
} dmd_tally_summary;

dmd_tally_summary dmd_tally_summarise(dmd_scope* scope, const dmd_paired_problem* problem,
                                      const dmd_chain* reference, const dmd_tally* tallies,
                                      size_t chain_count);

#endif
