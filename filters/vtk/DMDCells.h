// The points and sizes of a block's cells.
#ifndef DMDCells_h
#define DMDCells_h

#include <vtkDataSet.h>
#include <vtkIdList.h>
#include <vtkNew.h>

#include <array>
#include <optional>
#include <vector>

namespace dmd {

// Points along each axis, for image data and for rectilinear and structured grids.
std::optional<std::array<int, 3>> gridDimensions(vtkDataSet* mesh);

// Calls visit(cell, points, count) for every cell, blanked or not. The points come in no fixed order.
template <typename Visit> void forEachCell(vtkDataSet* mesh, const Visit& visit) {
  const auto grid = gridDimensions(mesh);
  if (!grid) {
    vtkNew<vtkIdList> points;
    for (vtkIdType cell = 0, count = mesh->GetNumberOfCells(); cell < count; ++cell) {
      mesh->GetCellPoints(cell, points);
      visit(cell, points->GetPointer(0), points->GetNumberOfIds());
    }
    return;
  }
  std::array<vtkIdType, 8> offsets{};
  std::array<vtkIdType, 3> cells{};
  vtkIdType corners = 1;
  vtkIdType stride = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const int length = (*grid)[axis];
    cells[axis] = length > 1 ? length - 1 : length;
    if (length > 1) {
      for (vtkIdType corner = 0; corner < corners; ++corner) {
        offsets[corners + corner] = offsets[corner] + stride;
      }
      corners *= 2;
    }
    stride *= length;
  }
  vtkIdType cell = 0;
  for (vtkIdType k = 0; k < cells[2]; ++k) {
    for (vtkIdType j = 0; j < cells[1]; ++j) {
      std::array<vtkIdType, 8> points = offsets;
      for (vtkIdType& point : points) {
        point += (k * (*grid)[1] + j) * (*grid)[0];
      }
      for (vtkIdType i = 0; i < cells[0]; ++i) {
        visit(cell++, points.data(), corners);
        for (vtkIdType& point : points) {
          ++point;
        }
      }
    }
  }
}

// 0 for a block without cells.
int highestCellDimension(vtkDataObject* block);

// The length, area or volume of each cell of that dimension, even if it is inside out; 0 for other cells.
std::vector<double> cellSizes(vtkDataObject* block, int dimension);

} // namespace dmd

#endif
