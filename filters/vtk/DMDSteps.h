// Which time steps of an input are fitted.
#ifndef DMDSteps_h
#define DMDSteps_h

#include <array>
#include <string>
#include <vector>

namespace dmd {

struct TimeWindow {
  std::array<double, 2> ends{}; // all zeros = all times

  // `gap` is the usual distance between steps. An end that differs from a stamp by rounding includes it.
  bool holds(double time, double gap) const;
};

// The median distance between neighbours that differ, or 0.
double usualGap(const std::vector<double>& times);

// The listed times that lie in the window, rising. Of times that agree to rounding, as after a restart, only
// the one listed last is kept. Throws if a time is not finite.
std::vector<double> distinctTimes(const std::vector<double>& listed, const TimeWindow& window);

// For messages.
std::string inputName(size_t run, size_t runCount);
std::string stepName(size_t step, double time, size_t run, size_t runCount);

} // namespace dmd

#endif
