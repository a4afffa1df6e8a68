#ifndef DMD_MODEL_H
#define DMD_MODEL_H

#include "dmd/basis.h"
#include "dmd/forcing.h"

#ifdef __cplusplus
extern "C" {
#endif

// The result of any method: named tables, described fields, and some of the parts below. It is the same on
// every rank, and holds nothing of the mesh's size but for the modes of the per-point priors.
typedef struct dmd_model dmd_model;

enum { DMD_MAX_RANK = 2000, DMD_MAX_DELAYS = 2000 };

// Settings of every method. All zeros gives the defaults.
typedef struct dmd_settings {
  int rank;         // eigenvalues, conjugates counted; 0 = automatic
  int delays;       // snapshots stacked into a state; 0 = automatic
  double time_step; // above 0, replaces the data's own spacing
  bool subtract_mean;
  bool unscaled;              // do not divide several arrays by their RMS fluctuations
  bool stable;                // no eigenvalue outside the unit circle; for the linear and Bayesian methods
  const dmd_forcing* forcing; // for plain and Bayesian DMD, on the times that the steps were given; or NULL
  dmd_reserved reserved;
} dmd_settings;

DMD_API void dmd_model_destroy(dmd_model* model);

typedef enum dmd_part {
  DMD_PART_EXPANSION, // modes with their coefficients at each step, from which it can be reconstructed
  DMD_PART_DYNAMICS,  // an eigenvalue for each of those modes
  DMD_PART_POSTERIOR, // draws of the eigenvalues, and deviations
  DMD_PART_KERNEL,    // the functions that take a state to the coefficients
  DMD_PART_FORECAST,  // the errors of its forecasts, measured on the record at each lead
  DMD_PART_CONTROL    // a forcing, and how it moves each mode
} dmd_part;

DMD_API bool dmd_model_has(const dmd_model* model, dmd_part part);

// The modes of the expansion; a conjugate pair is one. 0 when no dynamics were found.
DMD_API size_t dmd_model_mode_count(const dmd_model* model);

// The mode to show unless the user picks one, from 1: the first with a whole cycle in the fitted window, else
// the first. 0 when there are none.
DMD_API size_t dmd_model_leading_mode(const dmd_model* model);

// The snapshots in a state.
DMD_API size_t dmd_model_delays(const dmd_model* model);

// Of the forcing; 0 without one.
DMD_API size_t dmd_model_input_count(const dmd_model* model);

// Whether it has posterior draws, and so deviations.
DMD_API bool dmd_model_is_bayesian(const dmd_model* model);

// Whether the layout that was fitted had channels.
DMD_API bool dmd_model_has_channels(const dmd_model* model);

// The arrays of the layout that was fitted.
DMD_API size_t dmd_model_array_count(const dmd_model* model);
DMD_API const char* dmd_model_array_name(const dmd_model* model, size_t array);

// The model in a versioned format that every later release reads. Release `bytes` with dmd_free.
DMD_API dmd_status dmd_model_save(dmd_context* context, const dmd_model* model, void** bytes, size_t* size);

// Refuses bytes that are damaged. A loaded model gives tables and reconstructions, but cannot be lifted.
DMD_API dmd_status dmd_model_load(dmd_context* context, const void* bytes, size_t size, dmd_model** model);

// Columns of numbers that own their names and values.
typedef struct dmd_table {
  size_t row_count;
  size_t column_count;
  const char* const* names;
  const double* values; // column after column
} dmd_table;

typedef enum dmd_table_kind {
  DMD_TABLE_EIGENVALUES,
  // For a line chart: "X" against "Eigenvalues" (points, numbered by "Mode"), "UnitCircle" and "Ellipses",
  // each NaN where it has nothing to draw. In the continuous plane X is the frequency, and the rest are
  // growth rates.
  DMD_TABLE_SPECTRUM,
  DMD_TABLE_DYNAMICS,
  DMD_TABLE_SINGULAR_VALUES,
  DMD_TABLE_DRAWS,
  DMD_TABLE_SUMMARY, // one row: the rank and delays used, noise levels and the like
  DMD_TABLE_POWER_SPECTRUM
} dmd_table_kind;

// How a model is shown; none of it needs a new fit. All zeros gives the defaults.
typedef struct dmd_view {
  double credible_level; // 0 = 0.95
  double reference_length;
  double reference_velocity;
  bool continuous_plane;
  dmd_reserved reserved;
} dmd_view;

// The tables that this model has, by name: "Eigenvalues", "Singular Values", "Summary" and so on.
DMD_API size_t dmd_model_table_count(const dmd_model* model);
DMD_API const char* dmd_model_table_name(const dmd_model* model, size_t index);

// The caller destroys the table. `view` may be NULL.
DMD_API dmd_status dmd_model_table(dmd_context* context, const dmd_model* model, const char* name,
                                   const dmd_view* view, dmd_table** table);

// The same for the tables of a dynamic mode decomposition, by kind.
DMD_API dmd_status dmd_model_tabulate(dmd_context* context, const dmd_model* model, dmd_table_kind kind,
                                      const dmd_view* view, dmd_table** table);
DMD_API void dmd_table_destroy(dmd_table* table);

// The column of that name, or NULL.
DMD_API const double* dmd_table_column(const dmd_table* table, const char* name);

typedef enum dmd_field_role {
  DMD_ROLE_MODE,
  DMD_ROLE_WEIGHT, // of each value in the inner product
  DMD_ROLE_MEAN,
  DMD_ROLE_VALID_FRACTION,
  DMD_ROLE_DIRECTION, // one of those that a kernel's states are made of
  DMD_ROLE_FORECAST,  // what a forecast and its deviation need beside the modes
  DMD_ROLE_RESPONSE   // to a known forcing
} dmd_field_role;

typedef enum dmd_field_part { DMD_WHOLE, DMD_REAL, DMD_IMAG, DMD_STDDEV } dmd_field_part;

// "", "real", "imag" or "stddev".
DMD_API const char* dmd_field_part_name(dmd_field_part part);

// A field that the model gives for each of its arrays.
typedef struct dmd_field {
  const char* name;  // the label and the part: "mode01_real". For an array U, hosts call it "U_mode01_real"
  const char* label; // "mode01", "mean"
  dmd_field_role role;
  dmd_field_part part;
  size_t number; // of the mode, direction or forcing, from 1; else 0
  size_t group;  // the window or frequency that it belongs to, from 1; else 0
} dmd_field;

// Each is NULL past the last field, and lasts as long as the model.
DMD_API size_t dmd_model_field_count(const dmd_model* model);
DMD_API const dmd_field* dmd_model_field(const dmd_model* model, size_t field);
DMD_API const char* dmd_model_field_name(const dmd_model* model, size_t field);

// Collective. Fills fields[piece * field_count + field], tuples x components doubles each, from the basis
// that the model was fitted on. A NULL entry is skipped, and a field that no piece wants costs nothing.
DMD_API dmd_status dmd_model_lift(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                                  double* const* fields);

// The same, but that a field whose entry in `fields` is NULL goes to that in `float_fields`. Either may be
// NULL.
DMD_API dmd_status dmd_model_lift_mixed(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                                        double* const* fields, float* const* float_fields);

// The magnitude of a mode field, and its phase in [-pi, pi]. NaN stays NaN. Uses as many threads as OpenBLAS.
DMD_API void dmd_polar(size_t count, const double* real, const double* imag, double* magnitude,
                       double* phase);
DMD_API void dmd_polar_floats(size_t count, const float* real, const float* imag, float* magnitude,
                              float* phase);

#ifdef __cplusplus
}
#endif

#endif
