// A block is a few modes that are fitted together, on their own combinations of the coordinates.
#ifndef DMD_BAYES_STATE_SPACE_BLOCK_H
#define DMD_BAYES_STATE_SPACE_BLOCK_H

#include "bayes/state_space/kalman.h"

enum { DMD_MAX_PARAMETERS = 128, DMD_MAX_SPLITS = 24 };

#define DMD_OVERFLOW_MESSAGE "The Kalman filter overflowed on this data. Try a lower Rank, or Model Paired."

// Of the offset's prior, relative to the size of the states.
enum { DMD_OFFSET_DEVIATION = 100 };

// The prior on the split between the two kinds of noise is a mixture. Each of its components has a peak.
typedef struct dmd_peak {
  double log_ratio; // the component's mean of ln(Q / R); infinite where one kind of noise is absent
  double log_prior;
  double log_evidence;                   // by Laplace's method; -infinity where it was not sought
  double parameters[DMD_MAX_PARAMETERS]; // each scaled so that its prior is standard normal
  double dynamics[DMD_MAX_ENTRIES];      // A, column after column
  double cost;                           // minus the log posterior
  double scale;                          // s
} dmd_peak;

typedef struct dmd_mode_block {
  dmd_track track;
  size_t first_state; // among those of all blocks

  double deviation;             // of A's prior about the start, relative to the sizes
  double sizes[DMD_MAX_STATES]; // the RMS of each state
  double means[DMD_MAX_STATES]; // p: the centre of the offset's prior
  bool has_offset;
  bool crowded;      // some of its eigenvalues are close
  dmd_matrix energy; // p x p: the inner product of snapshots, on the observed states

  // Where no projection removes the other blocks, their states are subtracted:
  // track.observed = projected - overlaps (the states of all blocks)
  bool shared;
  dmd_matrix projected;
  dmd_matrix overlaps;
  double leak_score; // chi-squared, at the last correction of the leaks

  double freedom;           // the number of observations, less what the flat start and the leaks use up
  double determinant_share; // of the observations after the flat start, those that are free

  dmd_peak peaks[DMD_MAX_SPLITS]; // by rising log_ratio
  size_t peak_count;
  size_t best;

  double progress; // of the whole fit, to report while working on this block
} dmd_mode_block;

// The parameters lie in this order: the shapes of Q and R, their ratio, A, and the offset.
typedef struct dmd_parameter_layout {
  size_t measurement_shape, ratio, dynamics, offset, count;
} dmd_parameter_layout;

dmd_parameter_layout dmd_block_layout(const dmd_mode_block* block);

// Makes the components of the prior, all at the start's A.
void dmd_block_list_splits(dmd_mode_block* block, dmd_matrix dynamics);

// A at the best peak.
dmd_matrix dmd_block_dynamics(dmd_scope* scope, const dmd_mode_block* block);

double dmd_block_offset(const dmd_mode_block* block, const double* parameters, size_t index);

void dmd_block_load(const dmd_mode_block* block, const dmd_peak* at, dmd_kalman* filter, size_t lane);

// Of a lane that has been filtered to the end: the sum of squared innovations, and minus the log posterior
// with the scale integrated out. The cost is infinite where the filter overflowed.
double dmd_block_squares(const dmd_mode_block* block, const dmd_kalman* filter, size_t lane);
double dmd_block_cost(const dmd_mode_block* block, const double* parameters, const dmd_kalman* filter,
                      size_t lane);

#endif
