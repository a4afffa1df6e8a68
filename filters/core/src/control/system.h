// A forced system in few channels, as modes: values = Re(sum of shape z), where each z marches as in march.h
// from a start of its own in each run.
#ifndef DMD_CONTROL_SYSTEM_H
#define DMD_CONTROL_SYSTEM_H

#include "control/march.h"
#include "identify/clock.h"

// As in src/identify, a matrix of values has a row for each step.
typedef struct dmd_forced_record {
  const dmd_clock* clock;
  const dmd_schedule* schedule;
  dmd_matrix values;
  double floor; // the norm of what is not data
} dmd_forced_record;

typedef struct dmd_system_mode {
  bool paired;
  bool constant; // an offset, of which only the shape is fitted
  bool forced;   // otherwise its gains stay 0
  bool back;     // its starts are at the runs' last steps
  // The rate, the shape, the gains and the starts. Unless it is paired, all but the rate are real.
  double complex* numbers;
} dmd_system_mode;

typedef struct dmd_system {
  size_t shape, gains, starts, width; // where those begin among a mode's numbers, and how many there are
  dmd_system_mode* modes;
  size_t count;
} dmd_system;

// Only an offset: the mean.
dmd_system dmd_offset_system(dmd_scope* scope, const dmd_forced_record* record);

// In scratch memory, with room for more modes.
dmd_system dmd_copy_system(dmd_scope* scope, const dmd_system* system, size_t more);

// One that has no gains or starts yet.
void dmd_add_system_mode(dmd_scope* scope, dmd_system* system, double complex rate, bool paired,
                         dmd_cmatrix shape);

// How many real numbers the coefficients of the first `count` modes are.
size_t dmd_system_states(const dmd_system* system, size_t count);

// The series in time that the fit and its derivatives are made of.
typedef enum dmd_course {
  DMD_COURSE_COEFFICIENT,
  DMD_COURSE_BY_RATE,
  DMD_COURSE_BY_START,
  DMD_COURSE_BY_GAIN // of the first input, and then the others
} dmd_course;

// steps x (the first `count` courses x states): a pair has two columns, its real and imaginary part.
dmd_matrix dmd_courses(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                       size_t count);

// channels x states, so that the fit is the coefficients' columns times the transpose.
dmd_matrix dmd_shape_columns(dmd_scope* scope, const dmd_system* system);

dmd_matrix dmd_system_misfit(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system);

// Moves each mode's starts to the end of the runs from which it can be marched. The fit stays as it is.
void dmd_anchor_system(dmd_scope* scope, const dmd_forced_record* record, dmd_system* system);

#endif
