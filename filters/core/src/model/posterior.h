// Summaries of the draws of one eigenvalue.
#ifndef DMD_MODEL_POSTERIOR_H
#define DMD_MODEL_POSTERIOR_H

#include "model/model.h"

// Points of a plane, as complex numbers.
typedef struct dmd_cloud {
  double complex* points;
  size_t count;
} dmd_cloud;

// The draws as the tables show them: mirrored if the eigenvalue lies below the real axis, as it may when
// uneven steps resolve a frequency past the mean step's Nyquist limit.
dmd_cloud dmd_eigenvalue_draws(dmd_scope* scope, const dmd_model* model, size_t mode);

// Their logarithms, on the branch nearest the mode's own.
dmd_cloud dmd_logarithm_draws(dmd_scope* scope, const dmd_model* model, size_t mode);

// The same as frequency + i growth rate.
dmd_cloud dmd_rate_draws(dmd_scope* scope, const dmd_model* model, size_t mode);

double complex dmd_shown_eigenvalue(const dmd_mode* mode);
double complex dmd_rates(const dmd_model* model, double complex logarithm);

// Of the real and the imaginary parts separately. An interval holds the share `level` of the points, and
// leaves equally many on either side; at level 0 both ends are the median.
typedef struct dmd_interval {
  double complex low, high;
} dmd_interval;

dmd_interval dmd_cloud_interval(dmd_scope* scope, dmd_cloud cloud, double level);

typedef struct dmd_moments {
  double complex mean;
  double real_variance, imaginary_variance, covariance;
} dmd_moments;

dmd_moments dmd_cloud_moments(dmd_cloud cloud);

// The Spectrum table. The view has its credible level set.
void dmd_tabulate_spectrum(dmd_scope* scope, const dmd_model* model, const dmd_view* view, dmd_sheet* sheet);

#endif
