// What is to be fitted, and the choices that make one model of it.
#ifndef DMD_KERNEL_PROBLEM_H
#define DMD_KERNEL_PROBLEM_H

#include "kernel/features.h"
#include "kernel/states.h"
#include "linear/linear.h"

// So many runs are an ensemble, there to learn the step from any single snapshot.
enum { DMD_MANY_RUNS = 4 };

typedef struct dmd_kernel_problem {
  const dmd_series* series;
  dmd_kernel_settings settings;
  dmd_order linear;       // what the linear methods would choose
  dmd_matrix coordinates; // the series's; less their mean for a nonlinear kernel
  double fluctuation;     // the RMS norm of a snapshot less the mean
} dmd_kernel_problem;

// A bandwidth so wide that the quadratic features fall below the deepest cut: the model is affine.
#define DMD_WIDEST 1e6

typedef struct dmd_kernel_choice {
  size_t directions; // the leading rows of the coordinates that make a state
  size_t delays;
  double bandwidth; // over the kernel's natural length; 0 = the user's
  double cut;       // 0 = the deepest that rounding allows
  size_t rank;      // 0 = all that are above the cut
  bool fed_back;    // it forecasts from its own output, and has no modes
  double error;     // of held-out forecasts, as the log of their mean square over that of the mean
  double score;     // the error with a price on complexity
} dmd_kernel_choice;

typedef struct dmd_embedding {
  dmd_states states;
  dmd_kernel_function function;
  dmd_features features;
  double deepest_cut; // the user's, or the one below which the features are rounding errors
} dmd_embedding;

dmd_embedding dmd_embed(dmd_scope* scope, const dmd_kernel_problem* problem, const dmd_kernel_choice* choice,
                        size_t most_pairs, size_t most_features);

// What a model reads out at each step: `directions` coordinates over the fluctuation, above a row of ones.
dmd_matrix dmd_outputs(dmd_scope* scope, const dmd_kernel_problem* problem, size_t directions);

// Whether the pre-image is divided by the larger of 1/2 and the output that was a row of ones.
bool dmd_preimage_divides(const dmd_kernel_problem* problem);

#endif
