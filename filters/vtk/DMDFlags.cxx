#include "DMDFlags.h"

#include "DMDBlocks.h"
#include "DMDCells.h"
#include "DMDError.h"

#include <vtkBitArray.h>
#include <vtkCharArray.h>
#include <vtkDataSetAttributes.h>
#include <vtkHyperTreeGrid.h>
#include <vtkUnsignedCharArray.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace dmd {
namespace {

template <typename Test> Flags flagsWhere(size_t count, const Test& test) {
  Flags flags(count);
  unsigned char* flag = flags.data();
  for (size_t element = 0; element < count; ++element) {
    flag[element] = test(element);
  }
  return count > 0 && std::memchr(flag, 0, count) ? std::move(flags) : Flags();
}

vtkDataArray* flagArray(vtkDataObject* block, int association, const std::string& name) {
  vtkAbstractArray* found = findArray(block, association, name);
  auto* array = vtkDataArray::SafeDownCast(found);
  if (found && (!array || array->GetNumberOfComponents() != 1 ||
                static_cast<size_t>(array->GetNumberOfTuples()) != elementCount(block, association))) {
    fail(DMD_BAD_INPUT, "The mask \"", name, "\" must hold one number for each point, cell or row.");
  }
  return array;
}

Flags nonZero(vtkDataArray* array) {
  if (!array) {
    return {};
  }
  const size_t count = array->GetNumberOfTuples();
  if (array->GetArrayType() == vtkAbstractArray::AoSDataArrayTemplate) {
    switch (array->GetDataType()) {
      vtkTemplateMacro(return flagsWhere(count, [values = static_cast<VTK_TT*>(array->GetVoidPointer(0))](
                                                    size_t i) { return std::fabs(values[i]) > 0; }));
    }
  }
  return flagsWhere(count, [array](size_t i) { return std::abs(array->GetComponent(i, 0)) > 0; });
}

Flags withoutGhostBits(vtkDataObject* block, int association, unsigned char bits) {
  auto* ghosts = vtkUnsignedCharArray::SafeDownCast(
      flagArray(block, association, vtkDataSetAttributes::GhostArrayName()));
  if (!ghosts) {
    return {};
  }
  return flagsWhere(ghosts->GetNumberOfTuples(),
                    [values = ghosts->GetPointer(0), bits](size_t i) { return (values[i] & bits) == 0; });
}

int opposite(int association) {
  return association == vtkDataObject::POINT ? vtkDataObject::CELL : vtkDataObject::POINT;
}

// From cells to points, or from points to cells.
Flags carry(const Flags& source, vtkDataObject* block, int association) {
  auto* mesh = vtkDataSet::SafeDownCast(block);
  if (!mesh || source.empty()) {
    return {};
  }
  Flags flags(elementCount(block, association));
  forEachCell(mesh, [&](vtkIdType cell, const vtkIdType* points, vtkIdType count) {
    if (association == vtkDataObject::CELL) {
      flags[cell] = std::all_of(points, points + count, [&](vtkIdType point) { return source[point]; });
    } else if (source[cell]) {
      std::for_each(points, points + count, [&](vtkIdType point) { flags[point] = 1; });
    }
  });
  return flags;
}

} // namespace

void intersect(Flags& flags, const Flags& others) {
  if (flags.empty()) {
    flags = others;
  } else if (!others.empty()) {
    std::transform(flags.begin(), flags.end(), others.begin(), flags.begin(), std::bit_and<>());
  }
}

Flags owned(vtkDataObject* block, int association) {
  return withoutGhostBits(block, association,
                          association == vtkDataObject::CELL
                              ? vtkDataSetAttributes::DUPLICATECELL | vtkDataSetAttributes::REFINEDCELL
                              : vtkDataSetAttributes::DUPLICATEPOINT);
}

Flags unblanked(vtkDataObject* block, int association) {
  const bool cells = association == vtkDataObject::CELL;
  Flags flags = withoutGhostBits(
      block, association, cells ? +vtkDataSetAttributes::HIDDENCELL : +vtkDataSetAttributes::HIDDENPOINT);
  auto* trees = vtkHyperTreeGrid::SafeDownCast(block);
  if (cells && trees && trees->HasMask()) {
    intersect(flags, flagsWhere(elementCount(block, association), [mask = trees->GetMask()](vtkIdType cell) {
                return cell >= mask->GetNumberOfTuples() || !mask->GetValue(cell);
              }));
  }
  return flags;
}

Flags inMask(vtkDataObject* block, int association, const std::string& name) {
  if (vtkDataArray* mask = flagArray(block, association, name)) {
    return nonZero(mask);
  }
  return carry(nonZero(flagArray(block, opposite(association), name)), block, association);
}

Flags Visibility::at(vtkDataObject* block, int association) {
  Flags flags = unblanked(block, association);
  if (flags.empty()) {
    Flags source = unblanked(block, opposite(association));
    if (source != source_) {
      carried_ = carry(source, block, association);
      source_ = std::move(source);
    }
    flags = carried_;
  }
  intersect(flags, nonZero(flagArray(block, association, "vtkValidPointMask")));
  return flags;
}

} // namespace dmd
