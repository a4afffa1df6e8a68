#include "DMDSpectrum.h"

#include <vtkDataArray.h>
#include <vtkTable.h>

#include <algorithm>
#include <cmath>

namespace dmd {

void Box::add(const Place& place) {
  for (size_t axis = 0; axis < 2; ++axis) {
    low[axis] = std::min(low[axis], place[axis]);
    high[axis] = std::max(high[axis], place[axis]);
  }
}

Box Spectrum::boundsWith(int shown) const {
  Box box = bounds;
  for (const auto& [outline, mode] : ellipses) {
    for (size_t k = 0; (mode == 1 || mode == shown) && k < outline.size(); ++k) {
      box.add(outline[k]);
    }
  }
  return box;
}

Spectrum::Spectrum(vtkTable* table) {
  const auto column = [table](const char* name) {
    return table != nullptr ? vtkDataArray::SafeDownCast(table->GetColumnByName(name)) : nullptr;
  };
  vtkDataArray* x = column("X");
  vtkDataArray* modes = column("Mode");
  vtkDataArray* points = column("Eigenvalues");
  vtkDataArray* circle = column("UnitCircle");
  vtkDataArray* outlines = column("Ellipses");
  for (vtkDataArray* y : {points, circle, outlines}) {
    bool broken = true;
    for (vtkIdType row = 0; x != nullptr && y != nullptr && modes != nullptr && row < x->GetNumberOfTuples();
         ++row) {
      const Place place{x->GetTuple1(row), y->GetTuple1(row)};
      if (!std::isfinite(place[0] + place[1])) {
        broken = true;
        continue;
      }
      const int mode = y == circle ? 0 : static_cast<int>(modes->GetTuple1(row));
      if (y != outlines) {
        bounds.add(place);
      }
      if (y == points) {
        eigenvalues.push_back({place, mode});
      } else if (y == circle) {
        // In the continuous plane it is the line of zero growth.
        discrete = discrete || place[1] != 0;
      } else if (broken) {
        ellipses.push_back({{place}, mode});
      } else {
        ellipses.back().outline.push_back(place);
      }
      broken = false;
    }
  }
}

} // namespace dmd
