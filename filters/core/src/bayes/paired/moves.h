// Moves along the ridges of the posterior, where drawing W, Lambda and Phi in turn hardly advances. Each
// replaces W by W T and Phi by T^-1 Phi, and draws T from its exact conditional (Liu and Sabatti 2000). They
// need only k x k products, so they are cheap beside the rest of a sweep.
#ifndef DMD_BAYES_PAIRED_MOVES_H
#define DMD_BAYES_PAIRED_MOVES_H

#include "bayes/paired/chain.h"

// The moves keep all of this current.
typedef struct dmd_moves {
  dmd_cmatrix mode_gram;   // G = W^H W
  dmd_cmatrix latent_gram; // F = Phi Phi^H
  dmd_cmatrix projection;  // K = W^H Y1 Phi^H
  dmd_mode_variances variances;
  dmd_cmatrix mixing;   // T, since the modes were drawn
  dmd_cmatrix unmixing; // T^-1, since dmd_move_eigensystem was last called
} dmd_moves;

dmd_moves dmd_moves_create(dmd_scope* scope, size_t mode_count);

// Draws the eigenvalues, and shears that add to one mode some of each other. Together they span the changes
// of the operator W Lambda W^+.
void dmd_move_eigensystem(dmd_scope* scope, const dmd_paired_problem* problem, dmd_chain* chain,
                          dmd_moves* moves);

// Trades each mode's size, with its variances, against that of its latent coefficients. This ends a sweep: it
// updates only `mixing` and `unmixing`.
void dmd_move_scales(const dmd_paired_problem* problem, dmd_chain* chain, dmd_moves* moves);

#endif
