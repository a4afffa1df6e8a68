// The logarithm of the determinant of a background's covariance, by which two fits' likelihoods compare.
#ifndef DMD_IDENTIFY_VOLUME_H
#define DMD_IDENTIFY_VOLUME_H

#include "identify/clock.h"

// An unbiased log volume, which no choice of axes among the `mixed` leading channels can flatter. If a map of
// some leading ones from each step to the next earns Akaike's price, it is that of what the map leaves.
double dmd_least_log_volume(dmd_scope* scope, const dmd_clock* clock, dmd_matrix background, double freedom,
                            double floor, size_t mixed);

#endif
