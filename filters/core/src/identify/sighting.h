// Whether a fitted line is there, and whether it runs freely. Both are judged against the background at its
// own frequency and in its own shape.
#ifndef DMD_IDENTIFY_SIGHTING_H
#define DMD_IDENTIFY_SIGHTING_H

#include "identify/exponentials.h"
#include "identify/significance.h"

typedef struct dmd_sighting {
  double level;      // the background's spectrum, in the target's units
  double freedom;    // of that estimate
  double total;      // the same over all channels
  double burstiness; // adds to the inverse of that freedom
  double doubt;      // the variance of the rate if noise drives it after all, times the chance of that
  bool wanders;      // noise drives it, or the stronger line beside it, whose skirt it is
} dmd_sighting;

dmd_sighting dmd_sight_line(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit,
                            size_t index);

// Whether lowering the cost by `gain`, with `states` more states, is more than the best of `looks` would.
bool dmd_is_gain_real(const dmd_target* target, const dmd_sighting* sighting, double gain, size_t states,
                      double looks);

// Frequencies and growth rates that a search for lines can tell apart, with the peaks between them.
static inline double dmd_line_looks(const dmd_clock* clock) {
  return 4 * (double)clock->steps;
}

// Sights every line, and weighs it against a mode that noise drives.
// `rest` is the misfit before it was whitened in time. Slow waves are judged under the colour `shared`.
dmd_sighting* dmd_judge_lines(dmd_scope* scope, const dmd_target* target, const dmd_projection* fit,
                              dmd_matrix rest, dmd_autoregression shared);

#endif
