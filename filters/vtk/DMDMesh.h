// The geometry of VTK's blocks, lent to the core.
#ifndef DMDMesh_h
#define DMDMesh_h

#include "dmd/mesh.h"

#include <vtkDataArray.h>
#include <vtkSmartPointer.h>

#include <vector>

class vtkAlgorithm;
class vtkCellArray;
class vtkDataObject;
class vtkDataSet;
class vtkHyperTreeGrid;

namespace dmd {

// Points into the data, which must outlive it.
class Meshes {
public:
  // Only the first step needs positions and sizes. Does not communicate.
  Meshes(vtkDataObject* data, vtkAlgorithm* producer, bool first);

  // In the order of dmd::blocks().
  const dmd_mesh* operator[](size_t block) const { return &meshes_[block]; }

private:
  const void* lend(vtkSmartPointer<vtkDataArray> array);
  dmd_cell_list lend(vtkCellArray* cells, unsigned char type);
  void describeCells(vtkDataSet* set, dmd_mesh& mesh);
  void describePoints(vtkDataSet* set, dmd_mesh& mesh);
  void describeFaces(vtkDataSet* set, dmd_mesh& mesh);
  void describeTrees(vtkHyperTreeGrid* grid, dmd_mesh& mesh);

  std::vector<dmd_mesh> meshes_;
  std::vector<vtkSmartPointer<vtkDataArray>> lent_;
};

} // namespace dmd

#endif
