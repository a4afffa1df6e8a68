// Finds the points, or the cell centres, that lie in more than one block or on more than one rank.
#ifndef DMDSharedPlaces_h
#define DMDSharedPlaces_h

#include "DMDFlags.h"
#include "dmd/context.h"

#include <array>
#include <cstdint>

class vtkMultiProcessController;

namespace dmd {

// One block's copy of a place.
struct Copy {
  std::array<uint32_t, 3> place;
  uint32_t ghost;
  int32_t rank;
  uint32_t block;
  uint64_t element;
  double weight;
};

struct WeighedBlock {
  vtkDataObject* block;
  const std::vector<double>* weights;
  const Flags* owned;
};

// Collective. For each of this rank's places that another block may share, the copies of all ranks: ordered
// by place, rank, block and element. Ghosts of weight 0 are left out.
std::vector<Copy> sharedPlaces(dmd_context& context, vtkMultiProcessController* controller,
                               const std::vector<WeighedBlock>& blocks, int association);

} // namespace dmd

#endif
