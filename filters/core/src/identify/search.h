// A search for lines: those found so far, and the background that they leave.
#ifndef DMD_IDENTIFY_SEARCH_H
#define DMD_IDENTIFY_SEARCH_H

#include "identify/lines.h"

enum {
  DMD_MOST_STATES = 256,
  DMD_FEW_STATES = 16,
  DMD_QUICK_STEPS = 4, // of refinement, between two looks at the background
  DMD_FULL_STEPS = 40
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
  bool is_smooth_for_good; // refining without the colour did not help
} dmd_line_search;

void dmd_keep_exponents(dmd_line_search* self, dmd_exponents exponents);

double dmd_largest_fluctuation(dmd_matrix values);

// Takes the background from what the lines leave, and refines them against it.
void dmd_settle_lines(dmd_scope* scope, dmd_line_search* self, int most_steps);

// Whether the steps before tell a step of the misfit to a tenth.
bool dmd_is_misfit_smooth(const dmd_line_search* self);

// Where the misfit is smooth, it may be the lines' own, and an autoregression that cancels it hides the way
// down.
void dmd_try_unwhitened(dmd_scope* scope, dmd_line_search* self);

// Gives the lines so far their first background.
void dmd_start_search(dmd_scope* scope, dmd_line_search* self);

#endif
