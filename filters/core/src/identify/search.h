// A search for lines: those found so far, and the background that they leave.
#ifndef DMD_IDENTIFY_SEARCH_H
#define DMD_IDENTIFY_SEARCH_H

#include "identify/directions.h"
#include "identify/exponentials.h"

typedef struct dmd_lines {
  dmd_exponents exponents;
  dmd_matrix covariance; // of the rates, in the order of dmd_shift_exponents
  dmd_autoregression colour;
  double ridge;
  bool exact;    // they leave only rounding errors, but for how they draw a trend
  bool is_curve; // they only draw one, and what they leave is no noise
} dmd_lines;

// The least-squares amplitudes of these lines in any channels, and nothing else of a projection.
dmd_projection dmd_project_lines(dmd_scope* scope, const dmd_clock* clock, const dmd_lines* lines,
                                 dmd_matrix values);

enum {
  DMD_MOST_STATES = 256,
  DMD_FEW_STATES = 16,
  DMD_QUICK_STEPS = 4, // of refinement, between two looks at the background
  DMD_FULL_STEPS = 40,
  DMD_MOST_LAGS = 32
};

// What lasts from round to round is in `lines`, which has room for the most. The rest is scratch.
typedef struct dmd_line_search {
  const dmd_record* record;
  dmd_lines lines;
  dmd_target target;
  dmd_channel_weights weights;
  dmd_matrix raw_rest, rest; // what the lines leave, and that weighted across the channels
  double rest_norm, log_volume;
  dmd_projection fit;
  dmd_mark mark;
  int idle_rounds;
  int vain_tries; // without the colour
} dmd_line_search;

void dmd_keep_exponents(dmd_line_search* self, dmd_exponents exponents);

// The lines and their colour, to come back to.
typedef struct dmd_line_memo {
  dmd_exponent exponents[DMD_MOST_STATES + 1];
  double colour[(DMD_MOST_LAGS + 1) * (DMD_MOST_LAGS + 1)];
  size_t count, columns;
  double ridge;
} dmd_line_memo;

void dmd_note_lines(const dmd_line_search* self, dmd_line_memo* memo);
void dmd_return_to_lines(dmd_scope* scope, dmd_line_search* self, dmd_line_memo* memo);

double dmd_largest_fluctuation(dmd_matrix values);

// Takes the background from what the lines leave, and refines them against it.
void dmd_settle_lines(dmd_scope* scope, dmd_line_search* self, int most_steps);

// Whether the steps before tell a step of the misfit to a tenth.
bool dmd_is_misfit_smooth(const dmd_line_search* self);

// The states at which one fit takes about 1e8 multiplications. Long records of real things hold ever more
// faint lines, and past these the search for driven modes gets them.
size_t dmd_affordable_states(const dmd_line_search* self);

// The misfit may be the lines' own, or that of one more. An autoregression that cancels it hides the way
// down.
void dmd_try_unwhitened(dmd_scope* scope, dmd_line_search* self, size_t most_states);

// Gives the lines so far their first background.
void dmd_start_search(dmd_scope* scope, dmd_line_search* self);

#endif
