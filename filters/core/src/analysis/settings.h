// The values of a filter's properties.
#ifndef DMD_ANALYSIS_SETTINGS_H
#define DMD_ANALYSIS_SETTINGS_H

#include "dmd/analysis.h"
#include "support/scope.h"

typedef struct dmd_properties {
  dmd_arena arena;
  size_t count;
  dmd_setting* settings; // in the table's order
} dmd_properties;

// Gives each property of the groups its initial value.
void dmd_properties_start(dmd_scope* scope, dmd_properties* properties, unsigned groups);

void dmd_set_numbers(dmd_scope* scope, dmd_properties* properties, const char* name, const double* numbers,
                     size_t count);
void dmd_set_texts(dmd_scope* scope, dmd_properties* properties, const char* name, const char* const* texts,
                   size_t count);

// A property that the filter lacks has no values, and reads as 0 or "".
dmd_setting dmd_get(const dmd_properties* properties, const char* name);
double dmd_number(const dmd_properties* properties, const char* name);
size_t dmd_count(const dmd_properties* properties,
                 const char* name); // of one that is checked, and not negative
const char* dmd_text(const dmd_properties* properties, const char* name);

// For a property that is no list.
bool dmd_is_initial(const dmd_setting* setting);
const char* dmd_setting_text(dmd_scope* scope, const dmd_setting* setting);

// Fails at the first value that is out of range.
void dmd_check_properties(dmd_scope* scope, const dmd_properties* properties);

// False if the filter has no such property.
bool dmd_property_differs(const dmd_properties* a, const dmd_properties* b, const char* name);

// Whether some property of at least this cost differs.
bool dmd_properties_differ(const dmd_properties* a, const dmd_properties* b, dmd_cost cost);

// Both are of one filter.
void dmd_copy_properties(dmd_scope* scope, const dmd_properties* from, dmd_properties* to);

#endif
