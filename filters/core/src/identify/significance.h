// The one test behind every choice of structure.
#ifndef DMD_IDENTIFY_SIGNIFICANCE_H
#define DMD_IDENTIFY_SIGNIFICANCE_H

#include <math.h>
#include <stdbool.h>

// The share of records of noise in which one search finds something. Four searches can: for the mean, for
// lines, for driven modes, and for narrow ones among those.
#define DMD_FALSE_ALARMS 0.0025

// A sum of squares, and its degrees of freedom.
typedef struct dmd_squares {
  double sum, freedom;
} dmd_squares;

// Minus the logarithm of the chance that noise at the level of `rest` explains as much: Fisher's F test.
double dmd_surprise(dmd_squares explained, dmd_squares rest);

// The surprise that the best of so many looks at noise exceeds at the rate of false alarms.
static inline double dmd_least_surprise(double looks) {
  return log(fmax(looks, 1) / DMD_FALSE_ALARMS);
}

// The chi-squared value that has that surprise, by Wilson and Hilferty (1931).
static inline double dmd_chance_gain(double freedom, double looks) {
  const double twice = 2 * dmd_least_surprise(looks);
  const double deviate = sqrt(twice - log(2 * M_PI * twice));
  const double spread = 2 / (9 * freedom);
  return freedom * pow(1 - spread + deviate * sqrt(spread), 3);
}

// With a variance that is itself estimated, 95% of the errors in a plane lie within this many times as much.
static inline double dmd_student_inflation(double freedom) {
  return freedom / 6 * expm1(6 / freedom);
}

// The mean of the largest squared singular value of a matrix of unit noise is at most this.
static inline double dmd_noise_edge(double rows, double columns) {
  return fmin(pow(sqrt(rows) + sqrt(columns), 2), rows * columns);
}

#endif
