#include "dmd/model.h"
#include "support/matrix.h"
#include "support/threads.h"

#include <float.h>
#include <math.h>

enum { TASK_VALUES = 1 << 16, BLOCK = 512 };

typedef struct polar_call {
  size_t count;
  bool floats;
  const void *real, *imag;
  void *magnitude, *phase;
} polar_call;

// The Taylor series of atan(u) / u in u^2, economised with Chebyshev polynomials for |u| <= tan(pi / 8),
// where it is right to one rounding error.
static double small_arctangent(double u) {
  const double s = u * u;
  const double s2 = s * s;
  const double s4 = s2 * s2;
  const double low = 1 - 0.33333333333328574 * s + s2 * (0.19999999998880624 - 0.1428571418286124 * s);
  const double middle =
      0.11111106251209447 - 0.09090774601216602 * s + s2 * (0.07689973552133368 - 0.06640397080888887 * s);
  const double high = 0.056891514821945176 - 0.04350236765265988 * s + 0.021160659406847544 * s2;
  return u * (low + s4 * (middle + s4 * high));
}

// Without calls or branches, so that it is vectorised; hypot and atan2 take several times as long.
static void convert(size_t count, const double* restrict real, const double* restrict imag,
                    double* restrict magnitude, double* restrict phase) {
  for (size_t k = 0; k < count; k++) {
    const double x = fabs(real[k]);
    const double y = fabs(imag[k]);
    const double larger = y > x ? y : x;
    const double slope = (y > x ? x : y) / (larger < DBL_MIN ? DBL_MIN : larger);
    const double secant = sqrt(1 + slope * slope);
    double angle = 2 * small_arctangent(slope / (1 + secant));
    angle = y > x ? M_PI_2 - angle : angle;
    angle = real[k] < 0 ? M_PI - angle : angle;
    magnitude[k] = larger * secant;
    phase[k] = imag[k] < 0 ? -angle : angle;
  }
}

static void convert_floats(const polar_call* call, size_t first, size_t count) {
  double real[BLOCK];
  double imag[BLOCK];
  double magnitude[BLOCK];
  double phase[BLOCK];
  for (size_t k = 0; k < count; k++) {
    real[k] = ((const float*)call->real)[first + k];
    imag[k] = ((const float*)call->imag)[first + k];
  }
  convert(count, real, imag, magnitude, phase);
  // The float nearest to pi is above it.
  const double largest = nextafterf((float)M_PI, 0);
  for (size_t k = 0; k < count; k++) {
    ((float*)call->magnitude)[first + k] = (float)magnitude[k];
    ((float*)call->phase)[first + k] = (float)(phase[k] > largest    ? largest
                                               : phase[k] < -largest ? -largest
                                                                     : phase[k]);
  }
}

static void convert_part(dmd_scope* scope, size_t index, void* arguments) {
  (void)scope;
  const polar_call* call = arguments;
  const size_t end = dmd_min((index + 1) * TASK_VALUES, call->count);
  for (size_t first = index * TASK_VALUES; first < end; first += BLOCK) {
    const size_t count = dmd_min(BLOCK, end - first);
    if (call->floats) {
      convert_floats(call, first, count);
    } else {
      convert(count, (const double*)call->real + first, (const double*)call->imag + first,
              (double*)call->magnitude + first, (double*)call->phase + first);
    }
  }
}

static void convert_all(dmd_scope* scope, void* arguments) {
  const polar_call* call = arguments;
  dmd_parallel_for(scope, (call->count + TASK_VALUES - 1) / TASK_VALUES, convert_part, arguments);
}

void dmd_polar(size_t count, const double* real, const double* imag, double* magnitude, double* phase) {
  // Nothing in it allocates or can be aborted, so it cannot fail.
  (void)dmd_run(&(dmd_context){0}, convert_all, &(polar_call){count, false, real, imag, magnitude, phase});
}

void dmd_polar_floats(size_t count, const float* real, const float* imag, float* magnitude, float* phase) {
  (void)dmd_run(&(dmd_context){0}, convert_all, &(polar_call){count, true, real, imag, magnitude, phase});
}
