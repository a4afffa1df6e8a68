// Any data object as a flat list of blocks.
#ifndef DMDBlocks_h
#define DMDBlocks_h

#include <vtkDataObject.h>
#include <vtkSmartPointer.h>

#include <vector>

namespace dmd {

// The leaves of a composite in order, with nullptr where this rank has none; otherwise the object itself.
std::vector<vtkDataObject*> blocks(vtkDataObject* data);

// An object of the same type, blocks and geometry, whose only arrays are those that hide or mark ghosts.
vtkSmartPointer<vtkDataObject> copyGeometry(vtkDataObject* data);

// Like ShallowCopy, but never shares a block, so that arrays can be added to the copy.
void copyBlocks(vtkDataObject* source, vtkDataObject* target);

} // namespace dmd

#endif
