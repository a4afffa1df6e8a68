// Quick walks over the points and cells of any data set.
#ifndef DMDCells_h
#define DMDCells_h

#include <vtkDataArray.h>
#include <vtkDataSet.h>
#include <vtkIdList.h>
#include <vtkNew.h>
#include <vtkSmartPointer.h>

#include <array>
#include <optional>

namespace dmd {

// Points along each axis, for image data and for rectilinear and structured grids.
std::optional<std::array<int, 3>> gridDimensions(vtkDataSet* mesh);

class Positions {
public:
  explicit Positions(vtkDataSet* mesh);

  std::array<double, 3> operator[](vtkIdType point) const {
    if (doubles_) {
      return {doubles_[3 * point], doubles_[3 * point + 1], doubles_[3 * point + 2]};
    }
    if (floats_) {
      return {floats_[3 * point], floats_[3 * point + 1], floats_[3 * point + 2]};
    }
    std::array<double, 3> position{};
    mesh_->GetPoint(point, position.data());
    return position;
  }

private:
  vtkDataSet* mesh_;
  const double* doubles_ = nullptr;
  const float* floats_ = nullptr;
};

// The cells of a mesh that keeps them in one list; `offsets` is nullptr for any other.
struct CellList {
  explicit CellList(vtkDataSet* mesh);

  const vtkIdType* offsets = nullptr;
  const vtkIdType* points = nullptr;

private:
  std::array<vtkSmartPointer<vtkDataArray>, 2> arrays_;
};

// Calls visit(cell, points, count) for every cell, blanked or not. A grid's points come as a voxel's do.
template <typename Visit> void forEachCell(vtkDataSet* mesh, const Visit& visit) {
  const auto grid = gridDimensions(mesh);
  if (!grid) {
    const CellList list(mesh);
    vtkNew<vtkIdList> points;
    for (vtkIdType cell = 0, count = mesh->GetNumberOfCells(); cell < count; ++cell) {
      if (list.offsets) {
        visit(cell, list.points + list.offsets[cell], list.offsets[cell + 1] - list.offsets[cell]);
      } else {
        mesh->GetCellPoints(cell, points);
        visit(cell, points->GetPointer(0), points->GetNumberOfIds());
      }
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

} // namespace dmd

#endif
