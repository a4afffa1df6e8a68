#include "DMDCells.h"

#include "DMDFields.h"

#include <vtkCellArray.h>
#include <vtkIdTypeArray.h>
#include <vtkImageData.h>
#include <vtkPolyData.h>
#include <vtkRectilinearGrid.h>
#include <vtkStructuredGrid.h>
#include <vtkUnstructuredGrid.h>

#include <algorithm>

namespace dmd {
namespace {

const vtkIdType* asIds(vtkSmartPointer<vtkDataArray>& array) {
  const dmd_values values = contiguous(array);
  if (array->GetDataTypeSize() == sizeof(vtkIdType)) {
    return static_cast<const vtkIdType*>(values.data);
  }
  const auto ids = vtkSmartPointer<vtkIdTypeArray>::New();
  if (!ids->SetNumberOfValues(array->GetNumberOfValues())) {
    throw std::bad_alloc();
  }
  std::copy_n(static_cast<const int32_t*>(values.data), array->GetNumberOfValues(), ids->GetPointer(0));
  array = ids;
  return ids->GetPointer(0);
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

Positions::Positions(vtkDataSet* mesh) : mesh_(mesh) {
  auto* set = vtkPointSet::SafeDownCast(mesh);
  vtkDataArray* coordinates = set && set->GetPoints() ? set->GetPoints()->GetData() : nullptr;
  if (auto* doubles = vtkAOSDataArrayTemplate<double>::FastDownCast(coordinates)) {
    doubles_ = doubles->GetPointer(0);
  } else if (auto* floats = vtkAOSDataArrayTemplate<float>::FastDownCast(coordinates)) {
    floats_ = floats->GetPointer(0);
  }
}

CellList::CellList(vtkDataSet* mesh) {
  vtkCellArray* cells = nullptr;
  if (auto* grid = vtkUnstructuredGrid::SafeDownCast(mesh)) {
    cells = grid->GetCells();
  } else if (auto* surface = vtkPolyData::SafeDownCast(mesh)) {
    cells = surface->GetPolys();
  }
  if (cells && cells->GetNumberOfCells() == mesh->GetNumberOfCells()) {
    arrays_ = {cells->GetOffsetsArray(), cells->GetConnectivityArray()};
    offsets = asIds(arrays_[0]);
    points = asIds(arrays_[1]);
  }
}

} // namespace dmd
