// Markers of missing data that nobody declared: values that repeat exactly and stand apart from the data.
#ifndef DMD_BASIS_MARKERS_H
#define DMD_BASIS_MARKERS_H

#include "dmd/basis.h"
#include "support/scope.h"

enum { DMD_MOST_MARKERS = 4, DMD_MARKER_SAMPLE = 2048 };

typedef struct dmd_markers {
  size_t count;
  double values[DMD_MOST_MARKERS];
} dmd_markers;

// Values from all over one quantity and its steps. NaN is ignored.
typedef struct dmd_value_sample {
  const double* values;
  const double* next; // what each place holds one step later
  size_t count;
  double lowest, highest; // of all values, sampled or not
} dmd_value_sample;

// The markers among the sampled values, the extremes and the suspects. Those that are `known` stay.
dmd_markers dmd_find_markers(dmd_scope* scope, const dmd_value_sample* sample, const dmd_markers* known,
                             const dmd_markers* suspects);

// Those of one snapshot with that many values, by itself.
dmd_markers dmd_markers_of(dmd_scope* scope, const dmd_values* snapshot, size_t count);

// Sets the markers among the values to NaN.
void dmd_blank_markers(const dmd_markers* markers, double* values, size_t count);

// Where the k-th of a sample lies among `count` places, so that any number of them are spread evenly and beat
// against no period. Each `axis`, 0 or 1, has its own sequence.
size_t dmd_sample_place(size_t k, int axis, size_t count);

#endif
