// The filters, their ports and their properties. docs/reference.md says what each means.
#ifndef DMD_PROPERTIES_H
#define DMD_PROPERTIES_H

#include "dmd/context.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dmd_property_type {
  DMD_PROPERTY_INTEGER,
  DMD_PROPERTY_REAL,
  DMD_PROPERTY_SWITCH, // 0 or 1
  DMD_PROPERTY_CHOICE, // one of `choices`, or its index
  DMD_PROPERTY_TEXT
} dmd_property_type;

// What a change makes an analysis do again.
typedef enum dmd_cost { DMD_COST_VIEW, DMD_COST_FIT, DMD_COST_READ } dmd_cost;

typedef struct dmd_property {
  const char* name;
  dmd_property_type type;
  dmd_cost cost;
  size_t count;   // of values; 0 = a list of any length, at first empty
  double initial; // of each number; a text is at first ""
  double least;   // the initial value is allowed too
  double most;
  const char* const* choices; // up to a NULL
} dmd_property;

// Each of these returns NULL past the last index, or for an unknown filter.
DMD_API const char* dmd_filter_name(size_t index);
DMD_API const char* dmd_filter_port(const char* filter, size_t index);
DMD_API const char* dmd_filter_input(const char* filter, size_t index);
DMD_API const dmd_property* dmd_filter_property(const char* filter, size_t index);

#ifdef __cplusplus
}
#endif

#endif
