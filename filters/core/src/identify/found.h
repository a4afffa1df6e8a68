// What a series holds: a mean, modes that run freely, and modes that noise drives.
#ifndef DMD_IDENTIFY_FOUND_H
#define DMD_IDENTIFY_FOUND_H

#include "identify/clock.h"

typedef struct dmd_found_mode {
  dmd_exponent exponent;
  size_t state;                 // where its rate is in the covariance
  double complex* shape;        // r coordinates
  double complex* coefficients; // m
  double complex* filtered; // m, or NULL: the same from each step's past alone, whose kicks are independent
  bool is_line;
  double driven;           // the share of its energy that noise gave it
  double drift;            // how far the rate moves between parts of the record, in its own deviations
  double process_variance; // what noise adds to the coefficient in one step
  double error_variance;   // of a coefficient, apart from what the rate's error adds
  bool drifts;             // by more than chance gives
  double energy;
  double complex* gains; // from each input of a forcing to the next coefficient; NULL = none
} dmd_found_mode;

// The snapshot at step j is about the sum of Re(shape coefficients[j]).
typedef struct dmd_structure {
  dmd_clock clock;
  dmd_found_mode* modes;
  size_t count;
  size_t rank;           // the number of states
  dmd_matrix covariance; // of growth rates and frequencies, per time step
  size_t delays;         // snapshots that tell the state
  size_t directions;     // leading rows of the coordinates that hold the modes
  double misfit;         // RMS, of a snapshot
  size_t change;         // the step at which the dynamics change most; 0 if they hold

  const struct dmd_schedule* schedule; // of that forcing, or NULL
} dmd_structure;

#endif
