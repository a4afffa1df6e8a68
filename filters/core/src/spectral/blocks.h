// Welch's blocks: even stretches of a record, each under a periodic Hann window.
#ifndef DMD_SPECTRAL_BLOCKS_H
#define DMD_SPECTRAL_BLOCKS_H

#include "basis/timeline.h"
#include "support/fourier.h"

// A point of the even grid: this step, and `share` of the way to the next.
typedef struct dmd_sample {
  size_t step;
  double share;
} dmd_sample;

typedef struct dmd_blocks {
  size_t length;
  size_t count;
  size_t frequency_count; // length / 2 + 1
  size_t* starts;         // among the samples
  dmd_sample* samples;
  size_t sample_count;
  size_t interpolated; // of the samples
  size_t step_count;
  double* window;
  double window_squares;
  double independent; // how many blocks without overlap would give the same variance
} dmd_blocks;

// No block spans two runs or a long break. `length` 0 is automatic. In scratch memory.
dmd_blocks dmd_plan_blocks(dmd_scope* scope, const dmd_timeline* timeline, size_t length, double overlap);

// Of rows x steps, less each row's mean. Fills rows x (frequency_count count): the blocks of each frequency
// in turn.
void dmd_transform_blocks(dmd_scope* scope, const dmd_blocks* blocks, dmd_matrix rows,
                          dmd_cmatrix transforms);

// steps x 2: the real and imaginary parts of the weights on the steps that give this sum of the blocks'
// transforms at one frequency.
dmd_matrix dmd_step_weights(dmd_scope* scope, const dmd_blocks* blocks, size_t frequency,
                            const double complex* sum);

#endif
