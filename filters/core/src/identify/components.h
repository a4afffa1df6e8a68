// The channels that driven modes are looked for in.
#ifndef DMD_IDENTIFY_COMPONENTS_H
#define DMD_IDENTIFY_COMPONENTS_H

#include "identify/directions.h"
#include "identify/groups.h"
#include "identify/periodogram.h"

typedef struct dmd_driven_search {
  size_t order, lags; // 0 = chosen
  bool about_mean;    // which is yet to be found
  double negligible;  // a direction's norm
} dmd_driven_search;

// Principal components. Those with a spectrum that is not flat come first, and the negligible ones last.
typedef struct dmd_components {
  dmd_matrix values, means;
  dmd_groups groups; // of the moving ones
  size_t moving, live;
} dmd_components;

dmd_components dmd_components_of(dmd_scope* scope, const dmd_record* record, const dmd_scanner* scanner,
                                 dmd_driven_search search);

// Centres each column, and returns the row of their means.
dmd_matrix dmd_take_means(dmd_scope* scope, dmd_matrix values);

#endif
