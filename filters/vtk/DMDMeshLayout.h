// A data set, a composite or a table that is one snapshot at each time step.
#ifndef DMDMeshLayout_h
#define DMDMeshLayout_h

#include "DMDLayout.h"

#include <list>

class vtkMultiProcessController;

namespace dmd {

// The argument of dmd_basis_append. It points into the input's arrays, and keeps them alive.
struct Snapshot {
  std::vector<dmd_values> pieces;
  std::vector<vtkSmartPointer<vtkDataArray>> arrays;
  std::list<std::vector<unsigned char>> flags;
};

// `step` names the step in messages, as in "step 3 (time 0.3)". The controller may be nullptr.
class MeshLayout : public Layout {
public:
  // Collective. The first selected array that no rank has, or "". Such a step cannot start a series.
  static std::string absentArray(vtkMultiProcessController* controller, vtkDataObject* data,
                                 const Selection& selection);

  // Collective; throws the same Error on every rank.
  MeshLayout(dmd_context& context, vtkMultiProcessController* controller, vtkDataObject* first,
             const Selection& selection, const std::string& step);

  // Does not communicate, so call it inside dmd::agree. Throws if the step does not match the first.
  Snapshot gather(vtkDataObject* data, const std::string& step) const;

private:
  std::vector<size_t> filledBlocks_;
  std::list<std::vector<double>> weightStore_;
};

} // namespace dmd

#endif
