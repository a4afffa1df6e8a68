// The one table of filters.
#ifndef DMD_ANALYSIS_FILTERS_H
#define DMD_ANALYSIS_FILTERS_H

#include "analysis/settings.h"

enum { DMD_MOST_PORTS = 8, DMD_MOST_INPUTS = 3 };

// What a method is given.
typedef struct dmd_method_call {
  dmd_context* context;
  dmd_basis* basis;
  const dmd_properties* properties;
  dmd_settings common;
} dmd_method_call;

typedef struct dmd_filter {
  const char* name;
  unsigned groups; // of properties
  const char* inputs[DMD_MOST_INPUTS + 1];
  // The first is on the input's mesh. Each of the others holds the model's table of its name.
  const char* ports[DMD_MOST_PORTS + 1];
  // Collective. NULL for the reconstruction, which fits nothing.
  dmd_status (*fit)(const dmd_method_call* call, dmd_model** model);
  // For a model whose fields come in groups: the one to lift and show, from 1. The time may be NaN. NULL =
  // none.
  size_t (*shown_group)(const dmd_model* model, double time);
  bool timed; // whether that depends on the time, so that the ports keep the input's steps
  // The mode of a group to show unless the user picks one, from 1; 0 = none.
  size_t (*leading_mode)(const dmd_model* model, size_t group);
  bool verbatim;        // as in dmd_basis_settings
  bool fits_shown_mode; // so that the model has no other
} dmd_filter;

// Or NULL.
const dmd_filter* dmd_find_filter(const char* name);

#endif
