#include "DMDRefinement.h"

#include "DMDBlocks.h"
#include "DMDExchange.h"

#include <vtkCellData.h>
#include <vtkOverlappingAMR.h>
#include <vtkUniformGrid.h>
#include <vtkUnsignedCharArray.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace dmd {
namespace {

struct Patch {
  unsigned int level;
  std::array<double, 6> bounds;
};

void markCovered(vtkImageData* grid, const std::vector<Patch>& patches, unsigned int level) {
  std::array<double, 6> own{};
  grid->GetBounds(own.data());
  std::array<int, 3> cells{};
  grid->GetCellDims(cells.data());
  vtkNew<vtkUnsignedCharArray> ghosts;
  ghosts->DeepCopy(grid->GetCellGhostArray() ? grid->GetCellGhostArray() : grid->AllocateCellGhostArray());
  unsigned char* flags = ghosts->GetPointer(0);
  for (const Patch& patch : patches) {
    // The first and one past the last cell along each axis.
    std::array<vtkIdType, 6> range{};
    bool covers = patch.level > level;
    for (int end = 0; end < 6 && covers; ++end) {
      const int axis = end / 2;
      const double length = own[2 * axis + 1] - own[2 * axis];
      const double share = length > 0 ? (patch.bounds[end] - own[2 * axis]) / length : end % 2;
      range[end] = std::llround(std::fmin(std::fmax(share, 0), 1) * cells[axis]);
      covers = end % 2 == 0 || range[end - 1] < range[end];
    }
    for (vtkIdType k = range[4]; covers && k < range[5]; ++k) {
      for (vtkIdType j = range[2]; j < range[3]; ++j) {
        for (vtkIdType i = range[0]; i < range[1]; ++i) {
          flags[(k * cells[1] + j) * cells[0] + i] |= vtkDataSetAttributes::REFINEDCELL;
        }
      }
    }
  }
  ghosts->SetName(vtkDataSetAttributes::GhostArrayName());
  grid->GetCellData()->AddArray(ghosts);
}

template <typename Visit> void forEachGrid(vtkOverlappingAMR* amr, const Visit& visit) {
  for (unsigned int level = 0; level < amr->GetNumberOfLevels(); ++level) {
    for (unsigned int index = 0; index < amr->GetNumberOfDataSets(level); ++index) {
      if (vtkImageData* grid = amr->GetDataSet(level, index); grid && grid->GetNumberOfCells() > 0) {
        visit(grid, level, index);
      }
    }
  }
}

} // namespace

vtkSmartPointer<vtkDataObject> markRefinedCells(vtkMultiProcessController* controller, vtkDataObject* data) {
  if (!data->IsA("vtkOverlappingAMR")) {
    return data;
  }
  const auto amr = vtk::TakeSmartPointer(vtkOverlappingAMR::SafeDownCast(data)->NewInstance());
  copyBlocks(data, amr);
  std::vector<Patch> own;
  forEachGrid(amr, [&](vtkImageData*, unsigned int level, unsigned int index) {
    own.push_back({level, {}});
    amr->GetBounds(level, index, own.back().bounds.data());
  });
  std::vector<Patch> patches;
  for (const std::vector<Patch>& list : fromAllRanks(controller, own)) {
    patches.insert(patches.end(), list.begin(), list.end());
  }
  forEachGrid(amr, [&](vtkImageData* grid, unsigned int level, unsigned int) {
    if (rankCount(controller) > 1 || !grid->GetCellGhostArray()) {
      markCovered(grid, patches, level);
    }
  });
  return amr;
}

} // namespace dmd
