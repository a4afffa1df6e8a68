// Telling a host's values from its marks for "no data".
#ifndef DMD_BASIS_VALUES_H
#define DMD_BASIS_VALUES_H

#include "dmd/basis.h"

#include <math.h>

// The values [first, first + count) as doubles.
void dmd_convert_values(double* to, const dmd_values* values, size_t first, size_t count);

// The same with NaN for invalid tuples, and for the fill values to within the rounding of a float.
void dmd_read_values(double* to, const dmd_values* values, size_t components, size_t first, size_t count,
                     const double* fill_values, size_t fill_value_count);

// These ignore NaN.
bool dmd_any_outside(const double* values, size_t count, double lowest, double highest);
void dmd_widen_range(const double* values, size_t count, double* lowest, double* highest);

typedef struct dmd_range {
  double lowest, highest;
  size_t tiles[2]; // that hold them
} dmd_range;

static inline dmd_range dmd_no_range(void) {
  return (dmd_range){INFINITY, -INFINITY, {0, 0}};
}

void dmd_merge_ranges(dmd_range* range, dmd_range other);
void dmd_add_to_range(dmd_range* range, const double* values, size_t count, size_t tile);

// Whether writers of files are known to put this where there is no data.
bool dmd_is_customary_marker(double value);

#endif
