// The modes that run freely: exponentials that hold over a whole run.
#ifndef DMD_IDENTIFY_LINES_H
#define DMD_IDENTIFY_LINES_H

#include "identify/search.h"

// The exact lines, or else only exponents to start a search from.
dmd_lines dmd_seed_lines(dmd_scope* scope, const dmd_record* record);

dmd_lines dmd_find_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds);

// Refines these lines alone, by plain least squares, with all else as their background.
dmd_lines dmd_refit_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents exponents);

#endif
