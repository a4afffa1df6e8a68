// What a model holds. All of it lives in its own arena.
#ifndef DMD_MODEL_MODEL_H
#define DMD_MODEL_MODEL_H

#include "control/schedule.h"
#include "model/fit.h"
#include "model/table.h"

// Columns of numbers with a name each.
typedef struct dmd_named_columns {
  const char** names;
  dmd_matrix values;
} dmd_named_columns;

// The snapshot at step j is about Re(shapes coefficients[:, j]).
typedef struct dmd_expansion_part {
  size_t count;
  dmd_cmatrix shapes;       // singular_count x count: the modes' coordinates, by falling energy
  dmd_cmatrix coefficients; // count x steps
  dmd_matrix errors;        // 1 x steps, over the RMS fluctuation
} dmd_expansion_part;

typedef struct dmd_mode {
  double complex eigenvalue;
  double complex logarithm; // finite even for the eigenvalue 0
  bool paired;              // otherwise the eigenvalue, the field and the coefficients are real
  bool anchored_at_end; // its amplitudes are those at each run's last step, so that growth cannot overflow
  double energy;
  double residual;
} dmd_mode;

typedef struct dmd_dynamics_part {
  dmd_mode* modes;
  size_t delays;
  dmd_cmatrix amplitudes;    // count x runs
  dmd_matrix errors;         // 1 x steps: of the free run
  dmd_named_columns columns; // count x any: the method's own, for the Eigenvalues table
} dmd_dynamics_part;

typedef struct dmd_posterior_part {
  size_t chain_count;
  dmd_cmatrix draws;                 // draws x count
  dmd_named_columns noise;           // draws x any
  dmd_named_columns diagnostics;     // count x any
  dmd_matrix field_deviations;       // count x 1: see dmd_posterior.mode_deviations
  dmd_matrix process_deviations;     // count x 1: of the coefficient, from one time step
  dmd_matrix coefficient_deviations; // count x steps
} dmd_posterior_part;

// See dmd_nonlinearity.
typedef struct dmd_kernel_part {
  dmd_kernel_function function;
  dmd_matrix landmarks;
  double noise;
  dmd_matrix directions;
  dmd_cmatrix eigenfunctions;
  dmd_cmatrix divisors; // count x 1, or no columns
  dmd_region region;
  dmd_step_map feedback;
  dmd_matrix last_states;
} dmd_kernel_part;

// The coefficients and the free run include the response.
typedef struct dmd_control_part {
  dmd_cmatrix gains; // count x inputs
  dmd_response response;
} dmd_control_part;

// The ways to forecast: first those by the modes, and then the baseline's. An anomaly is what a way misses of
// the last snapshot, carried on unchanged.
typedef enum dmd_way {
  DMD_WAY_MODES, // from their last coefficients
  DMD_WAY_MODES_AND_ANOMALY,
  DMD_WAY_CYCLE,
  DMD_WAY_CYCLE_AND_ANOMALY,
  DMD_WAY_LAST, // the last snapshot
  DMD_WAY_MEAN,
  DMD_WAY_COUNT
} dmd_way;

// A climatology, less the time mean. Its phase is 0 at the last snapshot.
typedef struct dmd_cycle {
  double frequency;   // in cycles a time step
  dmd_matrix weights; // of a constant, and of each harmonic's cosine and sine; no columns = there is no cycle
} dmd_cycle;

// Modes of the record's last part, at its last step. No rows = the model's own modes forecast.
typedef struct dmd_late_map {
  dmd_cmatrix terms;  // count x 2: the logarithms of the eigenvalues, and the coefficients
  dmd_matrix weights; // of some directions, for the real and imaginary part of each coefficient
} dmd_late_map;

// The forecast at one lead. Its variance is (misfit_factor misfit)^2 + |root^T fields|^2, where the fields
// are the real and imaginary ones of the leading modes.
typedef struct dmd_lead {
  double steps;
  double shares[DMD_WAY_COUNT];
  double mean_square; // of its error, over the largest singular value's square
  double unblended;   // how many times that the modes alone have
  double misfit_factor;
  dmd_matrix root;
} dmd_lead;

static inline double dmd_share_of_modes(const dmd_lead* lead) {
  return lead->shares[DMD_WAY_MODES] + lead->shares[DMD_WAY_MODES_AND_ANOMALY];
}

enum { DMD_MAX_LEADS = 26 };

typedef struct dmd_forecast_part {
  size_t lead_count;
  dmd_lead* leads; // rising, from the fit itself at 0
  double variance; // of the series, in the unit of mean_square
  dmd_matrix last; // the last snapshot's coordinates, less the mean if centered; no columns = no blend
  // count x runs, or no columns: what a run's last step passes on to the next beyond its own coefficients
  dmd_cmatrix passed_on;
  dmd_cycle cycle; // in the real and imaginary fields of the leading modes
  dmd_late_map late;
  dmd_matrix late_directions; // the coordinates of its fields
} dmd_forecast_part;

// A table that a method made, and that no view changes.
typedef struct dmd_stored_table {
  const char* name;
  dmd_sheet* sheet;
} dmd_stored_table;

// A field, and how the basis makes it.
typedef struct dmd_field_source {
  dmd_field field;
  dmd_field_kind kind;
  const double* coordinates; // of a combination: singular_count, `step` apart
  size_t step;
} dmd_field_source;

