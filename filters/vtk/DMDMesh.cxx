#include "DMDMesh.h"

#include "DMDArrays.h"
#include "DMDBlocks.h"
#include "DMDNetCDF.h"

#include <vtkCellArray.h>
#include <vtkDoubleArray.h>
#include <vtkExplicitStructuredGrid.h>
#include <vtkGenericCell.h>
#include <vtkHyperTreeGrid.h>
#include <vtkHyperTreeGridNonOrientedGeometryCursor.h>
#include <vtkImageData.h>
#include <vtkMatrix3x3.h>
#include <vtkOverlappingAMR.h>
#include <vtkPolyData.h>
#include <vtkRectilinearGrid.h>
#include <vtkStructuredGrid.h>
#include <vtkTypeInt64Array.h>
#include <vtkUniformGridAMRDataIterator.h>
#include <vtkUnsignedCharArray.h>
#include <vtkUnstructuredGrid.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace dmd {
namespace {

template <typename Grid> bool readGrid(vtkDataSet* set, dmd_mesh& mesh) {
  std::array<int, 3> points{};
  auto* grid = Grid::SafeDownCast(set);
  if (grid) {
    grid->GetDimensions(points.data());
    std::copy(points.begin(), points.end(), mesh.grid);
  }
  return grid != nullptr;
}

vtkSmartPointer<vtkDataArray> asDoubles(vtkDataArray* array) {
  auto copy = vtkSmartPointer<vtkDoubleArray>::New();
  copy->DeepCopy(array);
  return copy;
}

// A masked node hides its whole subtree, which a cursor may not enter. Those cells stay hidden.
void visitNodes(vtkHyperTreeGridNonOrientedGeometryCursor* cursor, vtkDoubleArray* sizes,
                vtkUnsignedCharArray* hidden) {
  const vtkIdType cell = cursor->GetGlobalNodeIndex();
  const bool masked = cursor->IsMasked();
  hidden->InsertValue(cell, masked);
  if (masked || cursor->IsLeaf()) {
    const double* sides = cursor->GetSize();
    const auto side = [sides](int axis) { return sides[axis] != 0 ? std::abs(sides[axis]) : 1; };
    sizes->InsertValue(cell, cursor->IsLeaf() ? side(0) * side(1) * side(2) : 0);
    return;
  }
  for (unsigned char child = 0; child < cursor->GetNumberOfChildren(); ++child) {
    cursor->ToChild(child);
    visitNodes(cursor, sizes, hidden);
    cursor->ToParent();
  }
}

} // namespace

Meshes::Meshes(vtkDataObject* data, vtkAlgorithm* producer, bool first) {
  const std::vector<vtkDataObject*> leaves = blocks(data);
  meshes_.resize(leaves.size());
  for (size_t block = 0; block < leaves.size(); ++block) {
    dmd_mesh& mesh = meshes_[block];
    auto* set = vtkDataSet::SafeDownCast(leaves[block]);
    auto* trees = vtkHyperTreeGrid::SafeDownCast(leaves[block]);
    if (trees && (first || trees->HasMask())) {
      describeTrees(trees, mesh);
    } else if (set && set->GetNumberOfPoints() > 0) {
      describeCells(set, mesh);
      if (first) {
        describePoints(set, mesh);
        describeFaces(set, mesh);
        mesh.globe = isOnGlobe(set, producer);
      }
    }
  }
  if (auto* amr = vtkOverlappingAMR::SafeDownCast(data); amr && first) {
    const auto leaf = vtk::TakeSmartPointer(amr->NewIterator());
    auto* patch = vtkUniformGridAMRDataIterator::SafeDownCast(leaf);
    patch->SkipEmptyNodesOff();
    patch->InitTraversal();
    for (dmd_mesh& mesh : meshes_) {
      if (mesh.grid[0] > 0) {
        mesh.level = patch->GetCurrentLevel() + 1;
        amr->GetBounds(patch->GetCurrentLevel(), patch->GetCurrentIndex(), mesh.box);
      }
      patch->GoToNextItem();
    }
  }
}

const void* Meshes::lend(vtkSmartPointer<vtkDataArray> array) {
  return contiguous(lent_.emplace_back(std::move(array))).data;
}

dmd_cell_list Meshes::lend(vtkCellArray* cells, unsigned char type) {
  if (!cells || cells->GetNumberOfCells() == 0) {
    return {};
  }
  return {static_cast<size_t>(cells->GetNumberOfCells()),
          coreType(cells->GetOffsetsArray()),
          lend(cells->GetOffsetsArray()),
          lend(cells->GetConnectivityArray()),
          nullptr,
          type};
}

