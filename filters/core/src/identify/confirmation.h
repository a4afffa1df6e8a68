// Second looks at the lines. A fit removes the noise under them, which flatters the weak ones.
#ifndef DMD_IDENTIFY_CONFIRMATION_H
#define DMD_IDENTIFY_CONFIRMATION_H

#include "identify/search.h"

// Drops the lines that only look real because the background was fitted without them.
void dmd_confirm_lines(dmd_scope* scope, dmd_line_search* self);

#endif
