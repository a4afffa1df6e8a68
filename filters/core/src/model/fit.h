// What a method that finds eigenvalues hands over to become a model.
#ifndef DMD_MODEL_FIT_H
#define DMD_MODEL_FIT_H

#include "basis/series.h"
#include "control/schedule.h"
#include "dmd/kernel.h"

// A named number for the summary, such as "NoiseVariance".
typedef struct dmd_fact {
  const char* name;
  double value;
} dmd_fact;

// A method's own column of the Eigenvalues table: a number for each mode.
typedef struct dmd_mode_column {
  const char* name;
  double* values;
} dmd_mode_column;

enum { DMD_MAX_FACTS = 16, DMD_MAX_MODE_COLUMNS = 8 };

// Equally weighted draws, with their labels matched to the modes.
typedef struct dmd_posterior {
  size_t chain_count;      // the draws are chain after chain, equally many in each
  dmd_cmatrix eigenvalues; // draws x count; no rows for a point estimate
  double* ess;             // count
  double* r_hat;           // count; NULL without chains
  dmd_matrix noise;        // draws x the number of noise_names
  const char* const* noise_names;
  // count: a mode field's deviation at a point, over the RMS of what the coefficients leave unexplained
  // there. The lift adds what leaks in from driven modes: see model/kicks.h.
  double* mode_deviations;
  // For the deviation of a reconstruction. Variances are E|error|^2 of the coefficients.
  dmd_matrix coefficient_variances; // count x m
  double* process_variances;        // count: what one time step adds; NULL = none
} dmd_posterior;

// Modes that were fitted on the mesh, outside the basis's span. The rows are this rank's values, piece after
// piece, in each array's own unit, at the scale of dmd_fit.modes, which holds their projection on the basis.
// Where the deviation is NaN, as it is outside the fit, the fields of that projection stay.
typedef struct dmd_mesh_modes {
  dmd_cmatrix means;     // values x count
  dmd_matrix deviations; // values x count: the root of E|w - mean|^2
  double* norms;         // count: RMS magnitude in the first array, on all ranks; NULL = no mesh modes
} dmd_mesh_modes;

typedef struct dmd_kernel_function {
  dmd_kernel kernel;
  int degree;
  double length; // states are divided by it
} dmd_kernel_function;

// Nonlinear kernels work on states less their mean.
static inline bool dmd_kernel_is_nonlinear(dmd_kernel kernel) {
  return kernel == DMD_KERNEL_GAUSSIAN || kernel == DMD_KERNEL_POLYNOMIAL;
}

// From a state to the snapshot after it: weights f / max(divisor f, 1/2), where f is the kernel between the
// state and the landmarks. Snapshots are in the directions.
typedef struct dmd_step_map {
  dmd_kernel_function function;
  dmd_matrix landmarks;
  dmd_matrix weights; // directions x features; no rows = there is no such map
  dmd_matrix divisor; // one row, or none for 1
} dmd_step_map;

typedef struct dmd_region {
  dmd_matrix centers; // states; none = every state is inside
  double radius;
} dmd_region;

// What a kernel model needs beside its modes. All zeros for a linear one.
typedef struct dmd_nonlinearity {
  // The modes add up to a snapshot less the time mean of the series.
  bool centered;
  // count, or NULL. Their sum is divided by max(Re(sum of divisors[i] coefficient[i]), 1/2), before the mean
  // is added.
  double complex* divisors;
  // r x any: coordinates of the fields "direction01" and so on, that an initial condition is projected on.
  dmd_matrix directions;
  // count x features. Times dmd_evaluate_kernel of a state, the coefficients at the state's first snapshot.
  dmd_cmatrix eigenfunctions;
  dmd_kernel_function function;
  dmd_matrix landmarks;   // the states, over the kernel's length, that the features refer to
  double noise;           // a snapshot's distance from the directions counts only beyond it
  dmd_region region;      // of the states that it was taught
  dmd_step_map feedback;  // if that forecasts better than the modes
  dmd_matrix last_states; // with it, the state that each run ends in
} dmd_nonlinearity;

// One entry per real eigenvalue or conjugate pair, in any order and at any scale. All is in scratch memory.
// The snapshot at step j is about Re(modes coefficients[:, j]): a pair's conjugate is not listed.
typedef struct dmd_fit {
  size_t count;
  double complex* eigenvalues; // per timeline.time_step; above the real axis for a pair
  double complex* logarithms;  // ln(eigenvalue) on the right branch; NULL = the principal one
  double time_step;            // above 0, replaces the timeline's where that has no grid
  bool* paired;
  dmd_cmatrix modes; // r x count coordinates; with delays, the first block
  size_t delays;
  size_t directions_used; // leading rows of the coordinates that were kept
  double* residuals;      // count, or NULL: the method's own, which the model does not show
  double* driven;         // count, or NULL: from 0, it runs freely, to 1, noise sustains it
  double* drift;          // count, or NULL: its movement between parts of the record, in its own deviations
  size_t change;          // with `drift`, the step at which the dynamics change most; 0 if they hold
  bool drifts;            // any mode does, however weak
  dmd_mode_column columns[DMD_MAX_MODE_COLUMNS]; // up to the first without a name
  bool parallel_modes;      // some may be parallel in space, so that one snapshot does not tell them apart
  dmd_cmatrix amplitudes;   // count x runs, at each run's first step; no data = least squares on all steps
  dmd_cmatrix coefficients; // count x m; no data = least squares at each step, on `delays` snapshots
  dmd_cmatrix filtered;     // the same from each step's past alone; no data = the method has no filter
  dmd_posterior posterior;  // with draws, the model's eigenvalues are their medians
  dmd_mesh_modes mesh;      // only from a distributed fitter
  const dmd_schedule* schedule; // of a forcing, or NULL
  dmd_cmatrix gains;            // count x its inputs: see control/march.h
  dmd_nonlinearity nonlinear;
  dmd_fact facts[DMD_MAX_FACTS]; // up to the first without a name
} dmd_fit;

// After those that it has. The name must outlive the fit.
void dmd_fit_add_fact(dmd_fit* fit, const char* name, double value);

typedef dmd_fit dmd_fit_function(dmd_scope* scope, dmd_basis* basis, const dmd_series* series,
                                 const void* settings);

typedef struct dmd_fitter {
  dmd_fit_function* fit;
  const void* settings;
  const dmd_settings* common;
  // Runs on every rank and may talk to them. Otherwise rank 0 fits, and the others get its model.
  bool distributed;
  // Fits earlier steps, to forecast the rest: on one rank, with no basis, and as cheaply as it can. NULL =
  // `fit`.
  dmd_fit_function* refit;
  bool refit_needs_fit; // otherwise the two may run at once, on different threads
} dmd_fitter;

#endif
