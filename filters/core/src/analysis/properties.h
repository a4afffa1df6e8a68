// The one table of properties.
#ifndef DMD_ANALYSIS_PROPERTIES_H
#define DMD_ANALYSIS_PROPERTIES_H

#include "dmd/properties.h"

// A filter has the properties of the groups that it lists.
typedef enum dmd_property_group {
  DMD_GROUP_SERIES = 1 << 0, // which data is fitted, and in situ
  DMD_GROUP_DYNAMICS = 1 << 1,
  DMD_GROUP_LINEAR = 1 << 2,
  DMD_GROUP_BAYESIAN = 1 << 3,
  DMD_GROUP_KERNEL = 1 << 4,
  DMD_GROUP_RECONSTRUCTION = 1 << 5,
  DMD_GROUP_POD = 1 << 6,
  DMD_GROUP_SPECTRAL = 1 << 7,
  DMD_GROUP_WINDOWED = 1 << 8,

  DMD_UNRECORDED = 1 << 30 // no group: marks what says how a result was computed, and not which
} dmd_property_group;

// NULL past the last.
const dmd_property* dmd_group_property(unsigned groups, size_t index);

// Whether the field data of a result holds it.
bool dmd_is_recorded(const dmd_property* property);

#endif
