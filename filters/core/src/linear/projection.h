// Least-squares fits of sums of exponentials, by variable projection (Askham and Kutz 2018).
#ifndef DMD_LINEAR_PROJECTION_H
#define DMD_LINEAR_PROJECTION_H

#include "linear/pairs.h"

// Snapshots at any times. Each run is fitted with shapes of its own.
typedef struct dmd_samples {
  dmd_matrix values; // steps x rows, in units of the largest singular value
  double* times;     // in time steps since the run's first
  size_t* run_starts;
  size_t run_count;
  double duration; // of the longest run
  bool on_grid;
} dmd_samples;

// The leading rows, at no more than `most_steps` steps.
dmd_samples dmd_take_samples(dmd_scope* scope, const dmd_series* series, size_t rows, size_t most_steps);

// ln(eigenvalue) for each real eigenvalue or conjugate pair.
typedef struct dmd_exponents {
  double complex* values;
  size_t count;
  double cost; // the sum of squares that they leave
} dmd_exponents;

// An imaginary part of 0 or pi marks a real eigenvalue.
bool dmd_is_pair(double complex exponent);

// Conjugates counted.
size_t dmd_exponent_rank(dmd_exponents exponents);

// rank x rows: the weights in one run of each exponential, or of a pair's cosine and sine.
dmd_matrix dmd_exponential_weights(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents,
                                   size_t run);

// steps x rows: what the exponentials leave.
dmd_matrix dmd_exponential_misfit(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents);

// The sum of its squares.
double dmd_exponential_cost(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents);

// The least singular value of the exponentials of the longest run, each of norm 1: near 0 if some can cancel.
double dmd_exponential_independence(dmd_scope* scope, const dmd_samples* samples, dmd_exponents exponents);

// Moves the exponents towards the nearest minimum of the cost, until a step lowers it by less than
// `tolerance` of itself.
void dmd_refine_exponents(dmd_scope* scope, const dmd_samples* samples, dmd_exponents* exponents,
                          double tolerance);

#endif
