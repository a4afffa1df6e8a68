// Windowed DMD: a spectrum for each stretch of a record that has no single one.
#ifndef DMD_WINDOWED_H
#define DMD_WINDOWED_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// All zeros gives automatic windows that do not overlap.
typedef struct dmd_windowed_settings {
  dmd_settings common;   // of each window's fit
  size_t window_length;  // in steps; 0 = automatic
  double overlap;        // the share of a window that the next one has too, below 1
  double credible_level; // 0 = 0.95
  dmd_reserved reserved;
} dmd_windowed_settings;

// Collective. The model has the tables "Eigenvalues", "Tracks" and "Windows". Its fields are in groups, one
// for each row of "Windows".
DMD_API dmd_status dmd_fit_windowed(dmd_context* context, dmd_basis* basis,
                                    const dmd_windowed_settings* settings, dmd_model** model);

// The window, from 1, whose middle is nearest the time; the last for NaN. Of several runs, the first's.
DMD_API size_t dmd_window_at(const dmd_model* model, double time);

// As dmd_model_leading_mode, within a window.
DMD_API size_t dmd_window_leading_mode(const dmd_model* model, size_t window);

#ifdef __cplusplus
}
#endif

#endif
