// A record near one frequency, as a short series, and the evidence in it for what moves there.
#ifndef DMD_IDENTIFY_BAND_H
#define DMD_IDENTIFY_BAND_H

#include "identify/clock.h"

// Steps are turned back by the frequency and added up in blocks. White noise keeps its variance.
typedef struct dmd_band {
  const dmd_clock* clock;
  double frequency;
  size_t width; // of a block, in steps
  size_t count;
  size_t* first_steps;    // of the blocks
  size_t* run_starts;     // in blocks
  double* times;          // of the blocks' middles
  double complex* phases; // of the steps
} dmd_band;

// About `wanted` blocks, from where the exponent is largest, and short enough to follow its envelope.
dmd_band dmd_band_at(dmd_scope* scope, const dmd_clock* clock, dmd_exponent exponent, size_t wanted);

// Blocks x channels.
dmd_cmatrix dmd_blocks_of(dmd_scope* scope, const dmd_band* band, dmd_matrix values);

// Each block's part along a unit vector of the channels.
dmd_cmatrix dmd_blocks_along(dmd_scope* scope, dmd_cmatrix blocks, dmd_cmatrix direction);

// The share of a complex number's freedom that these blocks have: 1/2 if they come from a real series whose
// positive and negative frequencies both lie in the band.
double dmd_freedom_share(const dmd_band* band, dmd_cmatrix blocks);

enum { DMD_MOST_BAND_LAGS = 4 };

// A linear model of one channel's blocks: their own lags, and perhaps a mode. The mode has an amplitude in
// each run, along `transient`, and its eigenvalue follows from the coefficient of `slope`.
typedef struct dmd_band_model {
  dmd_cmatrix blocks;
  size_t lags, skipped; // the first blocks of a run are taken as given
  dmd_cmatrix transient, slope;
  double amplitude; // that the prior expects
} dmd_band_model;

typedef struct dmd_band_evidence {
  double logarithm; // of the marginal likelihood
  double variance;  // of the innovations
  double level;     // the spectrum of the lags' model in the middle of the band
  double complex slope;
  double slope_variance; // per block
} dmd_band_evidence;

dmd_band_evidence dmd_evidence_for(dmd_scope* scope, const dmd_band* band, const dmd_band_model* model);

// A mode that noise drives: its prediction forgets at the rate `memory`, and follows the blocks instead.
typedef struct dmd_wander {
  double memory;
  double logarithm; // of the evidence, times the memory's prior
  double complex rate;
  double variance; // of the rate
} dmd_wander;

enum { DMD_MOST_MEMORIES = 16 };

typedef struct dmd_wanders {
  dmd_wander at[DMD_MOST_MEMORIES], likeliest;
  size_t count;
  double logarithm; // of the evidence for any
} dmd_wanders;

// The model's lags are the most that are tried. The mode forgets faster than it decays, at `decay`.
dmd_wanders dmd_wander_in(dmd_scope* scope, const dmd_band* band, dmd_band_model model, double decay);

#endif
