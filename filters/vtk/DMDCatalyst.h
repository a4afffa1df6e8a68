// Seeing every step of a simulation.
#ifndef DMDCatalyst_h
#define DMDCatalyst_h

#include <functional>

class vtkAlgorithm;

namespace dmd {

// Whether the algorithm is the source of one of Catalyst 2's channels, of whatever type.
bool isCatalystChannel(vtkAlgorithm* algorithm);

// Has the Catalyst script that is now running call `step` with the time of each step, before the extractors
// that the script goes on to create. Returns a test of whether the script's trigger skipped the latest step,
// or nothing if no script is running.
std::function<bool()> callAtEveryCatalystStep(std::function<void(double)> step);

} // namespace dmd

#endif
