// Which of a search's lines stay.
#ifndef DMD_IDENTIFY_SELECTION_H
#define DMD_IDENTIFY_SELECTION_H

#include "identify/search.h"
#include "identify/sighting.h"

// Drops the lines that noise accounts for, and refits. Returns whether there were any.
bool dmd_prune_lines(dmd_scope* scope, dmd_line_search* self, int most_steps);

// Takes the simpler lines, unless they cost more than chance would at the frequency of the line `index`.
bool dmd_adopt_if_as_good(dmd_scope* scope, dmd_line_search* self, dmd_exponents simpler, size_t index,
                          double looks);

// Two lines that share one eigenvalue each seem to be needed, as long as the other stays where it is.
void dmd_simplify_lines(dmd_scope* scope, dmd_line_search* self, bool is_settled);

// A slow or strongly damped oscillation peaks at frequency 0, and is proposed as a real line.
bool dmd_pair_up_lines(dmd_scope* scope, dmd_line_search* self, size_t most_states);

// Whether the lines are only a means to draw a curve: a band holds one for each frequency that the record can
// tell apart, or more than a pair are each ten times the data's range, and cancel.
bool dmd_are_lines_a_basis(dmd_scope* scope, const dmd_line_search* self);

// Gives the lines that noise drives back to the background, against which the others are then judged again.
const dmd_sighting* dmd_keep_free_lines(dmd_scope* scope, dmd_line_search* self);

#endif
