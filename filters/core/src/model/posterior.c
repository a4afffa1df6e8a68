#include "model/posterior.h"

#include "support/sorting.h"

#include <math.h>

double complex dmd_shown_eigenvalue(const dmd_mode* mode) {
  return CMPLX(creal(mode->eigenvalue), fabs(cimag(mode->eigenvalue)));
}

double complex dmd_rates(const dmd_model* model, double complex logarithm) {
  return CMPLX(cimag(logarithm) / (2 * M_PI) / model->time_step, creal(logarithm) / model->time_step);
}

static dmd_cloud copy_draws(dmd_scope* scope, const dmd_model* model, size_t mode) {
  return (dmd_cloud){dmd_ccopy(scope, dmd_ccolumns(model->posterior.draws, mode, 1)).data,
                     model->posterior.draws.rows};
}

dmd_cloud dmd_eigenvalue_draws(dmd_scope* scope, const dmd_model* model, size_t mode) {
  const dmd_cloud cloud = copy_draws(scope, model, mode);
  for (size_t k = 0; k < cloud.count && cimag(model->dynamics.modes[mode].eigenvalue) < 0; k++) {
    cloud.points[k] = conj(cloud.points[k]);
  }
  return cloud;
}

dmd_cloud dmd_logarithm_draws(dmd_scope* scope, const dmd_model* model, size_t mode) {
  const dmd_cloud cloud = copy_draws(scope, model, mode);
  for (size_t k = 0; k < cloud.count; k++) {
    const double complex draw = cloud.points[k];
    const double complex logarithm = dmd_logarithm_near(draw, model->dynamics.modes[mode].logarithm);
    // A real draw is as near on one branch as on the other, and a frequency is not negative.
    cloud.points[k] = cimag(draw) == 0 && !model->dynamics.modes[mode].paired
                          ? CMPLX(creal(logarithm), creal(draw) < 0 ? M_PI : 0)
                          : logarithm;
  }
  return cloud;
}

dmd_cloud dmd_rate_draws(dmd_scope* scope, const dmd_model* model, size_t mode) {
  const dmd_cloud cloud = dmd_logarithm_draws(scope, model, mode);
  for (size_t k = 0; k < cloud.count; k++) {
    cloud.points[k] = dmd_rates(model, cloud.points[k]);
  }
  return cloud;
}

static double quantile(const double* sorted, size_t count, double share) {
  const double position = share * (double)(count - 1);
  const size_t below = (size_t)position;
  return sorted[below] + (position - (double)below) * (sorted[dmd_min(below + 1, count - 1)] - sorted[below]);
}

dmd_interval dmd_cloud_interval(dmd_scope* scope, dmd_cloud cloud, double level) {
  double* real = DMD_NEW(scope, double, cloud.count);
  double* imaginary = DMD_NEW(scope, double, cloud.count);
  for (size_t k = 0; k < cloud.count; k++) {
    real[k] = creal(cloud.points[k]);
    imaginary[k] = cimag(cloud.points[k]);
  }
  dmd_sort(real, cloud.count);
  dmd_sort(imaginary, cloud.count);
  const double low = (1 - level) / 2;
  const double high = (1 + level) / 2;
  return (dmd_interval){CMPLX(quantile(real, cloud.count, low), quantile(imaginary, cloud.count, low)),
                        CMPLX(quantile(real, cloud.count, high), quantile(imaginary, cloud.count, high))};
}

dmd_moments dmd_cloud_moments(dmd_cloud cloud) {
  double complex offset = 0;
  for (size_t k = 0; k < cloud.count; k++) {
    offset += (cloud.points[k] - cloud.points[0]) / (double)cloud.count;
  }
  dmd_moments moments = {.mean = cloud.points[0] + offset};
  const double weight = 1 / (double)dmd_max(cloud.count - 1, 1);
  for (size_t k = 0; k < cloud.count; k++) {
    const double complex deviation = cloud.points[k] - moments.mean;
    moments.real_variance += weight * creal(deviation) * creal(deviation);
    moments.imaginary_variance += weight * cimag(deviation) * cimag(deviation);
    moments.covariance += weight * creal(deviation) * cimag(deviation);
  }
  return moments;
}
