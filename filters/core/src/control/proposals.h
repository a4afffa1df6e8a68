// Modes that may be in a misfit, by the subspace method of Verhaegen (1994). The past is the instrument for
// the future, so noise does not bias them. Proposals are generous, since a test follows.
#ifndef DMD_CONTROL_PROPOSALS_H
#define DMD_CONTROL_PROPOSALS_H

#include "control/system.h"
#include "support/decompose.h"

// A dead time or a row of like stages has one eigenvalue several times, and too few shapes for it. Noise too
// faint to count parts it into modes that can be fitted.
#define DMD_PARTING_NOISE 1e-7
dmd_eigen dmd_distinct_modes(dmd_scope* scope, dmd_matrix map);

// A copy of the system with up to `most` more states. It looks at means of `stride` steps, since slow modes
// show only in long ones.
dmd_system dmd_propose_modes(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                             size_t stride, size_t most);

#endif
