// Linear maps that make a background about white: one along time for all channels, and one across them. Any
// such map leaves a fit unbiased, and the right one makes it efficient.
#ifndef DMD_IDENTIFY_WHITENING_H
#define DMD_IDENTIFY_WHITENING_H

#include "identify/clock.h"

// Column k, from lag 0 on, whitens a step that has k before it. No columns: the background is white.
typedef dmd_matrix dmd_autoregression;

// Of the order that Schwarz's criterion prefers, for all channels at their given scales. A lag must also
// lower the logarithm of the variance by `least_gain`.
dmd_autoregression dmd_fit_autoregression(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                                          size_t most_lags, double least_gain);

// In place. It counts lags in steps, and weighs each step by its lapse.
void dmd_whiten_in_time(dmd_scope* scope, const dmd_clock* clock, dmd_autoregression filter,
                        dmd_matrix values);

// The same on a copy.
dmd_matrix dmd_white_copy(dmd_scope* scope, const dmd_clock* clock, dmd_autoregression filter,
                          dmd_matrix values);

typedef struct dmd_channel_weights {
  dmd_matrix mixing; // upper triangular, for as many leading channels as the steps can tell the covariance of
  double* scales;    // for the others
  double log_volume; // of the background's covariance
} dmd_channel_weights;

// From a background with so many degrees of freedom in each channel. No channel's norm counts as below
// `floor`.
dmd_channel_weights dmd_weigh_channels(dmd_scope* scope, dmd_matrix background, double freedom, double floor,
                                       size_t most_mixed);

// The channels' Gram matrix, with the square of `floor` and rounding error's worth on its diagonal.
dmd_matrix dmd_floored_gram(dmd_scope* scope, dmd_matrix values, double floor);

dmd_matrix dmd_weighted(dmd_scope* scope, const dmd_channel_weights* weights, dmd_matrix values);

#endif
