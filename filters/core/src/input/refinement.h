#ifndef DMD_INPUT_REFINEMENT_H
#define DMD_INPUT_REFINEMENT_H

#include "input/flags.h"

// Collective. Sets `unrefined`. Some sources of AMR grids mark no cells, and the XML reader only those under
// the blocks of its own rank.
void dmd_find_refined_cells(dmd_scope* scope, dmd_marked_block* blocks, size_t count);

#endif
