// The search for what a series holds, from which every filter takes its rank and delays.
// docs/methods/identification.md has the idea.
#ifndef DMD_IDENTIFY_STRUCTURE_H
#define DMD_IDENTIFY_STRUCTURE_H

#include "identify/directions.h"
#include "identify/found.h"

// Keeps the Rank and Delays that the settings fix, as far as the series holds so much, and chooses the rest.
dmd_structure dmd_identify(dmd_scope* scope, const dmd_series* series, const dmd_settings* settings);

// Sorts the modes by energy, keeps those that `rank` allows, and bounds their covariance.
void dmd_trim_structure(dmd_structure* found, size_t rows, size_t rank);

#endif
