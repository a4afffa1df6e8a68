// Which channels must be fitted together. A map of many channels affords few lags, and its noise mixes weak
// modes into strong ones. Those that do not predict each other are better off apart.
#ifndef DMD_IDENTIFY_GROUPS_H
#define DMD_IDENTIFY_GROUPS_H

#include "identify/clock.h"

enum { DMD_FEW_CAUSES = 8 };

// A channel that comes along has a flat spectrum, but may predict another.
typedef enum dmd_role { DMD_STILL, DMD_COMES_ALONG, DMD_MOVES } dmd_role;

typedef struct dmd_groups {
  size_t count;
  size_t* starts;
} dmd_groups;

// Returns the channels group by group, and the still ones last. `groups` has room for one of each channel.
const size_t* dmd_group_channels(dmd_scope* scope, const dmd_clock* clock, dmd_matrix values,
                                 const dmd_role* roles, bool as_one, dmd_groups* groups);

static inline dmd_matrix dmd_group_of(dmd_groups groups, dmd_matrix values, size_t index) {
  return dmd_columns(values, groups.starts[index], groups.starts[index + 1] - groups.starts[index]);
}

#endif