void Meshes::describeCells(vtkDataSet* set, dmd_mesh& mesh) {
  if (readGrid<vtkImageData>(set, mesh) || readGrid<vtkRectilinearGrid>(set, mesh) ||
      readGrid<vtkStructuredGrid>(set, mesh) || set->GetNumberOfCells() == 0) {
    return;
  }
  if (auto* surface = vtkPolyData::SafeDownCast(set)) {
    mesh.lists[0] = lend(surface->GetVerts(), VTK_POLY_VERTEX);
    mesh.lists[1] = lend(surface->GetLines(), VTK_POLY_LINE);
    mesh.lists[2] = lend(surface->GetPolys(), VTK_POLYGON);
    mesh.lists[3] = lend(surface->GetStrips(), VTK_TRIANGLE_STRIP);
  } else if (auto* grid = vtkUnstructuredGrid::SafeDownCast(set)) {
    mesh.lists[0] = lend(grid->GetCells(), VTK_EMPTY_CELL);
    mesh.lists[0].types = static_cast<const unsigned char*>(lend(grid->GetCellTypesArray()));
  } else if (auto* hexahedra = vtkExplicitStructuredGrid::SafeDownCast(set)) {
    mesh.lists[0] = lend(hexahedra->GetCells(), VTK_HEXAHEDRON);
  } else {
    vtkNew<vtkCellArray> cells;
    vtkNew<vtkUnsignedCharArray> types;
    vtkNew<vtkIdList> points;
    for (vtkIdType cell = 0; cell < set->GetNumberOfCells(); ++cell) {
      set->GetCellPoints(cell, points);
      cells->InsertNextCell(points);
      types->InsertNextValue(set->GetCellType(cell));
    }
    mesh.lists[0] = lend(cells, VTK_EMPTY_CELL);
    mesh.lists[0].types = static_cast<const unsigned char*>(lend(types.Get()));
  }
}

void Meshes::describePoints(vtkDataSet* set, dmd_mesh& mesh) {
  if (auto* image = vtkImageData::SafeDownCast(set)) {
    image->GetOrigin(mesh.origin);
    for (int axis = 0; axis < 3; ++axis) {
      // Readers may leave the spacing of a flat axis NaN.
      const int first = image->GetExtent()[2 * axis];
      const double spacing = mesh.grid[axis] > 1 || first != 0 ? image->GetSpacing()[axis] : 0;
      for (int d = 0; d < 3; ++d) {
        mesh.axes[axis][d] = image->GetDirectionMatrix()->GetElement(d, axis) * spacing;
        mesh.origin[d] += first * mesh.axes[axis][d];
      }
    }
  } else if (auto* grid = vtkRectilinearGrid::SafeDownCast(set)) {
    const std::array ticks{grid->GetXCoordinates(), grid->GetYCoordinates(), grid->GetZCoordinates()};
    for (int axis = 0; axis < 3; ++axis) {
      mesh.axes[axis][axis] = 1;
      mesh.ticks[axis] = static_cast<const double*>(lend(asDoubles(ticks[axis])));
    }
  } else if (auto* placed = vtkPointSet::SafeDownCast(set)) {
    vtkDataArray* points = placed->GetPoints()->GetData();
    mesh.point_type = points->GetDataType() == VTK_FLOAT ? DMD_FLOAT32 : DMD_FLOAT64;
    mesh.points = coreType(points) == mesh.point_type ? lend(points) : lend(asDoubles(points));
  }
}

void Meshes::describeFaces(vtkDataSet* set, dmd_mesh& mesh) {
  const dmd_cell_list& list = mesh.lists[0];
  auto* grid = vtkUnstructuredGrid::SafeDownCast(set);
  vtkNew<vtkTypeInt64Array> faces;
  vtkNew<vtkIdList> stream;
  vtkNew<vtkGenericCell> solid;
  const auto add = [&](vtkIdList* ids) {
    std::for_each(ids->begin(), ids->end(), [&](vtkIdType id) { faces->InsertNextValue(id); });
  };
  for (size_t cell = 0; list.types && cell < list.count; ++cell) {
    if (grid && list.types[cell] == VTK_POLYHEDRON) {
      grid->GetFaceStream(cell, stream);
      if (stream->GetNumberOfIds() == 0) {
        stream->InsertNextId(0);
      }
      add(stream);
    } else if (list.types[cell] == VTK_POLYHEDRON || list.types[cell] == VTK_CONVEX_POINT_SET) {
      set->GetCell(cell, solid);
      const int count = solid->GetNumberOfFaces(); // a convex point set counts its faces only once
      faces->InsertNextValue(count);
      for (int face = 0; face < count; ++face) {
        faces->InsertNextValue(solid->GetFace(face)->GetNumberOfPoints());
        add(solid->GetFace(face)->GetPointIds());
      }
    }
  }
  mesh.faces = static_cast<const int64_t*>(lend(faces.Get()));
}

void Meshes::describeTrees(vtkHyperTreeGrid* grid, dmd_mesh& mesh) {
  vtkNew<vtkDoubleArray> sizes;
  vtkNew<vtkUnsignedCharArray> hidden;
  sizes->SetNumberOfValues(elementCount(grid, vtkDataObject::CELL));
  hidden->SetNumberOfValues(sizes->GetNumberOfValues());
  sizes->Fill(0);
  hidden->Fill(1);
  vtkHyperTreeGrid::vtkHyperTreeGridIterator trees;
  grid->InitializeTreeIterator(trees);
  vtkNew<vtkHyperTreeGridNonOrientedGeometryCursor> cursor;
  for (vtkIdType tree = 0; trees.GetNextTree(tree);) {
    grid->InitializeNonOrientedGeometryCursor(cursor, tree);
    visitNodes(cursor, sizes, hidden);
  }
  mesh.dimension = grid->GetDimension();
  mesh.sizes = static_cast<const double*>(lend(sizes.Get()));
  mesh.hidden = static_cast<const unsigned char*>(lend(hidden.Get()));
}

} // namespace dmd
