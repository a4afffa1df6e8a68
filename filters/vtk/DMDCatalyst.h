// Seeing every step of a simulation.
#ifndef DMDCatalyst_h
#define DMDCatalyst_h

#include <functional>

namespace dmd {

// Has the Catalyst script that is now running call `step` with the time of each step, before the extractors
// that the script goes on to create. Returns false if no script is running.
bool callAtEveryCatalystStep(std::function<void(double)> step);

} // namespace dmd

#endif
