// The spectra of turbulence and climate rise as a power of the period. An autoregression flattens out below
// its slowest lag, and slow lines would make up for that.
#ifndef DMD_IDENTIFY_POWER_LAW_H
#define DMD_IDENTIFY_POWER_LAW_H

#include "identify/search.h"

// The lines, less those that a power law in the record's slowest cosines explains as well (Müller and Watson
// 2008).
dmd_exponents dmd_lines_above_power_law(dmd_scope* scope, const dmd_line_search* search);

#endif
