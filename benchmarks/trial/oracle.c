// The exact Gaussian likelihood of stationary driven modes in white noise, for the trial's oracle. It shares
// no code with libdmd.
#include <complex.h>
#include <math.h>
#include <stddef.h>

enum { MOST_STATES = 32 };

// A mode has two states, its coefficient's real and imaginary part.
typedef struct belief {
  size_t size;
  double mean[MOST_STATES];
  double covariance[MOST_STATES][MOST_STATES];
} belief;

static void turn(double* real, double* imaginary, double complex factor) {
  const double was = *real;
  *real = creal(factor) * was - cimag(factor) * *imaginary;
  *imaginary = cimag(factor) * was + creal(factor) * *imaginary;
}

// An infinite lapse starts a run.
static void predict(belief* self, const double complex* rates, const double* variances, double lapse) {
  for (size_t i = 0; i < self->size; i += 2) {
    const double complex factor = isfinite(lapse) ? cexp(rates[i / 2] * lapse) : 0;
    turn(&self->mean[i], &self->mean[i + 1], factor);
    for (size_t k = 0; k < self->size; k++) {
      turn(&self->covariance[i][k], &self->covariance[i + 1][k], factor);
    }
    for (size_t k = 0; k < self->size; k++) {
      turn(&self->covariance[k][i], &self->covariance[k][i + 1], factor);
    }
    const double kick = variances[i / 2] * (1 - creal(factor * conj(factor)));
    self->covariance[i][i] += kick;
    self->covariance[i + 1][i + 1] += kick;
  }
}

// Replaces the value by its standardised innovation, and returns the innovation's variance.
static double observe(belief* self, const double* shape, double noise, double* value) {
  double gain[MOST_STATES] = {0};
  double variance = noise;
  for (size_t i = 0; i < self->size; i++) {
    for (size_t k = 0; k < self->size; k++) {
      gain[k] += self->covariance[i][k] * shape[i];
    }
    *value -= shape[i] * self->mean[i];
  }
  for (size_t i = 0; i < self->size; i++) {
    variance += gain[i] * shape[i];
  }
  for (size_t i = 0; i < self->size; i++) {
    const double share = gain[i] / variance;
    self->mean[i] += share * *value;
    for (size_t k = 0; k < self->size; k++) {
      self->covariance[i][k] -= share * gain[k];
    }
  }
  *value /= sqrt(variance);
  return variance;
}

// values: steps x channels, whitened in place. shapes: channels x 2 modes. Returns the log determinant.
double oracle_whiten(double* values, size_t steps, size_t channels, const double* lapses,
                     const double complex* rates, const double* variances, const double* shapes, size_t modes,
                     double noise) {
  belief self = {.size = 2 * modes};
  double logarithm = 0;
  for (size_t j = 0; j < steps; j++) {
    predict(&self, rates, variances, lapses[j]);
    for (size_t c = 0; c < channels; c++) {
      logarithm += log(observe(&self, shapes + c * self.size, noise, &values[j * channels + c]));
    }
  }
  return logarithm;
}
