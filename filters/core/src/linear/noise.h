// Which directions of a series stand out from its noise.
#ifndef DMD_LINEAR_NOISE_H
#define DMD_LINEAR_NOISE_H

#include "basis/series.h"

// A singular value below this is not worth a mode that nobody asked for.
double dmd_negligible_level(const dmd_series* series);

// How many leading rows may hold dynamics, among those whose singular value is above `tolerance`.
size_t dmd_signal_directions(dmd_scope* scope, const dmd_series* series, double tolerance);

// The leading rows whose noise is alike at all steps. What a compression keeps of it would pass for dynamics.
size_t dmd_steady_rows(dmd_scope* scope, const dmd_series* series);

// The singular value that comes after the leading rows; 0 if nothing does.
double dmd_level_after(const dmd_series* series, size_t rows);

// The RMS size of a snapshot's part in the other rows.
double dmd_size_after(const dmd_series* series, size_t rows);

#endif
