// Proper orthogonal decomposition: the shapes that hold the most energy.
#ifndef DMD_POD_H
#define DMD_POD_H

#include "dmd/model.h"

#ifdef __cplusplus
extern "C" {
#endif

// Collective. `rank` is the number of modes, and `delays` is ignored. The model has an expansion, and the
// table "Energies".
DMD_API dmd_status dmd_fit_pod(dmd_context* context, dmd_basis* basis, const dmd_settings* settings,
                               dmd_model** model);

#ifdef __cplusplus
}
#endif

#endif
