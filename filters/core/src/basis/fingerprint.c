#include "basis/fingerprint.h"

#include "basis/values.h"
#include "support/matrix.h"

#include <math.h>

// The sample is strips of neighbours, which share their lines of the cache.
enum { STRIP = 8, MOST_STRIPS = 256 };

static void add_value(dmd_fingerprint* print, size_t row, double value) {
  uint64_t bits = (row + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ bits >> 29) * 0xbf58476d1ce4e5b9U;
  for (size_t k = 0; k < DMD_FINGERPRINT_SUMS; k++) {
    print->sums[k] += (bits >> (63 - k) & 1) ? value : -value;
  }
  print->size += fabs(value);
}

dmd_fingerprint dmd_fingerprint_of(const dmd_layout* layout, size_t array, const double* weights,
                                   const dmd_values* pieces) {
  const size_t components = layout->arrays[array].components;
  size_t rows = 0;
  for (size_t p = 0; p < layout->piece_count; p++) {
    rows += layout->pieces[p].array == array ? layout->pieces[p].tuples * components : 0;
  }
  const size_t spacing = dmd_max(STRIP, (rows / MOST_STRIPS) | 1);
  dmd_fingerprint print = {0};
  for (size_t p = 0, start = 0, row = 0; p < layout->piece_count; p++) {
    const size_t end = start + (layout->pieces[p].array == array ? layout->pieces[p].tuples * components : 0);
    for (; row < end; row += spacing) {
      double values[STRIP];
      const size_t count = dmd_min(STRIP, end - row);
      dmd_read_values(values, &pieces[p], components, row - start, count, NULL, 0);
      for (size_t i = 0; i < count; i++) {
        if (weights[row + i] > 0 && isfinite(values[i]) && !dmd_is_customary_marker(values[i])) {
          add_value(&print, row + i, values[i]);
        }
      }
    }
    start = end;
  }
  return print;
}
