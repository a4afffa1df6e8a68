#ifndef DMDRefinement_h
#define DMDRefinement_h

#include <vtkDataObject.h>
#include <vtkSmartPointer.h>

class vtkMultiProcessController;

namespace dmd {

// Collective. For an overlapping AMR grid, a shallow copy in which every cell under a finer block is marked
// as refined; otherwise the object itself. Some sources mark none, and the XML reader only those of its own
// rank.
vtkSmartPointer<vtkDataObject> markRefinedCells(vtkMultiProcessController* controller, vtkDataObject* data);

} // namespace dmd

#endif
