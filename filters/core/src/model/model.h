// What a model holds. All of it lives in its own arena.
#ifndef DMD_MODEL_MODEL_H
#define DMD_MODEL_MODEL_H

#include "model/fit.h"

typedef struct dmd_mode {
  double complex eigenvalue;
  double complex logarithm; // finite even for the eigenvalue 0
  double complex divisor;   // see dmd_nonlinearity
  bool paired;              // otherwise the eigenvalue, the field and the coefficients are real
  bool anchored_at_end; // its amplitudes are those at each run's last step, so that growth cannot overflow
  double energy;
  double residual;
  double function_residual;
  double ess;
  double r_hat;
  double field_deviation;   // see dmd_posterior.mode_deviations
  double process_deviation; // of the coefficient, from one time step
} dmd_mode;

// Where each kind of field is in the list; SIZE_MAX if the model has none.
typedef struct dmd_field_list {
  size_t count;
  const char** names;
  size_t per_mode; // the modes come first: real, imaginary and, with draws, deviation
  size_t weight, mean, valid_fraction, first_direction;
} dmd_field_list;

struct dmd_model {
  dmd_arena arena;

  size_t array_count;
  const char** array_names;
  bool has_channels;

  size_t step_count;
  double* times;
  double* stamps; // as users know the times: these are shown, and asked for
  size_t run_count;
  size_t* run_starts; // run_count + 1
  size_t* run_labels;
  double time_step;
  bool on_grid;
  bool retimed; // the settings replaced the data's own times

  size_t singular_count;
  double* singular_values;
  double dropped_share; // of the sum of squares
  size_t directions_used;
  size_t delays;
  bool centered; // the modes add up to a snapshot less the time mean
  bool logarithmic;
  bool has_gaps;

  size_t count;
  dmd_mode* modes;          // by falling energy
  dmd_cmatrix shapes;       // singular_count x count: the modes' coordinates
  dmd_cmatrix amplitudes;   // count x runs
  dmd_cmatrix coefficients; // count x steps
  // 2 x steps, over the RMS fluctuation: the error of the fitted coefficients, and of the free run.
  dmd_matrix errors;

  size_t chain_count;
  dmd_cmatrix draws; // draws x count; no rows for a point estimate
  dmd_matrix noise;  // draws x noise names
  const char** noise_names;
  dmd_matrix coefficient_deviations; // count x steps with draws, else no columns
  bool has_r_hat;

  bool has_function_residuals;
  bool has_divisors;
  dmd_matrix directions;
  dmd_cmatrix eigenfunctions; // no columns for a linear model

  size_t fact_count;
  dmd_fact facts[DMD_MAX_FACTS];
  size_t attachment_count;
  dmd_attachment attachments[DMD_MAX_ATTACHMENTS + 1]; // ends with one that has no name

  // Not saved.
  dmd_field_list fields;
  bool liftable;
  bool has_mesh_modes;
  dmd_cmatrix mesh_means;
  dmd_matrix mesh_deviations;
};

// Stores the new, empty model before anything else can fail, so that the caller can destroy it.
dmd_model* dmd_model_create(dmd_scope* scope, dmd_model** owner);

// Fills an empty model from a method's fit.
void dmd_model_assemble(dmd_scope* scope, dmd_model* model, const dmd_layout* layout,
                        const dmd_series* series, const dmd_fit* fit);

// Its first and its last step: the fit as it is, and the fit's mesh modes in their final order, each divided
// by its size.
void dmd_model_copy_fit(dmd_scope* scope, dmd_model* model, const dmd_layout* layout,
                        const dmd_series* series, const dmd_fit* fit);
void dmd_model_copy_mesh_modes(dmd_scope* scope, dmd_model* model, const dmd_mesh_modes* mesh,
                               const size_t* order, const double complex* sizes);

void dmd_model_list_fields(dmd_scope* scope, dmd_model* model);

// Whether the parts agree in size, the times rise, and every number that a result depends on is finite.
bool dmd_model_is_sound(const dmd_model* model);

// In time steps; a whole number on a grid.
double dmd_model_steps_between(const dmd_model* model, size_t from, size_t to);

// The step of a run that a mode's amplitude refers to.
size_t dmd_model_anchor(const dmd_model* model, size_t mode, size_t run);

// A mode's coefficient in the free run, `steps` time steps after the run's first.
double complex dmd_model_free_run(const dmd_model* model, size_t mode, size_t run, double steps);

// eigenvalue^steps
double complex dmd_mode_power(const dmd_mode* mode, double steps);

// What the sum of the modes is divided by, given all their coefficients.
double dmd_model_divisor(const dmd_model* model, const double complex* coefficients);

// ln z on the branch nearest `reference`, with a magnitude of at least one rounding error.
double complex dmd_logarithm_near(double complex z, double complex reference);

#endif
