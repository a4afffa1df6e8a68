#ifndef DMD_SUPPORT_DISTRIBUTIONS_H
#define DMD_SUPPORT_DISTRIBUTIONS_H

// The value that a gamma variable of this shape and of rate 1 is below with this probability.
double dmd_gamma_quantile(double shape, double probability);

// The z for which a standard normal variable is within [-z, z] with this probability.
double dmd_normal_half_width(double probability);

#endif
