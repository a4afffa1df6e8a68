// What the chart of the Spectrum port shows.
#ifndef DMDSpectrum_h
#define DMDSpectrum_h

#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

class vtkTable;

namespace dmd {

using Place = std::array<double, 2>;

struct Box {
  Place low{HUGE_VAL, HUGE_VAL};
  Place high{-HUGE_VAL, -HUGE_VAL};

  void add(const Place& place);
};

struct Spectrum {
  explicit Spectrum(vtkTable* table = nullptr);

  struct Eigenvalue {
    Place place;
    int mode;
  };
  struct Ellipse {
    std::vector<Place> outline;
    int mode;
  };
  std::vector<Eigenvalue> eigenvalues;
  std::vector<Ellipse> ellipses;
  bool discrete = false;
  // Of the eigenvalues and the circle.
  Box bounds;

  // Also of the ellipses of the strongest mode and of `shown`. Those of weak modes can be far larger.
  Box boundsWith(int shown) const;
};

// What only the filter knows.
struct ModeNotes {
  std::vector<std::string> captions;
  int shown = 0; // from 1; 0 = none
  double level = 0;
  std::function<void(int)> onClick;
};

} // namespace dmd

#endif
