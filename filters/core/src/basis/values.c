#include "basis/values.h"

#include "support/vectorize.h"

#include <float.h>
#include <math.h>

// What NetCDF, GRIB and their writers put where there is no data, of either sign.
static const double HUGE_FILLS[] = {1e20,       1e30,     1e32, 1e33, 1e34,    1e35,   1e36,
                                    9.96921e36, 9.999e20, 1e37, 1e38, FLT_MAX, DBL_MAX};
// These could be measurements too.
static const double MODEST_FILLS[] = {-999, -9999, -32767, -32768, -99999};

#define CONVERT(tag, type)                                                                                   \
  case tag:                                                                                                  \
    for (size_t i = 0; i < count; i++) {                                                                     \
      to[i] = (double)((const type*)values->data)[first + i];                                                \
    }                                                                                                        \
    break

DMD_VECTORIZED void dmd_convert_values(double* restrict to, const dmd_values* values, size_t first,
                                       size_t count) {
  switch (values->type) {
    CONVERT(DMD_FLOAT32, float);
    CONVERT(DMD_FLOAT64, double);
    CONVERT(DMD_INT8, int8_t);
    CONVERT(DMD_UINT8, uint8_t);
    CONVERT(DMD_INT16, int16_t);
    CONVERT(DMD_UINT16, uint16_t);
    CONVERT(DMD_INT32, int32_t);
    CONVERT(DMD_UINT32, uint32_t);
    CONVERT(DMD_INT64, int64_t);
    CONVERT(DMD_UINT64, uint64_t);
  }
}

// How many values lie in [low, high].
DMD_VECTORIZED static size_t count_within(const double* values, size_t count, double low, double high) {
  size_t within = 0;
  for (size_t i = 0; i < count; i++) {
    within += (values[i] >= low) & (values[i] <= high);
  }
  return within;
}

DMD_VECTORIZED static void blank_within(double* values, size_t count, double low, double high) {
  for (size_t i = 0; i < count; i++) {
    values[i] = (values[i] >= low) & (values[i] <= high) ? NAN : values[i];
  }
}

static bool is_huge_fill(double value) {
  for (size_t k = 0; k < sizeof HUGE_FILLS / sizeof *HUGE_FILLS; k++) {
    if (fabs(fabs(value) - HUGE_FILLS[k]) <= 1e-6 * HUGE_FILLS[k]) {
      return true;
    }
  }
  return false;
}

static void blank_modest_fills(double* values, size_t count) {
  if (count_within(values, count, -INFINITY, DMD_LOWEST_PLAIN) > 0) {
    for (size_t k = 0; k < sizeof MODEST_FILLS / sizeof *MODEST_FILLS; k++) {
      const double fill = MODEST_FILLS[k];
      const size_t hits = count_within(values, count, fill, fill);
      // Among values of its own size it is a measurement.
      if (hits > 0 && hits == count_within(values, count, 2 * fill, fill / 2)) {
        blank_within(values, count, fill, fill);
      }
    }
  }
}

static bool has_huge(const double* values, size_t count) {
  return count_within(values, count, DMD_LEAST_HUGE, INFINITY) +
             count_within(values, count, -INFINITY, -DMD_LEAST_HUGE) >
         0;
}

// Returns whether other huge values are left.
static bool blank_huge_fills(double* values, size_t count) {
  bool left = has_huge(values, count);
  for (size_t i = 0; i < count && left; i++) {
    if (fabs(values[i]) >= DMD_LEAST_HUGE && is_huge_fill(values[i])) {
      blank_within(values, count, values[i], values[i]);
      left = has_huge(values, count);
    }
  }
  return left;
}

bool dmd_read_values(double* to, const dmd_values* values, size_t components, size_t first, size_t count,
                     const double* fill_values, size_t fill_value_count) {
  dmd_convert_values(to, values, first, count);
  for (size_t i = 0, tuple = first / components, component = first % components;
       values->valid != NULL && i < count; i++) {
    to[i] = values->valid[tuple] ? to[i] : NAN;
    if (++component == components) {
      component = 0;
      tuple++;
    }
  }
  for (size_t k = 0; k < fill_value_count; k++) {
    const double fill = fill_values[k];
    const double as_float = fabs(fill) <= FLT_MAX ? (float)fill : fill;
    blank_within(to, count, fmin(fill, as_float), fmax(fill, as_float));
  }
  blank_modest_fills(to, count);
  return blank_huge_fills(to, count);
}
