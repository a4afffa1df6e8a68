// A snapshot is a weighted sum of the model's fields. The time decides the weights, and only the sum has the
// mesh's size.
#ifndef DMD_RECONSTRUCTION_RECONSTRUCTION_H
#define DMD_RECONSTRUCTION_RECONSTRUCTION_H

#include "dmd/reconstruction.h"
#include "model/kicks.h"

typedef struct dmd_rate_doubt {
  // Per mode: its coefficient's RMS, its logarithm's deviation, and whether it is among the `lines`.
  double *sizes, *deviations;
  bool* is_line;
  // The deviation fields hold what shapes take in of each other, which their coefficients make up for. So the
  // misfit's field stands in for them.
  bool by_misfit;
  dmd_mode_covariance lines; // of the growth and frequency of the chosen ones
  // Over their sizes, the lines' coefficients at all steps are Q R. These are R's inverse, and Q^T times the
  // coefficients' derivatives by the rates.
  dmd_matrix inverse_factor, derivatives;
} dmd_rate_doubt;

typedef struct dmd_running_forcing {
  dmd_response response; // of one run
  // In time steps since the run's first.
  double start; // of an initial condition, where the response is 0
  double last_row;
  bool sets_length;
} dmd_running_forcing;

struct dmd_reconstruction {
  dmd_arena arena;
  const dmd_model* model;
  dmd_field_piece* pieces;
  size_t piece_count;

  dmd_coefficients coefficients;
  size_t run;
  size_t forecast_steps;
  bool* chosen;      // per mode
  dmd_cmatrix steps; // count x the run's steps: the coefficients that Fitted follows
  bool band_passed;  // the other modes have a share in `steps` too
  bool all_chosen;
  bool with_mean;
  bool blends; // its forecast is the measured blend
  // The best estimate of the input, about which the deviation was measured: this reconstruction, or a copy
  // with all the modes as they were fitted. NULL = there is no deviation.
  struct dmd_reconstruction* best;
  bool saturates;          // a mode that overflows is held at a huge size, and is no error
  double bend;             // the share of its departure from a straight line that it keeps between two steps
  double swing;            // the largest departure that it keeps anywhere, in the basis
  dmd_matrix mode_columns; // to measure that by
  double period;           // of one cycle

  dmd_rate_doubt rates;
  dmd_mode_covariance noise; // of the real and imaginary parts that one step adds to the chosen coefficients
  dmd_running_forcing* forcing; // NULL = none

  double start_time;
  double complex* start; // count: the coefficients of an initial condition; NULL = none
  // directions x delays: a kernel model's initial condition itself. Its coefficients are meant for the steps
  // after it.
  dmd_matrix start_projections;
  double start_outside; // its squared distance from the directions, beyond the noise
  bool* warned_outside; // so that playing a forecast warns once
};

bool dmd_has_field(const dmd_reconstruction* self, size_t field);

// Fails unless every piece has this field.
void dmd_require_field(dmd_scope* scope, const dmd_reconstruction* reconstruction, size_t field);

// Keeps a sum of some of the modes within the signal, by changing `steps`. `band` is NULL for a list of
// modes. Returns the sum's share of the variance of all.
double dmd_filter_chosen_modes(dmd_scope* scope, dmd_reconstruction* self, const double* band);

// Sets `bend` and `swing`, once `steps` is final.
void dmd_limit_bend(dmd_scope* scope, dmd_reconstruction* self);

// Runs a model that has a forcing under the recorded one.
void dmd_prepare_forcing(dmd_scope* scope, dmd_reconstruction* self);

// Makes the response 0 at the time of an initial condition.
void dmd_start_forcing(dmd_scope* scope, dmd_reconstruction* self, double time);

// Whether the snapshot at this time comes from a kernel model that is fed its own output.
bool dmd_feeds_back(const dmd_reconstruction* self, double time);

// directions x count: those snapshots, and zeros at the other times. Fastest if the times rise.
dmd_matrix dmd_feed_back(dmd_scope* scope, const dmd_reconstruction* self, const double* times, size_t count);

// What the last step passes on to a forecast by all the modes, beyond this one's coefficient.
double complex dmd_passed_on(const dmd_reconstruction* self, size_t mode);

// Turns the weights of the modes' own forecast into those of the blend.
void dmd_blend_forecast(dmd_scope* scope, const dmd_reconstruction* self, double time, double* weights);

// Modes that the baseline outweighs in the end are not trusted to grow past the last lead that they have a
// share in.
double dmd_growth_horizon(const dmd_reconstruction* self);

// The deviation at a time is `scale` times that of a measured lead.
typedef struct dmd_spread {
  const dmd_lead* lead;
  double scale;
} dmd_spread;

// A time counts as at least `least_lead` steps after the last snapshot.
dmd_spread dmd_spread_at(const dmd_reconstruction* self, double time, double least_lead);

void dmd_learn_process_noise(dmd_scope* scope, dmd_reconstruction* self);

// The covariance that so many steps of noise give the weights of the driven modes' fields.
dmd_mode_covariance dmd_gather_process_noise(dmd_scope* scope, const dmd_reconstruction* reconstruction,
                                             double steps);

void dmd_learn_rate_doubt(dmd_scope* scope, dmd_reconstruction* self);

// The deviation that its rate gives a coefficient, so many steps after it was known.
double dmd_rate_error(const dmd_reconstruction* self, size_t index, double steps, double complex value);

// The covariance that their rates give the weights of the lines' fields, so many steps into the run. What
// their shapes add is a multiple of the misfit's square, which is added to `leverage`.
dmd_mode_covariance dmd_doubt_of_lines(dmd_scope* scope, const dmd_reconstruction* self, double steps,
                                       double* leverage);

typedef struct dmd_field_weights {
  double* values;
  // For a Bayesian model: the weights of the squared fields in the snapshot's variance, and the
  // covariances of weights that add to that.
  double* variances;
  dmd_mode_covariance lines, noise;
} dmd_field_weights;

// `fed_back` is that time's column of dmd_feed_back.
dmd_field_weights dmd_weigh_fields(dmd_scope* scope, const dmd_reconstruction* reconstruction, double time,
                                   dmd_matrix fed_back, bool with_variances);

#endif
