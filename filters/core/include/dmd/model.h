#ifndef DMD_MODEL_H
#define DMD_MODEL_H

#include "dmd/basis.h"

#ifdef __cplusplus
extern "C" {
#endif

// The result of any method, the same on every rank. It holds nothing of the mesh's size, but for the modes
// of the per-point priors.
typedef struct dmd_model dmd_model;

enum { DMD_MAX_RANK = 2000, DMD_MAX_DELAYS = 2000 };

// Settings of every method. All zeros gives the defaults.
typedef struct dmd_settings {
  int rank;         // eigenvalues, conjugates counted; 0 = automatic
  int delays;       // snapshots stacked into a state; 0 = automatic
  double time_step; // above 0, replaces the data's own spacing
  bool subtract_mean;
  bool unscaled; // do not divide several arrays by their RMS fluctuations
} dmd_settings;

void dmd_model_destroy(dmd_model* model);

// Real eigenvalues and conjugate pairs. 0 when no dynamics were found.
size_t dmd_model_mode_count(const dmd_model* model);

// The mode to show unless the user picks one, from 1: the first with a whole cycle in the fitted window, else
// the first. 0 when there are none.
size_t dmd_model_leading_mode(const dmd_model* model);

// The snapshots in a state.
size_t dmd_model_delays(const dmd_model* model);

// Whether it has posterior draws, and so deviations.
bool dmd_model_is_bayesian(const dmd_model* model);

// Whether the layout that was fitted had channels.
bool dmd_model_has_channels(const dmd_model* model);

// The arrays of the layout that was fitted.
size_t dmd_model_array_count(const dmd_model* model);
const char* dmd_model_array_name(const dmd_model* model, size_t array);

// The model in a versioned format that every later release reads. The caller frees `bytes` with free().
dmd_status dmd_model_save(dmd_context* context, const dmd_model* model, void** bytes, size_t* size);

// Refuses bytes that are damaged. A loaded model gives tables and reconstructions, but cannot be lifted.
dmd_status dmd_model_load(dmd_context* context, const void* bytes, size_t size, dmd_model** model);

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
  DMD_TABLE_SUMMARY // one row: the rank and delays used, noise levels and the like
} dmd_table_kind;

// How a model is shown; none of it needs a new fit. All zeros gives the defaults.
typedef struct dmd_view {
  double credible_level; // 0 = 0.95
  double reference_length;
  double reference_velocity;
  bool continuous_plane;
} dmd_view;

dmd_status dmd_model_tabulate(dmd_context* context, const dmd_model* model, dmd_table_kind kind,
                              const dmd_view* view, dmd_table** table);
void dmd_table_destroy(dmd_table* table);

// The column of that name, or NULL.
const double* dmd_table_column(const dmd_table* table, const char* name);

// The fields that a model gives for each array: "mode01_real", "mode01_imag", from a Bayesian fit
// "mode01_stddev", and so on; then "weight" and, where they apply, "mean", "valid_fraction" and
// "direction01" and so on.
size_t dmd_model_field_count(const dmd_model* model);
const char* dmd_model_field_name(const dmd_model* model, size_t field);

// Collective. Fills fields[piece * field_count + field], tuples x components doubles each, from the basis
// that the model was last fitted on.
dmd_status dmd_model_lift(dmd_context* context, const dmd_model* model, dmd_basis* basis,
                          double* const* fields);

// The magnitude of a mode field, and its phase in [-pi, pi]. NaN stays NaN. Uses as many threads as OpenBLAS.
void dmd_polar(size_t count, const double* real, const double* imag, double* magnitude, double* phase);

#ifdef __cplusplus
}
#endif

#endif
