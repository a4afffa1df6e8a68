// Which points, cells or rows of a block are ghosts, hold data, or lie in the user's mask.
#ifndef DMDFlags_h
#define DMDFlags_h

#include <vtkDataObject.h>

#include <string>
#include <vector>

namespace dmd {

// One per element, 0 or 1. Empty stands for all 1.
using Flags = std::vector<unsigned char>;

inline bool holds(const Flags& flags, size_t element) {
  return flags.empty() || flags[element];
}

void intersect(Flags& flags, const Flags& others);

// The elements that no other block, rank or finer level stands for.
Flags owned(vtkDataObject* block, int association);

// The elements that their own flags do not blank.
Flags unblanked(vtkDataObject* block, int association);

// The elements where the array is neither 0 nor NaN. A cell is in a point mask if all its points are, and a
// point is in a cell mask if any of its cells is.
Flags inMask(vtkDataObject* block, int association, const std::string& name);

// The elements that hold data, step after step.
class Visibility {
public:
  Flags at(vtkDataObject* block, int association);

private:
  // Carrying blanking between cells and points is slow, and blanking seldom changes.
  Flags source_;
  Flags carried_;
};

} // namespace dmd

#endif
