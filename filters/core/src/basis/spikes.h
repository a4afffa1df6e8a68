// Single steps that lie far from what their neighbours in time predict, and leave no trace in them. A jump, a
// burst and the response to a blow all last longer.
#ifndef DMD_BASIS_SPIKES_H
#define DMD_BASIS_SPIKES_H

#include "basis/predictor.h"

typedef struct dmd_spikes {
  // Per step: its error over the fluctuation if it is a spike, or else 0. The lesser ones include those that
  // stand out less, or side by side.
  double *gross, *lesser;
  size_t gross_count, lesser_count;
  bool* lasting; // per step: it is far off too, but leaves a trace
  size_t lasting_count;
  dmd_predictor predictor;
} dmd_spikes;

// Fewer steps in a row than this are not judged.
enum { DMD_LEAST_JUDGED_STEPS = 12 };

// The columns are the steps. Those that are `missing` are not read.
dmd_spikes dmd_find_spikes(dmd_scope* scope, dmd_matrix steps, const bool* missing);

// What is wild is at least this share of the fluctuation off, however small the noise.
#define DMD_LEAST_WILD_SIZE 0.5

// That many gross cases show that a record has wild values, and then lesser ones are taken for wild too.
enum { DMD_ENOUGH_CASES = 5 };

#endif
