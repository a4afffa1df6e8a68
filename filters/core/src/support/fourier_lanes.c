#include "support/fourier_lanes.h"

#include "support/vectorize.h"

#include <math.h>
#include <string.h>

enum { LANES = DMD_FOURIER_LANES, REAL_ROWS = 2 * LANES };
typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));

typedef struct complex_lanes {
  lanes real, imaginary;
} complex_lanes;

typedef struct plan {
  size_t length;
  double complex* twiddles;
  size_t* frequencies; // of each place after a transform: its bits in reverse
  complex_lanes* values;
} plan;

static plan plan_for(dmd_scope* scope, size_t length) {
  const plan self = {length, DMD_NEW(scope, double complex, length), DMD_NEW(scope, size_t, length),
                     DMD_NEW(scope, complex_lanes, length)};
  self.twiddles[0] = 1;
  for (size_t power = 1; power < length; power *= 2) {
    const double complex turn = cexp(-2 * M_PI * I * (double)power / (double)length);
    for (size_t k = 0; k < power; k++) {
      self.twiddles[power + k] = turn * self.twiddles[k];
      self.frequencies[power + k] = length / (2 * power) + self.frequencies[k];
    }
  }
  return self;
}

// By decimation in frequency. Each group is split to the end before the next, so that it stays in the cache.
DMD_VECTORIZED static void transform(plan self) {
  for (size_t first = 0; first + 1 < self.length; first += 2) {
    complex_lanes* restrict group = self.values + first;
    const int levels = __builtin_ctzll(first | self.length);
    for (size_t half = (size_t)1 << (levels - 1), skip = self.length >> levels; half > 0;
         half /= 2, skip *= 2) {
      for (size_t k = 0; k < half; k++) {
        const complex_lanes a = group[k];
        const complex_lanes b = group[k + half];
        const complex_lanes less = {a.real - b.real, a.imaginary - b.imaginary};
        const double cosine = creal(self.twiddles[k * skip]);
        const double sine = cimag(self.twiddles[k * skip]);
        group[k] = (complex_lanes){a.real + b.real, a.imaginary + b.imaginary};
        group[k + half] = (complex_lanes){less.real * cosine - less.imaginary * sine,
                                          less.real * sine + less.imaginary * cosine};
      }
    }
  }
}

// Up to REAL_ROWS of them, and zeros for what they lack.
static void load(plan self, dmd_matrix rows) {
  const size_t whole = rows.rows == REAL_ROWS ? rows.columns : 0;
  for (size_t j = 0; j < whole; j++) {
    memcpy(self.values + j, &DMD_AT(rows, 0, j), sizeof *self.values);
  }
  memset(self.values + whole, 0, (self.length - whole) * sizeof *self.values);
  dmd_assign(dmd_matrix_view((double*)self.values, REAL_ROWS, self.length),
             dmd_columns(rows, 0, rows.columns - whole));
}

DMD_VECTORIZED static void transform_complex_rows(plan self, dmd_matrix parts) {
  load(self, parts);
  for (complex_lanes* value = self.values; value < self.values + self.length; value++) {
    const lanes a = value->real;
    const lanes b = value->imaginary;
    *value = (complex_lanes){{a[0], a[2], b[0], b[2]}, {a[1], a[3], b[1], b[3]}};
  }
  transform(self);
  for (size_t j = 0; j < self.length; j++) {
    for (size_t i = 0; 2 * i < parts.rows; i++) {
      DMD_AT(parts, 2 * i, self.frequencies[j]) = self.values[j].real[i];
      DMD_AT(parts, 2 * i + 1, self.frequencies[j]) = self.values[j].imaginary[i];
    }
  }
}

void dmd_transform_in_lanes(dmd_scope* scope, dmd_cmatrix values) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const plan self = plan_for(scope, values.columns);
  for (size_t first = 0; first < values.rows; first += LANES) {
    transform_complex_rows(self,
                           dmd_interleaved(dmd_crows(values, first, dmd_min(LANES, values.rows - first))));
  }
  dmd_scratch_rewind(scope, mark);
}

size_t dmd_frequency_count(size_t steps) {
  size_t half = 1;
  while (2 * half < steps) {
    half *= 2;
  }
  return half + 1;
}

// Two real rows make a complex one, whose power at f and -f is theirs.
DMD_VECTORIZED static void add_power(plan self, dmd_matrix rows, lanes* restrict sums) {
  load(self, rows);
  transform(self);
  for (size_t j = 0; j < self.length; j++) {
    sums[j] +=
        self.values[j].real * self.values[j].real + self.values[j].imaginary * self.values[j].imaginary;
  }
}

void dmd_add_periodograms(dmd_scope* scope, double* power, double factor, dmd_matrix rows) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  const plan self = plan_for(scope, 2 * (dmd_frequency_count(rows.columns) - 1));
  lanes* sums = DMD_NEW(scope, lanes, self.length);
  for (size_t first = 0; first < rows.rows; first += REAL_ROWS) {
    add_power(self, dmd_rows(rows, first, dmd_min(REAL_ROWS, rows.rows - first)), sums);
  }
  for (size_t j = 0; j < self.length; j++) {
    const size_t f = self.frequencies[j];
    const double share = f == 0 || 2 * f == self.length ? 1 : 0.5;
    for (size_t i = 0; i < LANES; i++) {
      power[dmd_min(f, self.length - f)] += factor * share / (double)rows.columns * sums[j][i];
    }
  }
  dmd_scratch_rewind(scope, mark);
}
