// What the user is told about steps and values that the basis did not use.
#ifndef DMD_BASIS_REPORT_H
#define DMD_BASIS_REPORT_H

#include "basis/basis.h"

// Fails unless three steps are used. `more_empty` were taken, and turned out to hold only markers.
void dmd_require_steps(dmd_scope* scope, const dmd_basis* basis, size_t used, size_t more_empty);

// Collective. The window's stamps have their verdicts.
void dmd_report_unused(dmd_scope* scope, const dmd_basis* basis, dmd_recent_steps window);

#endif
