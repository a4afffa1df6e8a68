// The cores and memory that this process may use.
#ifndef DMDNode_h
#define DMDNode_h

#include <cstddef>

class vtkMultiProcessController;

namespace dmd {

struct NodeShare {
  int ranks;   // on the fullest node
  int threads; // for this rank
};

// Collective. The controller may be nullptr.
NodeShare shareNode(vtkMultiProcessController* controller);

// Bytes that this process can still take: the least that the node, its cgroups and its address space allow.
size_t availableMemory();

} // namespace dmd

#endif
