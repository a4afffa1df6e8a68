#include "DMDSteps.h"

#include "DMDError.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace dmd {
namespace {

// Many formats store times in single precision.
double rounding(double time, double gap) {
  return std::min(2 * std::numeric_limits<float>::epsilon() * std::abs(time) + 1e-12 * gap, 0.01 * gap);
}

} // namespace

bool TimeWindow::holds(double time, double gap) const {
  const double slack = rounding(time, gap);
  return (ends[0] == 0 && ends[1] == 0) || (time >= ends[0] - slack && time <= ends[1] + slack);
}

double usualGap(const std::vector<double>& times) {
  std::vector<double> gaps;
  for (size_t step = 1; step < times.size(); ++step) {
    if (times[step] != times[step - 1]) {
      gaps.push_back(std::abs(times[step] - times[step - 1]));
    }
  }
  if (gaps.empty()) {
    return 0;
  }
  const auto middle = gaps.begin() + static_cast<std::ptrdiff_t>(gaps.size() / 2);
  std::nth_element(gaps.begin(), middle, gaps.end());
  return *middle;
}

std::vector<double> distinctTimes(const std::vector<double>& listed, const TimeWindow& window) {
  for (size_t step = 0; step < listed.size(); ++step) {
    if (!std::isfinite(listed[step])) {
      fail(DMD_BAD_INPUT, "The time of step ", step, " is ", listed[step], ". Correct the input's times.");
    }
  }
  std::vector<size_t> order(listed.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return listed[a] < listed[b]; });

  const double gap = usualGap(listed);
  std::vector<double> times;
  for (size_t next = 0; next < order.size();) {
    const double first = listed[order[next]];
    size_t latest = order[next];
    for (; next < order.size() && listed[order[next]] - first <= rounding(first, gap); ++next) {
      latest = std::max(latest, order[next]);
    }
    if (window.holds(listed[latest], gap)) {
      times.push_back(listed[latest]);
    }
  }
  return times;
}

std::string inputName(size_t run, size_t runCount) {
  return runCount > 1 ? text("input ", run + 1) : "the input";
}

std::string stepName(size_t step, double time, size_t run, size_t runCount) {
  return text("step ", step, " (time ", time, ")", runCount > 1 ? " of " + inputName(run, runCount) : "");
}

} // namespace dmd
