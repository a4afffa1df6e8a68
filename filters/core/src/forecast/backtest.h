// A model set up to forecast a record's own steps, each from what came before it.
#ifndef DMD_FORECAST_BACKTEST_H
#define DMD_FORECAST_BACKTEST_H

#include "forecast/spread.h"
#include "pairs/pairs.h"

// A model of some of a record's steps, or of all.
typedef struct dmd_part_model {
  const dmd_model* model;
  size_t first_step;
  dmd_matrix to_whole; // takes its coordinates to the record's; no rows = they are the same
} dmd_part_model;

// Such a model, in the coordinates of the whole record.
typedef struct dmd_backtest {
  const dmd_model* model;
  size_t first_step;
  const dmd_model* whole; // for its times
  dmd_matrix snapshots;
  dmd_matrix modes;   // r x 2 count
  dmd_frame frame;    // of those
  dmd_matrix center;  // what the sum of the modes lacks
  dmd_matrix mean;    // of the steps up to the model's last
  dmd_cycle cycle;    // about that mean; the caller may set it
  dmd_starts origins; // the last is the record's last step
  size_t* reach;      // for each origin, the steps after it that can be forecast
  dmd_cmatrix states; // count x origins
  // What the modes and the cycle miss of each origin's snapshot, once dmd_measure_anomalies has set them.
  dmd_matrix anomalies_of_modes, anomalies_of_cycle;
  // A forcing counts as known ahead. The states, and these snapshots and coefficients, lack its response.
  dmd_response response;
  dmd_matrix unforced;
  dmd_cmatrix coefficients; // of the model's own steps, each from its past alone
  dmd_matrix directions;
  dmd_matrix paths; // of a model that is fed its own output: directions x (origins x leads), from lead 0
} dmd_backtest;

dmd_backtest dmd_prepare_backtest(dmd_scope* scope, dmd_part_model part, const dmd_model* whole,
                                  const dmd_series* series, size_t first_origin);

static inline bool dmd_is_fed_back(const dmd_model* model) {
  return model->kernel.feedback.weights.rows > 0;
}

// Whether the other ways can be weighed against the modes: their fields belong to one run, and know no
// forcing.
static inline bool dmd_can_blend(const dmd_model* model) {
  return model->run_count == 1 && !dmd_model_has(model, DMD_PART_CONTROL);
}

static inline bool dmd_has_filter(const dmd_model* model) {
  return model->own_coefficients && model->expansion.count > 0 && model->filtered.data != NULL;
}

// At one lead. Each costs a snapshot's coordinates several times over.
static inline size_t dmd_most_forecasts(const dmd_backtest* test) {
  return test->snapshots.rows > 64 ? 128 : 512;
}

// Sets the states as dmd_fit_coefficients fits a run's last step.
void dmd_fit_states(dmd_scope* scope, dmd_backtest* test);

// The snapshots `back` steps before these.
dmd_matrix dmd_snapshots_at(dmd_scope* scope, dmd_matrix snapshots, dmd_starts steps, size_t back);

#endif
