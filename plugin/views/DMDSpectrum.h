// What the chart of the Spectrum port shows.
#ifndef DMDSpectrum_h
#define DMDSpectrum_h

#include <array>
#include <functional>
#include <string>
#include <vector>

class vtkTable;

namespace dmd {

using Place = std::array<double, 2>;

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
  // Of the eigenvalues, the circle and the strongest mode's ellipse. Those of weak modes can be far larger.
  Place low;
  Place high;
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
