// Where the stored snapshots have no data. All of it is collective.
#ifndef DMD_BASIS_SURVEY_H
#define DMD_BASIS_SURVEY_H

#include "basis/sketch.h"

// Decides which values are markers, by the whole array and all stored steps, and brings the survey up to
// date.
void dmd_survey_markers(dmd_scope* scope, dmd_sketch* sketch);

// Surveys the stored snapshots anew: hides the markers, gives each row without a past its first value as its
// reference, and counts the absences. Steps with no or hardly any data get that verdict.
void dmd_survey_store(dmd_scope* scope, dmd_sketch* sketch);

// Gives the last `solve.judged` steps their verdicts if they have none yet, and returns the stored
// snapshots'.
unsigned char* dmd_stored_verdicts(dmd_scope* scope, dmd_sketch* sketch);

#endif
