// Telling a host's values from its marks for "no data".
#ifndef DMD_BASIS_VALUES_H
#define DMD_BASIS_VALUES_H

#include "dmd/basis.h"

// No common fill value lies between these two.
#define DMD_LOWEST_PLAIN (-998.0F)
#define DMD_LEAST_HUGE 9e19F

// The values [first, first + count) as doubles.
void dmd_convert_values(double* to, const dmd_values* values, size_t first, size_t count);

// The same with NaN for invalid tuples and for fill values, the common
// ones and those given. Returns whether some are huge, and so may be infinite.
bool dmd_read_values(double* to, const dmd_values* values, size_t components, size_t first, size_t count,
                     const double* fill_values, size_t fill_value_count);

#endif
