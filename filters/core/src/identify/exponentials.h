// Least squares on sums of exponentials, by variable projection (Golub and Pereyra 1973). Runs share the
// exponents and have their own shapes.
#ifndef DMD_IDENTIFY_EXPONENTIALS_H
#define DMD_IDENTIFY_EXPONENTIALS_H

#include "identify/whitening.h"

typedef struct dmd_target {
  const dmd_clock* clock;
  dmd_autoregression colour;
  dmd_matrix values; // whitened by it
  // On the amplitudes. It keeps exponentials from cancelling each other by more than the noise asks for.
  double ridge;
  double floor;       // the norm at which a misfit is rounding error
  double mixing_loss; // the share of the freedom that weighting the channels has left
  dmd_matrix trend;   // functions of time that the values are rid of, orthonormal in each run; or no columns
} dmd_target;

// Takes the target's trend out of any columns.
void dmd_remove_trend(dmd_scope* scope, const dmd_target* target, dmd_matrix columns);

typedef struct dmd_projection {
  dmd_exponents exponents;
  dmd_matrix amplitudes; // states x (channels, run after run), of dmd_exponentials
  dmd_matrix misfit;
  double cost;
  double* gains; // by how much the cost would rise without each exponent
  // The normal equations of Gauss and Newton, for dmd_shift_exponents.
  dmd_matrix curvature, descent;
} dmd_projection;

// A column for each state: the real and imaginary part of dmd_fill_powers.
dmd_matrix dmd_exponentials(dmd_scope* scope, const dmd_clock* clock, dmd_exponents exponents);

// values += factor (the exponentials times their amplitudes)
void dmd_add_exponentials(dmd_scope* scope, const dmd_clock* clock, const dmd_projection* projection,
                          double factor, dmd_matrix values);

dmd_projection dmd_project(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents);

// The same without the normal equations, which cost most.
dmd_projection dmd_regress(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents);

// Moves the exponents downhill, until the next step would be lost in the noise or `most_steps` were tried.
// With none it is dmd_regress.
dmd_projection dmd_refine(dmd_scope* scope, const dmd_target* target, dmd_exponents exponents,
                          int most_steps);

// The solution of (curvature + damping diag(curvature)) x = sides.
dmd_matrix dmd_solve_damped(dmd_scope* scope, dmd_matrix curvature, double damping, dmd_matrix sides);

// The x for which causes x is nearest to effects, by the normal equations.
dmd_matrix dmd_regression(dmd_scope* scope, dmd_matrix causes, dmd_matrix effects);

dmd_matrix dmd_inverse_curvature(dmd_scope* scope, const dmd_projection* fit);

// Scales the rows and columns of one exponent's states.
void dmd_scale_deviations(dmd_matrix covariance, dmd_exponents exponents, size_t index, double factor);

// Adds to the mean squared error of the rate whose states begin at `state`.
void dmd_add_doubt(dmd_matrix covariance, size_t state, bool paired, double doubt);

// Adds to each rate's how far it is from that of `moved`, squared.
void dmd_add_moves(dmd_matrix covariance, dmd_exponents exponents, const dmd_exponent* moved);

// One exponent's complex amplitudes, channels x runs, such that it adds Re(amplitude power).
dmd_cmatrix dmd_amplitudes_of(dmd_scope* scope, const dmd_projection* projection, size_t index, size_t runs);

// The unit vector that most of the columns' energy lies along.
dmd_cmatrix dmd_leading_direction(dmd_scope* scope, dmd_cmatrix columns);

#endif
