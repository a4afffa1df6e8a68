// Whether Markov chains can be trusted, after Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).
#ifndef DMD_BAYES_DIAGNOSTICS_H
#define DMD_BAYES_DIAGNOSTICS_H

#include "support/matrix.h"

// What the samplers aim for when Draws is 0.
#define DMD_TARGET_ESS 400.0
#define DMD_TARGET_R_HAT 1.01

typedef struct dmd_diagnosis {
  double r_hat; // rank-normalised and split: the larger of those for location and for scale
  double ess;   // bulk
} dmd_diagnosis;

// One column per chain, of at least four draws. Draws that are all equal give R-hat 1 and a full ESS.
dmd_diagnosis dmd_diagnose(dmd_scope* scope, dmd_matrix draws);

// The worse of the real and the imaginary part, of draws that lie chain after chain.
dmd_diagnosis dmd_diagnose_complex(dmd_scope* scope, const double complex* draws, size_t count,
                                   size_t chain_count);

#endif
