// Which time steps of an input are fitted.
#ifndef DMD_ANALYSIS_STEPS_H
#define DMD_ANALYSIS_STEPS_H

#include "dmd/analysis.h"
#include "support/scope.h"

// A window is its two ends, and [0, 0] holds all times. `gap` is the usual distance between steps: an end
// that differs from a stamp by rounding includes it.
bool dmd_window_holds(const double* window, double time, double gap);

// The median distance between neighbours that differ, or 0.
double dmd_median_gap(dmd_scope* scope, const double* times, size_t count);

typedef struct dmd_steps {
  size_t count;
  double* times;  // rising
  size_t* listed; // the index of each in the input's list
  size_t* places; // from dmd_step_places, for whoever needs them
  size_t before;  // steps before the window, so that messages can count as a time slider does
  size_t repeats; // listed steps that give way to another of the same time
} dmd_steps;

// The listed times in the window. Of times that agree to rounding, as after a restart, the one listed last is
// kept.
dmd_steps dmd_distinct_steps(dmd_scope* scope, dmd_arena* arena, const dmd_input* input,
                             const double* window);

// The place of each of a run's rising times among its steps, for Stride to count. If the times lie on a grid,
// steps that are lost keep their places, so that those which Stride takes lie on a grid too.
size_t* dmd_step_places(dmd_scope* scope, dmd_arena* arena, const double* times, size_t count, size_t stride);

// The next step after this one that Stride takes, or `count`.
size_t dmd_next_step(const size_t* places, size_t count, size_t step, size_t stride);

// For an input that lists its steps in order. Asks for the step nearest to a time, and of a live input for
// the last; without steps, for the time itself.
dmd_request dmd_nearest_step(const dmd_input* input, double time);
bool dmd_lists_step_between(const dmd_input* input, double first, double last);

_Noreturn void dmd_refuse_window(dmd_scope* scope, const double* window, const char* input,
                                 const double* times, size_t count);

// "the input", or one of several.
const char* dmd_input_name(dmd_scope* scope, size_t index, size_t count);

#endif
