#include "DMDCells.h"

#include "DMDBlocks.h"

#include <vtkCellData.h>
#include <vtkCellSizeFilter.h>
#include <vtkCellTypes.h>
#include <vtkDoubleArray.h>
#include <vtkHyperTreeGrid.h>
#include <vtkHyperTreeGridNonOrientedGeometryCursor.h>
#include <vtkImageData.h>
#include <vtkPointData.h>
#include <vtkRectilinearGrid.h>
#include <vtkStructuredGrid.h>

#include <algorithm>
#include <cmath>

namespace dmd {
namespace {

std::vector<double> cellWidths(vtkDataSet* mesh, int axis, int points) {
  std::vector<double> widths(std::max(points - 1, 1), 1.0);
  auto* image = vtkImageData::SafeDownCast(mesh);
  auto* grid = vtkRectilinearGrid::SafeDownCast(mesh);
  for (int i = 0; i + 1 < points; ++i) {
    if (image) {
      widths[i] = image->GetSpacing()[axis];
    } else {
      vtkDataArray* ticks =
          std::array{grid->GetXCoordinates(), grid->GetYCoordinates(), grid->GetZCoordinates()}[axis];
      widths[i] = ticks->GetComponent(i + 1, 0) - ticks->GetComponent(i, 0);
    }
  }
  return widths;
}

void measureBoxes(vtkDataSet* mesh, const std::array<int, 3>& points, double* size) {
  const std::vector<double> widths = cellWidths(mesh, 0, points[0]);
  const std::vector<double> heights = cellWidths(mesh, 1, points[1]);
  for (const double depth : cellWidths(mesh, 2, points[2])) {
    for (const double height : heights) {
      for (const double width : widths) {
        *size++ = width * height * depth;
      }
    }
  }
}

void measureLeaves(vtkHyperTreeGridNonOrientedGeometryCursor* cursor, std::vector<double>& sizes) {
  if (cursor->IsLeaf()) {
    double size = 1;
    for (int axis = 0; axis < 3; ++axis) {
      size *= cursor->GetSize()[axis] != 0 ? cursor->GetSize()[axis] : 1;
    }
    sizes.at(cursor->GetGlobalNodeIndex()) = size;
    return;
  }
  for (unsigned char child = 0; child < cursor->GetNumberOfChildren(); ++child) {
    cursor->ToChild(child);
    measureLeaves(cursor, sizes);
    cursor->ToParent();
  }
}

void measureTrees(vtkHyperTreeGrid* grid, std::vector<double>& sizes) {
  vtkHyperTreeGrid::vtkHyperTreeGridIterator trees;
  grid->InitializeTreeIterator(trees);
  vtkNew<vtkHyperTreeGridNonOrientedGeometryCursor> cursor;
  for (vtkIdType tree = 0; trees.GetNextTree(tree);) {
    grid->InitializeNonOrientedGeometryCursor(cursor, tree);
    measureLeaves(cursor, sizes);
  }
}

void measureCells(vtkDataSet* mesh, int dimension, double* sizes) {
  // A blanked cell may come back at a later step, and VTK would give it no size.
  const auto bare = copyGeometry(mesh);
  for (const int association : {vtkDataObject::POINT, vtkDataObject::CELL}) {
    bare->GetAttributes(association)->RemoveArray(vtkDataSetAttributes::GhostArrayName());
  }
  vtkNew<vtkCellSizeFilter> filter;
  filter->SetComputeVertexCount(false);
  filter->SetComputeLength(dimension == 1);
  filter->SetComputeArea(dimension == 2);
  filter->SetComputeVolume(dimension == 3);
  filter->SetInputData(bare);
  filter->Update();
  const char* name = std::array{"Length", "Area", "Volume"}[dimension - 1];
  auto* result =
      vtkDoubleArray::SafeDownCast(findArray(filter->GetOutputDataObject(0), vtkDataObject::CELL, name));
  std::copy_n(result->GetPointer(0), result->GetNumberOfValues(), sizes);
}

} // namespace

std::optional<std::array<int, 3>> gridDimensions(vtkDataSet* mesh) {
  std::array<int, 3> points{};
  if (auto* image = vtkImageData::SafeDownCast(mesh)) {
    image->GetDimensions(points.data());
  } else if (auto* rectilinear = vtkRectilinearGrid::SafeDownCast(mesh)) {
    rectilinear->GetDimensions(points.data());
  } else if (auto* structured = vtkStructuredGrid::SafeDownCast(mesh)) {
    structured->GetDimensions(points.data());
  } else {
    return std::nullopt;
  }
  return points;
}

int highestCellDimension(vtkDataObject* block) {
  if (elementCount(block, vtkDataObject::CELL) == 0) {
    return 0;
  }
  if (auto* trees = vtkHyperTreeGrid::SafeDownCast(block)) {
    return trees->GetDimension();
  }
  auto* mesh = vtkDataSet::SafeDownCast(block);
  if (const auto grid = gridDimensions(mesh)) {
    return std::count_if(grid->begin(), grid->end(), [](int points) { return points > 1; });
  }
  int dimension = 0;
  for (vtkIdType cell = 0, count = mesh->GetNumberOfCells(); cell < count && dimension < 3; ++cell) {
    dimension = std::max(dimension, vtkCellTypes::GetDimension(mesh->GetCellType(cell)));
  }
  return dimension;
}

std::vector<double> cellSizes(vtkDataObject* block, int dimension) {
  std::vector<double> sizes(elementCount(block, vtkDataObject::CELL));
  const int highest = highestCellDimension(block);
  auto* mesh = vtkDataSet::SafeDownCast(block);
  const auto grid = gridDimensions(mesh);
  if (highest < dimension || (highest > dimension && (grid || !mesh))) {
    return sizes;
  }
  if (!mesh) {
    measureTrees(vtkHyperTreeGrid::SafeDownCast(block), sizes);
  } else if (grid && !mesh->IsA("vtkStructuredGrid")) {
    measureBoxes(mesh, *grid, sizes.data());
  } else {
    measureCells(mesh, dimension, sizes.data());
  }
  for (double& size : sizes) {
    size = std::isfinite(size) ? std::abs(size) : 0;
  }
  return sizes;
}

} // namespace dmd