// The fields that follow from the parts, and then the method's own. An index is SIZE_MAX if there is no such
// field.
typedef struct dmd_field_list {
  size_t count;
  dmd_field_source* sources;
  size_t
      per_mode; // the expansion's come first: real, with dynamics imaginary, and with a posterior deviation
  size_t weight, mean, valid_fraction, misfit, last, average, first_late, first_direction;
} dmd_field_list;

enum { DMD_MAX_STORED_TABLES = 8, DMD_MAX_MODEL_FACTS = 2 * DMD_MAX_FACTS };

struct dmd_model {
  dmd_arena arena;

  // The series that it came from.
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
  bool centered; // the fields add up to a snapshot less the time mean
  bool logarithmic;
  bool has_gaps;

  // What the method adds by name.
  size_t fact_count;
  dmd_fact facts[DMD_MAX_MODEL_FACTS];
  size_t table_count;
  dmd_stored_table tables[DMD_MAX_STORED_TABLES];
  size_t own_field_count, own_field_room;
  dmd_field_source* own_fields;

  size_t parts; // a bit for each dmd_part. One that the model lacks is all zeros
  dmd_expansion_part expansion;
  dmd_dynamics_part dynamics;
  dmd_posterior_part posterior;
  dmd_kernel_part kernel;
  dmd_forecast_part forecast;
  dmd_control_part control;

  // Not saved.
  dmd_field_list fields;
  bool own_coefficients;    // the method gave them
  dmd_cmatrix filtered;     // see dmd_fit
  const dmd_series* series; // retained; NULL in a loaded model
  dmd_mesh_modes mesh;      // in the modes' final order and size
};

static inline void dmd_model_add_part(dmd_model* model, dmd_part part) {
  model->parts |= (size_t)1 << part;
}

// Stores the new, empty model before anything else can fail, so that the caller can destroy it.
dmd_model* dmd_model_create(dmd_scope* scope, dmd_model** owner);

// A matrix in the model's arena: a copy of `source` if that has data, or else zeros.
dmd_matrix dmd_model_keep(dmd_scope* scope, dmd_model* model, dmd_matrix source, size_t rows, size_t columns);
dmd_cmatrix dmd_model_ckeep(dmd_scope* scope, dmd_model* model, dmd_cmatrix source, size_t rows,
                            size_t columns);

// Copies the columns that have values, each of `rows`.
dmd_named_columns dmd_model_keep_columns(dmd_scope* scope, dmd_model* model, const dmd_mode_column* columns,
                                         size_t count, size_t rows);

// Fills in the times and singular values.
void dmd_model_describe_series(dmd_scope* scope, dmd_model* model, const dmd_series* series);

// Adds the parts that a method's fit has to a model that describes the series.
void dmd_model_assemble(dmd_scope* scope, dmd_model* model, const dmd_series* series, const dmd_fit* fit);

// The same, under the settings that bind every method, and checked.
void dmd_model_adopt(dmd_scope* scope, dmd_model* model, const dmd_series* series,
                     const dmd_settings* settings, dmd_fit* fit);

// Assembling's first and last step: the fit as it is, and the fit's mesh modes in their final order, each
// divided by its size.
void dmd_model_copy_fit(dmd_scope* scope, dmd_model* model, const dmd_fit* fit);
void dmd_model_copy_mesh_modes(dmd_scope* scope, dmd_model* model, const dmd_mesh_modes* mesh,
                               const size_t* order, const double complex* sizes);

// The last step of a build: all until then is in the series's own unit.
void dmd_model_apply_unit(dmd_model* model, double unit);

void dmd_model_list_fields(dmd_scope* scope, dmd_model* model);

// Gives a field its label's own copy, and its name.
dmd_field dmd_name_field(dmd_scope* scope, dmd_model* model, dmd_field field);

// Whether the parts agree in size, the times rise, and every number that a result depends on is finite.
bool dmd_model_is_sound(const dmd_model* model);
void dmd_model_require_sound(dmd_scope* scope, const dmd_model* model);

// Its eigenvalues, conjugates counted, or its modes if it has none.
size_t dmd_model_rank(const dmd_model* model);

// In time steps; a whole number on a grid.
double dmd_model_steps_between(const dmd_model* model, size_t from, size_t to);

// count x the run's steps
dmd_cmatrix dmd_run_coefficients(const dmd_model* model, size_t run);

// The step of a run that a mode's amplitude refers to.
size_t dmd_model_anchor(const dmd_model* model, size_t mode, size_t run);

// A mode's size and phase at a run's first step. A forcing may start it from rest, so then its RMS size.
double complex dmd_model_amplitude(const dmd_model* model, size_t mode, size_t run);

// A mode's coefficient in the free run, `steps` time steps after the run's first, but for any response.
double complex dmd_model_free_run(const dmd_model* model, size_t mode, size_t run, double steps);

// eigenvalue^steps
double complex dmd_mode_power(const dmd_mode* mode, double steps);

// What the sum of the modes is divided by, given all their coefficients.
double dmd_model_divisor(const dmd_model* model, const double complex* coefficients);

// ln z on the branch nearest `reference`, with a magnitude of at least one rounding error.
double complex dmd_logarithm_near(double complex z, double complex reference);

#endif
