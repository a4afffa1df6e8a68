// How much each point, cell or row counts in the fit, however the mesh is split into blocks and ranks.
#ifndef DMDWeights_h
#define DMDWeights_h

#include "DMDFlags.h"
#include "dmd/context.h"

class vtkMultiProcessController;

namespace dmd {

// Of one block.
struct Weights {
  std::vector<double> values;
  Flags mask;
  std::vector<unsigned char> repeated; // as in dmd_piece; empty if there are none
};

struct Weighting {
  int association;
  bool uniform;
  std::string maskArray;
};

// Collective. `blocks` are those of this rank that hold the array. Throws if nothing is left to fit.
std::vector<Weights> weigh(dmd_context& context, vtkMultiProcessController* controller,
                           const std::vector<vtkDataObject*>& blocks, const Weighting& weighting);

} // namespace dmd

#endif
