// What a forced system leaves, as a vector autoregression. Unlike one filter for all channels, it whitens
// disturbances that ring in the modes, each in its own shape.
#ifndef DMD_CONTROL_COLOUR_H
#define DMD_CONTROL_COLOUR_H

#include "control/system.h"

// The whitened misfit is the sum over taps of dmd_tap_rows(misfit) times the tap's matrix. Tap k looks k
// steps back. With lags, one more tap takes the first steps of a stretch, which have too few before them.
typedef struct dmd_colour {
  const dmd_clock* clock;
  size_t lags, tap_count;
  dmd_matrix* taps; // channels x channels
  double deviance;  // -2 ln(likelihood) of the misfit, and a price for the lags
  double inflation; // of variances, since the weights were estimated
  // Taps in the same order, of any width. They give the mean square that the errors of the others add to a
  // series.
  dmd_matrix* doubts;
} dmd_colour;

// All channels and steps count alike, at the level of this misfit.
dmd_colour dmd_no_colour(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit);

// For a misfit from which `states` columns were taken.
dmd_colour dmd_fit_colour(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit,
                          size_t states);

// With more lags than pay for themselves. Too few leave a part of each peak, where the modes' errors come
// from.
dmd_colour dmd_fit_deep_colour(dmd_scope* scope, const dmd_forced_record* record, dmd_matrix misfit,
                               size_t states);

// `to` must be zeros.
void dmd_tap_rows(const dmd_colour* colour, size_t tap, dmd_matrix values, dmd_matrix to);

dmd_matrix dmd_whitened(dmd_scope* scope, const dmd_colour* colour, dmd_matrix misfit);

#endif
