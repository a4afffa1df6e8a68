// A data set, a composite or a table that is one snapshot at each time step.
#ifndef DMDMeshLayout_h
#define DMDMeshLayout_h

#include "DMDLayout.h"
#include "DMDWeights.h"

#include <list>

class vtkMultiProcessController;

namespace dmd {

// The argument of dmd_basis_append. It points into the input's arrays, and keeps them alive.
struct Snapshot {
  std::vector<dmd_values> pieces;
  std::vector<vtkSmartPointer<vtkDataArray>> arrays;
  std::list<Flags> flags;
};

// `step` names the step in messages, as in "step 3 (time 0.3)". The controller may be nullptr.
class MeshLayout : public Layout {
public:
  // Collective. The first selected array that no rank has, or "". Such a step cannot start a series.
  static std::string absentArray(vtkMultiProcessController* controller, vtkDataObject* data,
                                 const Selection& selection);

  // Collective. If the selection names no array, names the default, preferring what changes between two
  // steps.
  static Selection withDefault(vtkMultiProcessController* controller, vtkDataObject* first,
                               vtkDataObject* second, Selection selection);

  // Collective; throws the same Error on every rank.
  MeshLayout(dmd_context& context, vtkMultiProcessController* controller, vtkDataObject* first,
             const Selection& selection, const std::string& step);

  // Does not communicate, so call it inside dmd::agree. Throws if the step does not match the first.
  Snapshot gather(vtkDataObject* data, const std::string& step) const;

private:
  // What the steps of a piece are compared with, and what need not be worked out again.
  struct Watch {
    const Flags* firstMask; // empty without a mask
    mutable Visibility visibility;
  };

  void addPieces(const std::vector<vtkDataObject*>& leaves);
  void weighPieces(dmd_context& context, vtkMultiProcessController* controller,
                   const std::vector<vtkDataObject*>& leaves, bool uniform);
  void checkBlocks(const std::vector<vtkDataObject*>& leaves, const std::string& step) const;
  vtkSmartPointer<vtkDataArray> arrayOf(const Piece& piece, vtkDataObject* block,
                                        const std::string& step) const;

  std::string maskArray_;
  std::vector<vtkDataObject*> firstBlocks_; // of geometry_
  std::vector<size_t> filledBlocks_;
  std::list<std::vector<Weights>> weights_;
  std::vector<Watch> watches_; // per piece
};

} // namespace dmd

#endif
