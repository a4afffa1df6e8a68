// Records without noise, whose lines leave only rounding errors.
#ifndef DMD_IDENTIFY_EXACT_H
#define DMD_IDENTIFY_EXACT_H

#include "identify/search.h"

// False if the record has more directions than so many states span.
bool dmd_could_be_exact(const dmd_record* record, size_t states);

// Whether some of these exponents, once refined, leave only rounding errors, and could have failed to. Then
// `lines` gets the fewest that do. A trend, which no exponential draws exactly, may stand beside them:
// `lines` then also gets a slow pair in its place.
bool dmd_fit_exactly(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds, dmd_lines* lines);

#endif
