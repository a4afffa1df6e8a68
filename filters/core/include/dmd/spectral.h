// Spectral POD (Towne, Schmidt and Colonius 2018): at each frequency, the shapes that hold the most power.
#ifndef DMD_SPECTRAL_H
#define DMD_SPECTRAL_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// All zeros gives automatic blocks that do not overlap.
typedef struct dmd_spectral_settings {
  dmd_settings common;    // only `time_step` and `unscaled` count; the mean is always removed
  size_t block_length;    // in steps; 0 = automatic
  double overlap;         // the share of a block that the next one has too, below 1
  double credible_level;  // 0 = 0.95
  double shown_frequency; // the nearest is taken; 0 = the highest peak
  size_t shown_mode;      // from 1; 0 = the first
  dmd_reserved reserved;
} dmd_spectral_settings;

// Collective. Create the basis with `verbatim`, or what it drops as noise is missing from the spectrum. The
// model has the tables "Modal Power" and "Power Spectrum", and the shown mode as a steady oscillation.
DMD_API dmd_status dmd_fit_spectral(dmd_context* context, dmd_basis* basis,
                                    const dmd_spectral_settings* settings, dmd_model** model);

#ifdef __cplusplus
}
#endif

#endif
