// The rows are transformed side by side, one in each lane of the processor's vectors. On a tile of the store
// that is ten times as fast as a library's transform of one row after another.
#include "basis/row_spectra.h"

#include "support/vectorize.h"

#include <math.h>
#include <string.h>

enum { LANES = 4, ROWS = 2 * LANES };
typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));

// Two real rows make a complex one, whose power at f and -f is theirs.
typedef struct pairs {
  lanes real, imaginary;
} pairs;

size_t dmd_frequency_count(size_t steps) {
  size_t half = 1;
  while (2 * half < steps) {
    half *= 2;
  }
  return half + 1;
}

// By decimation in frequency, which leaves the bits of each frequency's index in reverse. Each group is split
// to the end before the next, so that it stays in the cache.
DMD_VECTORIZED static void add_power(lanes* restrict sums, pairs* restrict values, size_t length,
                                     const double complex* twiddles) {
  for (size_t first = 0; first < length; first += 2) {
    const int levels = __builtin_ctzll(first | length);
    for (size_t half = (size_t)1 << (levels - 1), skip = length >> levels; half > 1; half /= 2, skip *= 2) {
      for (size_t k = 0; k < half; k++) {
        const pairs a = values[first + k];
        const pairs b = values[first + k + half];
        const pairs less = {a.real - b.real, a.imaginary - b.imaginary};
        const double cosine = creal(twiddles[k * skip]);
        const double sine = cimag(twiddles[k * skip]);
        values[first + k] = (pairs){a.real + b.real, a.imaginary + b.imaginary};
        values[first + k + half] =
            (pairs){less.real * cosine - less.imaginary * sine, less.real * sine + less.imaginary * cosine};
      }
    }
    const pairs a = values[first];
    const pairs b = values[first + 1];
    const pairs more = {a.real + b.real, a.imaginary + b.imaginary};
    const pairs less = {a.real - b.real, a.imaginary - b.imaginary};
    sums[first] += more.real * more.real + more.imaginary * more.imaginary;
    sums[first + 1] += less.real * less.real + less.imaginary * less.imaginary;
  }
}

void dmd_add_periodograms(dmd_scope* scope, double* power, double factor, dmd_matrix rows) {
  const size_t length = 2 * (dmd_frequency_count(rows.columns) - 1);
  const dmd_mark mark = dmd_scratch_mark(scope);
  double complex* twiddles = DMD_NEW(scope, double complex, length / 2);
  for (size_t k = 0; k < length / 2; k++) {
    // A product of two that are known, but at the powers of two.
    const size_t rest = k & (k - 1);
    twiddles[k] =
        rest > 0 ? twiddles[rest] * twiddles[k - rest] : cexp(-2 * M_PI * I * (double)k / (double)length);
  }
  lanes* sums = DMD_NEW(scope, lanes, length);
  pairs* values = DMD_NEW(scope, pairs, length);
  for (size_t first = 0; first < rows.rows; first += ROWS) {
    if (first + ROWS <= rows.rows) {
      for (size_t j = 0; j < rows.columns; j++) {
        memcpy(values + j, &DMD_AT(rows, first, j), sizeof *values);
      }
      memset(values + rows.columns, 0, (length - rows.columns) * sizeof *values);
    } else {
      memset(values, 0, length * sizeof *values);
      dmd_assign(dmd_matrix_view((double*)values, ROWS, length), dmd_rows(rows, first, rows.rows - first));
    }
    add_power(sums, values, length, twiddles);
  }
  for (size_t index = 0; index < length; index++) {
    size_t f = 0;
    for (size_t bit = 1; bit < length; bit *= 2) {
      f = 2 * f + ((index & bit) != 0);
    }
    for (size_t i = 0; i < LANES; i++) {
      power[dmd_min(f, length - f)] +=
          factor * (f == 0 || 2 * f == length ? 1 : 0.5) / (double)rows.columns * sums[index][i];
    }
  }
  dmd_scratch_rewind(scope, mark);
}
