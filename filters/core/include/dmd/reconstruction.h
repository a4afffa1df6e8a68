#ifndef DMD_RECONSTRUCTION_H
#define DMD_RECONSTRUCTION_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// Snapshots at any time, from a model and its fields. Nothing here fits the model again or needs its basis.
typedef struct dmd_reconstruction dmd_reconstruction;

enum { DMD_MAX_FORECAST_STEPS = 10000000, DMD_CYCLE_FRAMES = 48 };

typedef enum dmd_coefficients {
  DMD_COEFFICIENTS_FITTED,    // each step's own; past the last step, a forecast from it
  DMD_COEFFICIENTS_FREE_RUN,  // amplitude x eigenvalue^t
  DMD_COEFFICIENTS_ONE_CYCLE, // the same without growth, over one period
} dmd_coefficients;

// All zeros gives the defaults.
typedef struct dmd_reconstruction_settings {
  const int* modes; // numbered from 1; none = all
  size_t mode_count;
  double frequency_band[2]; // keeps the modes between the two; both 0 = all
  dmd_coefficients coefficients;
  int run; // as the dynamics table numbers it; 0 = the first
  int forecast_steps;
  dmd_reserved reserved;
} dmd_reconstruction_settings;

// This rank's share of one array's fields in one block of the mesh.
typedef struct dmd_field_piece {
  const char* name; // of the array
  size_t tuples;
  size_t components;
  const double* const* fields; // as dmd_model_lift fills them; those that are not needed may be NULL
} dmd_field_piece;

// The model and the fields' values must outlive the reconstruction.
DMD_API dmd_status dmd_reconstruction_create(dmd_context* context, const dmd_model* model,
                                             const dmd_reconstruction_settings* settings,
                                             const dmd_field_piece* pieces, size_t piece_count,
                                             dmd_reconstruction** reconstruction);
DMD_API void dmd_reconstruction_destroy(dmd_reconstruction* reconstruction);

// Runs the model under this forcing from its first row on, in place of the recorded one. Its times are the
// reconstruction's, and it has no runs. Without forecast steps, the times then reach its last row.
DMD_API dmd_status dmd_reconstruction_force(dmd_context* context, dmd_reconstruction* reconstruction,
                                            const dmd_forcing* forcing);

// Consecutive snapshots, oldest first. The first dmd_model_delays of them are used.
typedef struct dmd_initial_condition {
  size_t step_count;
  const dmd_values* values;  // [step * piece count + piece]; a piece without data is left out
  const double* times;       // NULL = one time step apart, from the run's first time
  const double* fill_values; // as in dmd_basis_settings
  size_t fill_value_count;
} dmd_initial_condition;

// Collective. Makes the model run freely from this state, in place of the fitted one.
DMD_API dmd_status dmd_reconstruction_start(dmd_context* context, dmd_reconstruction* reconstruction,
                                            const dmd_initial_condition* initial);

// The rising times to offer: the run's steps and the forecast's, or the frames of one cycle.
DMD_API size_t dmd_reconstruction_time_count(const dmd_reconstruction* reconstruction);
DMD_API double dmd_reconstruction_time(const dmd_reconstruction* reconstruction, size_t index);

typedef enum dmd_output {
  DMD_OUTPUT_VALUE,
  DMD_OUTPUT_STDDEV,       // of the input's value about the reconstructed one, noise and all
  DMD_OUTPUT_MODEL_STDDEV, // the posterior deviation of the reconstructed value
  DMD_OUTPUT_COUNT
} dmd_output;

// What follows an array's name in that output's: "", "_stddev" or "_model_stddev". NULL if the model does not
// give it.
DMD_API const char* dmd_reconstruction_suffix(const dmd_reconstruction* reconstruction, dmd_output output);

// Snapshots at any times; one before the first offered gives the first. Fills outputs[output][piece] with one
// snapshot after another. A deviation that is NULL, or that the model does not give, is skipped.
DMD_API dmd_status dmd_reconstruct_outputs(dmd_context* context, const dmd_reconstruction* reconstruction,
                                           const double* times, size_t time_count,
                                           double* const* const outputs[DMD_OUTPUT_COUNT]);

// The same for the values and, as `deviations`, DMD_OUTPUT_MODEL_STDDEV.
DMD_API dmd_status dmd_reconstruct(dmd_context* context, const dmd_reconstruction* reconstruction,
                                   const double* times, size_t time_count, double* const* values,
                                   double* const* deviations);

#ifdef __cplusplus
}
#endif

#endif
