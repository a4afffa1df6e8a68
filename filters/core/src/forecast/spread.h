// Where on the mesh a forecast's errors lie. Inside the span of the leading modes they keep their covariance.
// Outside it they are taken to lie where the fit's own misfit does.
#ifndef DMD_FORECAST_SPREAD_H
#define DMD_FORECAST_SPREAD_H

#include "model/model.h"

typedef struct dmd_frame {
  dmd_matrix span;       // of all the modes, orthonormal
  dmd_matrix axes;       // r x q: the same for the leading ones, as far as they are told apart
  dmd_matrix to_weights; // from them to the weights of the leading modes' two fields
} dmd_frame;

// `modes` as from dmd_mode_columns.
dmd_frame dmd_frame_of_modes(dmd_scope* scope, dmd_matrix modes);

// The mean square of the field "misfit", over the largest singular value's square; 0 if it is only rounding.
double dmd_misfit_level(dmd_scope* scope, const dmd_model* model, const dmd_series* series);

// A sample of errors, over the largest singular value.
typedef struct dmd_errors {
  dmd_matrix values;
  double inside, outside; // mean squares
} dmd_errors;

// `floor` is a mean square that the coordinates lack.
dmd_errors dmd_split_errors(dmd_scope* scope, const dmd_frame* frame, dmd_matrix values, double floor);

// Of errors in the order of time: the share of their squares that the means of their four quarters hold.
double dmd_lasting_share(dmd_scope* scope, dmd_matrix values);

// How many independent errors would tell the mean square as well.
double dmd_independent_squares(dmd_scope* scope, dmd_matrix values);

// Sets the lead's deviations to the mean squares `inside` and `outside`, in the pattern of both samples.
void dmd_describe_spread(dmd_scope* scope, dmd_model* model, const dmd_frame* frame, double misfit_level,
                         const dmd_matrix samples[2], double inside, double outside, dmd_lead* lead);

#endif
