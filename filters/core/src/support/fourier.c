// Stockham's mixed-radix algorithm, with each stage's butterflies as one matrix product.
#include "support/fourier.h"

#include <limits.h>
#include <math.h>

// A larger factor means fewer passes over the values, and more arithmetic in each.
enum { LARGEST_RADIX = 16 };

size_t dmd_fast_fourier_length(size_t least) {
  size_t best = SIZE_MAX;
  for (size_t fives = 1; fives / 5 <= least; fives *= 5) {
    for (size_t odd = fives; odd / 3 <= least; odd *= 3) {
      size_t length = odd;
      while (length < least) {
        length *= 2;
      }
      best = dmd_min(best, length);
    }
  }
  return best;
}

// The largest factor up to LARGEST_RADIX, or else the least prime one.
static size_t next_radix(size_t length) {
  size_t radix = 2;
  while (length % radix != 0) {
    radix++;
  }
  for (size_t factor = radix + 1; factor <= LARGEST_RADIX; factor++) {
    radix = length % factor == 0 ? factor : radix;
  }
  return radix;
}

dmd_fourier_plan dmd_plan_fourier(dmd_scope* scope, size_t length) {
  dmd_fourier_plan plan = {length, DMD_NEW(scope, double complex, length),
                           DMD_NEW(scope, dmd_cmatrix, CHAR_BIT * sizeof length), 0};
  for (size_t j = 0; j < length; j++) {
    const double angle = -2 * M_PI * (double)j / (double)length;
    plan.roots[j] = 2 * j > length ? conj(plan.roots[length - j]) : CMPLX(cos(angle), sin(angle));
  }
  for (size_t left = length; left > 1;) {
    const size_t radix = next_radix(left);
    left /= radix;
    const dmd_cmatrix stage = plan.stages[plan.stage_count++] = dmd_czeros(scope, radix, radix);
    for (size_t k = 0; k < radix; k++) {
      for (size_t j = 0; j < radix; j++) {
        DMD_AT(stage, j, k) = plan.roots[j * k % radix * (length / radix)];
      }
    }
  }
  return plan;
}

// Written out, because C's complex product checks for infinities and is not vectorised.
static void rotate(double complex* to, const double complex* from, size_t count, double complex root) {
  for (size_t i = 0; i < count; i++) {
    to[i] = CMPLX(creal(from[i]) * creal(root) - cimag(from[i]) * cimag(root),
                  creal(from[i]) * cimag(root) + cimag(from[i]) * creal(root));
  }
}

void dmd_fourier_transform_rows(dmd_scope* scope, const dmd_fourier_plan* plan, dmd_cmatrix values) {
  const size_t count = values.rows * plan->length;
  double complex* work = dmd_arena_reserve(scope, &scope->scratch, count, sizeof *work);
  size_t done = 1; // the product of the factors so far
  for (size_t stage = 0; stage < plan->stage_count; stage++) {
    const size_t radix = plan->stages[stage].rows;
    const size_t run = values.rows * done;
    const dmd_cmatrix sums = dmd_cmatrix_view(work, count / radix, radix);
    dmd_cgemm(1, dmd_cmatrix_view(values.data, sums.rows, radix), 'N', plan->stages[stage], 'N', 0, sums);
    for (size_t p = 0; p * run < sums.rows; p++) {
      for (size_t k = 0; k < radix; k++) {
        rotate(values.data + (radix * p + k) * run, &DMD_AT(sums, p * run, k), run,
               plan->roots[p * k * done]);
      }
    }
    done *= radix;
  }
  dmd_arena_free(&scope->scratch, work);
}

void dmd_fourier_transform(dmd_scope* scope, const dmd_fourier_plan* plan, double complex* values) {
  dmd_fourier_transform_rows(scope, plan, dmd_cmatrix_view(values, 1, plan->length));
}
