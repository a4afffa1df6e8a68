// The first steps of an input, as the state that a reconstruction runs forward from.
#ifndef DMDInitialCondition_h
#define DMDInitialCondition_h

#include "DMDInput.h"
#include "DMDModesInput.h"

namespace dmd {

// Collective; throws the same Error on every rank.
void startFrom(Host& host, const Input& input, const ModesInput& modes, dmd_reconstruction* reconstruction);

} // namespace dmd

#endif
