// The snapshots as sums of modes: amplitudes, coefficients, errors and energies.
//
// Re(w c) is the real product [Re w, -Im w] [Re c; Im c], so complex coefficients, read as pairs of real
// rows, go through real matrix products. Long series go through them a block of steps at a time.
#ifndef DMD_MODEL_EXPANSION_H
#define DMD_MODEL_EXPANSION_H

#include "model/model.h"

enum { DMD_STEP_BLOCK = 256 };

// One snapshot of a standing wave does not tell its phase, but noise in the mode makes it seem to.
#define DMD_WINDOW_DAMPING 0.03

// Modes and snapshots in an orthonormal basis of the modes' span. The snapshots are in multiples of `unit`,
// and so are the model's amplitudes and coefficients while these functions work on it.
typedef struct dmd_span {
  dmd_matrix modes;     // q x 2 count
  dmd_matrix snapshots; // q x m
  double* outside;      // m: each snapshot's sum of squares outside the span
  double unit;
  double fluctuation; // the sum of squares about the time mean
  double rounding;
} dmd_span;

// r x 2 count: Re w and -Im w of each mode.
dmd_matrix dmd_mode_columns(dmd_scope* scope, const dmd_model* model);

// The snapshots that these coefficients give, less the mean if the model is centered. `modes` are those
// columns in any basis.
dmd_matrix dmd_sum_modes(dmd_scope* scope, const dmd_model* model, dmd_matrix modes,
                         dmd_cmatrix coefficients);

dmd_span dmd_project_on_modes(dmd_scope* scope, const dmd_model* model, const dmd_series* series);

// Least squares of the free run over all the steps of each run (Jovanovic, Schmid and Nichols 2014).
void dmd_fit_amplitudes(dmd_scope* scope, dmd_model* model, const dmd_span* span);

// The normal equations of that problem in one run, before any amplitude is set. The unknowns are each
// amplitude's real and imaginary part.
typedef struct dmd_equations {
  dmd_matrix matrix, side;
} dmd_equations;

dmd_equations dmd_amplitude_equations(dmd_scope* scope, const dmd_model* model, const dmd_span* span,
                                      size_t run);

// F such that F F^T inverts a matrix of inner products as far as its digits allow. Its rows come in pairs
// that share a scale, as a mode's two parts do.
dmd_matrix dmd_inverse_root(dmd_scope* scope, dmd_matrix products);

// The coefficients of the free run at the steps from `first`, which lie in one run.
void dmd_run_freely(const dmd_model* model, size_t run, size_t first, dmd_cmatrix coefficients);

// The same at every step.
void dmd_run_all_freely(const dmd_model* model, dmd_cmatrix coefficients);

// Least squares at each step, on `delays` snapshots. What those leave open follows the free run. `cautious`
// is for modes that may be parallel in space.
void dmd_fit_coefficients(dmd_scope* scope, dmd_model* model, const dmd_span* span, const bool* follows,
                          bool cautious);

// count x length: each eigenvalue's powers at rising lags (NULL = 0, 1, ...), scaled so that the largest
// is 1.
dmd_cmatrix dmd_window_powers(dmd_scope* scope, const dmd_model* model, const double* lags, size_t length);

// Turns `powers.columns` stacked snapshots into the factors of those powers that fit them best. `modes` has
// two columns for each. Directions weaker than `damping` fade out.
dmd_matrix dmd_window_inverse(dmd_scope* scope, dmd_matrix modes, dmd_cmatrix powers, double damping);

void dmd_measure_errors(dmd_scope* scope, dmd_model* model, const dmd_span* span);

// How far the coefficients are from following each eigenvalue from one step to the next.
void dmd_measure_residuals(dmd_model* model, const bool* follows);

// Sets each mode's energy, and returns the modes' indices by falling energy.
size_t* dmd_rank_by_energy(dmd_scope* scope, dmd_model* model, const dmd_span* span);

#endif
