#include "DMDCellSizes.h"

#include "DMDBlocks.h"
#include "DMDCells.h"
#include "dmd/geometry.h"

#include <vtkCellTypes.h>
#include <vtkGenericCell.h>
#include <vtkHyperTreeGrid.h>
#include <vtkHyperTreeGridNonOrientedGeometryCursor.h>
#include <vtkImageData.h>
#include <vtkPolyData.h>
#include <vtkRectilinearGrid.h>
#include <vtkUnstructuredGrid.h>

#include <algorithm>
#include <cmath>
#include <numeric>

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

// Measures cells by their corners; vtkCellSizeFilter triangulates each hexahedron, which takes longer than
// the fit.
class Ruler {
public:
  explicit Ruler(vtkDataSet* mesh) : mesh_(mesh), positions_(mesh) {}

  double size(vtkIdType cell, int type, const vtkIdType* points, vtkIdType count) {
    corners_.clear();
    if (type == VTK_POLYHEDRON) {
      return polyhedron(cell);
    }
    if (type == VTK_POLY_LINE || type == VTK_POLYGON || type == VTK_QUADRATIC_POLYGON ||
        type == VTK_TRIANGLE_STRIP) {
      std::for_each(points, points + (type == VTK_QUADRATIC_POLYGON ? count / 2 : count),
                    [this](vtkIdType point) { add(point); });
      return chain(type);
    }
    const Outline& outline = outlineOf(cell, type);
    for (const vtkIdType corner : outline.corners) {
      if (corner >= count) {
        return 0;
      }
      add(points[corner]);
    }
    return outline.faceSizes.empty()
               ? chain(type)
               : dmd_solid_volume(corners_.data(), outline.faceSizes.data(), outline.faceSizes.size());
  }

private:
  // Indices into a cell's points: around a flat cell, or around each face of a solid one.
  struct Outline {
    std::vector<vtkIdType> corners;
    std::vector<size_t> faceSizes;

    // Curved cells list their corners first.
    size_t trace(vtkCell* side) {
      const int count = std::max(side->GetNumberOfEdges(), 2);
      for (int corner = 0; corner < count; ++corner) {
        corners.push_back(
            side->GetPointId(side->GetCellType() == VTK_PIXEL ? corner ^ (corner >> 1) : corner));
      }
      return count;
    }
  };

  const Outline& outlineOf(vtkIdType cell, int type) {
    Outline& outline = outlines_[type];
    if (!outline.corners.empty() && type != VTK_CONVEX_POINT_SET) {
      return outline;
    }
    outline = {};
    vtkNew<vtkGenericCell> model;
    model->SetCellType(type);
    // Other types have a fixed number of points, and a blanked cell of a grid would come back empty.
    if (model->RequiresInitialization() || !model->IsLinear()) {
      mesh_->GetCell(cell, model);
    }
    std::iota(model->GetPointIds()->begin(), model->GetPointIds()->end(), 0);
    if (model->GetCellDimension() < 3) {
      outline.trace(model);
    }
    // A convex point set counts its faces only once.
    const int faces = model->GetCellDimension() == 3 ? model->GetNumberOfFaces() : 0;
    for (int face = 0; face < faces; ++face) {
      outline.faceSizes.push_back(outline.trace(model->GetFace(face)));
    }
    return outline;
  }

  void add(vtkIdType point) {
    for (const double coordinate : positions_[point]) {
      corners_.push_back(coordinate);
    }
  }

  double chain(int type) const {
    const size_t count = corners_.size() / 3;
    if (type != VTK_TRIANGLE_STRIP) {
      return type == VTK_POLY_LINE || count == 2 ? dmd_path_length(corners_.data(), count)
                                                 : dmd_polygon_area(corners_.data(), count);
    }
    double area = 0;
    for (size_t first = 0; first + 2 < count; ++first) {
      area += dmd_polygon_area(&corners_[3 * first], 3);
    }
    return area;
  }

  double polyhedron(vtkIdType cell) {
    auto* grid = vtkUnstructuredGrid::SafeDownCast(mesh_);
    if (!grid) {
      return 0;
    }
    // The number of faces, then each face's number of points and its points.
    grid->GetFaceStream(cell, stream_);
    faceSizes_.clear();
    for (const vtkIdType* word = stream_->begin() + 1; word < stream_->end(); word += 1 + *word) {
      faceSizes_.push_back(*word);
      std::for_each(word + 1, word + 1 + *word, [this](vtkIdType point) { add(point); });
    }
    return dmd_solid_volume(corners_.data(), faceSizes_.data(), faceSizes_.size());
  }

  vtkDataSet* mesh_;
  Positions positions_;
  std::vector<Outline> outlines_{VTK_NUMBER_OF_CELL_TYPES};
  std::vector<double> corners_;
  std::vector<size_t> faceSizes_;
  vtkNew<vtkIdList> stream_;
};

void measureCells(vtkDataSet* mesh, int dimension, double* sizes) {
  // A blanked cell may come back at a later step, and a grid would give it no type.
  const int gridType = gridDimensions(mesh) ? std::array{VTK_LINE, VTK_PIXEL, VTK_VOXEL}[dimension - 1]
                       : mesh->IsA("vtkExplicitStructuredGrid") ? VTK_HEXAHEDRON
                                                                : VTK_EMPTY_CELL;
  Ruler ruler(mesh);
  std::vector<int> dimensions(VTK_NUMBER_OF_CELL_TYPES, -1);
  forEachCell(mesh, [&](vtkIdType cell, const vtkIdType* points, vtkIdType count) {
    const int type = gridType != VTK_EMPTY_CELL ? gridType : mesh->GetCellType(cell);
    if (dimensions.at(type) < 0) {
      dimensions[type] = vtkCellTypes::GetDimension(type);
    }
    sizes[cell] = dimensions[type] == dimension ? ruler.size(cell, type, points, count) : 0;
  });
}

} // namespace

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
  if (auto* surface = vtkPolyData::SafeDownCast(mesh)) {
    return surface->GetNumberOfPolys() + surface->GetNumberOfStrips() > 0 ? 2
                                                                          : surface->GetNumberOfLines() > 0;
  }
  int dimension = 0;
  int previous = VTK_EMPTY_CELL;
  for (vtkIdType cell = 0, count = mesh->GetNumberOfCells(); cell < count && dimension < 3; ++cell) {
    if (const int type = mesh->GetCellType(cell); type != previous) {
      dimension = std::max(dimension, vtkCellTypes::GetDimension(type));
      previous = type;
    }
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
