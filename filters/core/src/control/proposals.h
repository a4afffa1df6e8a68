// Modes that may be in a misfit, by the subspace method of Verhaegen (1994). The past is the instrument for
// the future, so noise does not bias them. Proposals are generous, since a test follows.
#ifndef DMD_CONTROL_PROPOSALS_H
#define DMD_CONTROL_PROPOSALS_H

#include "control/system.h"

// A copy of the system with up to `most` more states. It looks at means of `stride` steps, since slow modes
// show only in long ones.
dmd_system dmd_propose_modes(dmd_scope* scope, const dmd_forced_record* record, const dmd_system* system,
                             size_t stride, size_t most);

#endif
