// A check on lines that the choice of channels cannot fool. Among many directions and few steps, the
// strongest ones of a coloured background are those that happen to look like waves.
#ifndef DMD_IDENTIFY_CONTRAST_H
#define DMD_IDENTIFY_CONTRAST_H

#include "identify/directions.h"

// The lines, after the mean, that stand out in all the record's directions from what lies beside them in
// frequency and time, and those that `is_kept` marks already.
dmd_exponents dmd_contrasting_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents lines,
                                    bool* is_kept);

#endif
