// What not knowing the number of channels adds to the posterior.
#ifndef DMD_BAYES_STATE_SPACE_ORDER_SPREAD_H
#define DMD_BAYES_STATE_SPACE_ORDER_SPREAD_H

#include "bayes/state_space/start.h"
#include "model/fit.h"

// Widens the draws of the fit's first `count` modes, if the channels that the start left out are not white.
void dmd_add_order_spread(dmd_scope* scope, const dmd_channels* channels, const dmd_timeline* timeline,
                          const dmd_start* start, uint64_t seed, dmd_fit* fit, size_t count);

#endif
