#include "basis/values.h"

#include "support/vectorize.h"

#include <float.h>
#include <math.h>

// Of either sign.
static const double CUSTOMARY_MARKERS[] = {
    999,   999.9,      999.99,     9999,     9999.9, 99999,   999999, 32767, 32768,
    65535, 2147483647, 4294967295, 1e20,     1e30,   1e32,    1e33,   1e34,  1e35,
    1e36,  1e37,       9.96921e36, 9.999e20, 1e38,   FLT_MAX, DBL_MAX};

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

DMD_VECTORIZED static void blank_within(double* values, size_t count, double low, double high) {
  for (size_t i = 0; i < count; i++) {
    values[i] = ((values[i] >= low) & (values[i] <= high)) ? NAN : values[i];
  }
}

bool dmd_is_customary_marker(double value) {
  for (size_t k = 0; fabs(value) >= CUSTOMARY_MARKERS[0] && k < sizeof CUSTOMARY_MARKERS / sizeof(double);
       k++) {
    if (fabs(fabs(value) - CUSTOMARY_MARKERS[k]) <= 1e-6 * CUSTOMARY_MARKERS[k]) {
      return true;
    }
  }
  return false;
}

void dmd_read_values(double* to, const dmd_values* values, size_t components, size_t first, size_t count,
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
}

DMD_VECTORIZED bool dmd_any_outside(const double* values, size_t count, double lowest, double highest) {
  size_t outside = 0;
  for (size_t i = 0; i < count; i++) {
    outside += (values[i] < lowest) | (values[i] > highest);
  }
  return outside > 0;
}

void dmd_widen_range(const double* values, size_t count, double* lowest, double* highest) {
  for (size_t i = 0, end = dmd_any_outside(values, count, *lowest, *highest) ? count : 0; i < end; i++) {
    *lowest = values[i] < *lowest ? values[i] : *lowest;
    *highest = values[i] > *highest ? values[i] : *highest;
  }
}

void dmd_merge_ranges(dmd_range* range, dmd_range other) {
  if (other.lowest < range->lowest) {
    range->lowest = other.lowest;
    range->tiles[0] = other.tiles[0];
  }
  if (other.highest > range->highest) {
    range->highest = other.highest;
    range->tiles[1] = other.tiles[1];
  }
}

void dmd_add_to_range(dmd_range* range, const double* values, size_t count, size_t tile) {
  dmd_range wider = {range->lowest, range->highest, {tile, tile}};
  dmd_widen_range(values, count, &wider.lowest, &wider.highest);
  dmd_merge_ranges(range, wider);
}
