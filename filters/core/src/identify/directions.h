// Which directions of a series the searches look in.
#ifndef DMD_IDENTIFY_DIRECTIONS_H
#define DMD_IDENTIFY_DIRECTIONS_H

#include "basis/series.h"
#include "identify/whitening.h"

// A singular value below this is not worth a mode that nobody asked for.
double dmd_negligible_level(const dmd_series* series);

// So far below that level, a mode may still be above the rounding of single precision.
enum { DMD_NEGLIGIBLE_MARGIN = 32 };

// The singular value that comes after the leading rows; 0 if nothing does.
double dmd_level_after(const dmd_series* series, size_t rows);

// The RMS size of a snapshot's part in the other rows.
double dmd_size_after(const dmd_series* series, size_t rows);

// Of so many falling values and the one after them, how many come before the last fall by `factor`. Those of
// a background fall smoothly, whatever its colour.
size_t dmd_count_before_fall(const double* values, size_t count, double factor);

// How many leading rows are above `tolerance` and stand out from white noise.
size_t dmd_signal_directions(const dmd_series* series, double tolerance);

enum { DMD_FEW_DIRECTIONS = 8 }; // are no crowd

// A series in few channels, in units of its largest singular value.
typedef struct dmd_record {
  dmd_clock clock;
  dmd_matrix values;
  dmd_matrix whole;  // all directions, if they are many for the steps; otherwise no columns
  size_t leaders;    // channels that are far above all others, and so were not picked from a crowd
  double spread;     // how far the singular values of white noise would reach above their median
  size_t rank;       // that the settings ask for, or 0
  size_t standing;   // leading channels that stand out from the background of all the others
  size_t unseen;     // directions that noise would have filled, and that hold nothing
  double negligible; // the norm of what is not worth a mode
  double floor;      // the norm of what is not data
  double ample;      // the norm of a misfit in which no more lines are sought
} dmd_record;

// It has at least `least` channels, if the series has. Directions that hold nothing show that there is no
// noise, or that some snapshots are blank or made of others. `has_copies` assumes the latter.
dmd_record dmd_record_of(dmd_scope* scope, const dmd_series* series, size_t least, bool has_copies);

// Weakens each column whose sum of squares stands out from the usual one, by this power of how far it does.
void dmd_level_directions(dmd_scope* scope, const dmd_record* record, const double* squares, int power,
                          dmd_matrix values);

// The colour that most directions share. Those that are stronger than most count as no stronger, so that
// modes do not set it.
dmd_autoregression dmd_common_colour(dmd_scope* scope, const dmd_record* record, dmd_matrix values);

// In each channel, once these lines are fitted.
static inline double dmd_freedom_after(const dmd_record* record, dmd_exponents lines) {
  const double each = (double)record->clock.run_count + 1 / (double)record->values.columns;
  return (double)record->clock.steps - each * (double)dmd_state_count(lines);
}

#endif
