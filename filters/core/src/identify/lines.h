// The modes that run freely: exponentials that hold over a whole run.
#ifndef DMD_IDENTIFY_LINES_H
#define DMD_IDENTIFY_LINES_H

#include "identify/directions.h"
#include "identify/exponentials.h"

typedef struct dmd_lines {
  dmd_exponents exponents;
  dmd_matrix covariance; // of the rates, in the order of dmd_shift_exponents
  dmd_autoregression colour;
  double ridge;
  bool exact;    // they leave only rounding errors
  bool is_curve; // they only draw one, and what they leave is no noise
} dmd_lines;

// The exact lines, or else only exponents to start a search from.
dmd_lines dmd_seed_lines(dmd_scope* scope, const dmd_record* record);

dmd_lines dmd_find_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents seeds);

// Refines these lines alone, by plain least squares, with all else as their background.
dmd_lines dmd_refit_lines(dmd_scope* scope, const dmd_record* record, dmd_exponents exponents);

// The least-squares amplitudes of these lines in any channels, and nothing else of a projection.
dmd_projection dmd_project_lines(dmd_scope* scope, const dmd_clock* clock, const dmd_lines* lines,
                                 dmd_matrix values);

#endif
