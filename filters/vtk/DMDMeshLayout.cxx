#include "DMDMeshLayout.h"

#include "DMDArrayChoice.h"
#include "DMDBlocks.h"
#include "DMDColumns.h"
#include "DMDError.h"
#include "DMDExchange.h"
#include "DMDFields.h"
#include "DMDRefinement.h"

#include <vtkDataSetAttributes.h>

#include <algorithm>
#include <cstring>

namespace dmd {
namespace {

std::vector<size_t> filled(const std::vector<vtkDataObject*>& leaves) {
  std::vector<size_t> indices;
  for (size_t block = 0; block < leaves.size(); ++block) {
    if (elementCount(leaves[block], vtkDataObject::POINT) ||
        elementCount(leaves[block], vtkDataObject::CELL) || elementCount(leaves[block], vtkDataObject::ROW)) {
      indices.push_back(block);
    }
  }
  return indices;
}

bool sameIds(vtkDataObject* first, vtkDataObject* block, int association) {
  vtkDataSetAttributes* attributes = first->GetAttributes(association);
  vtkSmartPointer<vtkDataArray> before = attributes ? attributes->GetGlobalIds() : nullptr;
  vtkSmartPointer<vtkDataArray> now = block->GetAttributes(association)->GetGlobalIds();
  return !before || !now || before->GetDataType() != now->GetDataType() ||
         before->GetNumberOfValues() != now->GetNumberOfValues() ||
         std::memcmp(contiguous(before).data, contiguous(now).data,
                     now->GetNumberOfValues() * now->GetDataTypeSize()) == 0;
}

constexpr const char* resampleAdvice =
    " The mesh must stay the same: resample the series onto one mesh, or narrow TimeWindow.";

} // namespace

std::string MeshLayout::absentArray(vtkMultiProcessController* controller, vtkDataObject* data,
                                    const Selection& selection) {
  return Inventory(controller, data, selection, false).absent();
}

Selection MeshLayout::withDefault(vtkMultiProcessController* controller, vtkDataObject* first,
                                  vtkDataObject* second, Selection selection) {
  if (selection.pointArrays.empty() && selection.cellArrays.empty() && selection.columns.empty()) {
    Inventory inventory(controller, second, selection, true);
    inventory.compareWith(Inventory(controller, first, selection, true));
    for (const auto& [association, name] : inventory.defaults()) {
      (association == vtkDataObject::POINT  ? selection.pointArrays
       : association == vtkDataObject::CELL ? selection.cellArrays
                                            : selection.columns)
          .push_back(name);
    }
  }
  return selection;
}

MeshLayout::MeshLayout(dmd_context& context, vtkMultiProcessController* controller, vtkDataObject* first,
                       const Selection& selection, const std::string& step)
    : maskArray_(selection.maskArray) {
  quantities_ = Inventory(controller, first, selection, true).choose(step);
  const vtkSmartPointer<vtkDataObject> marked = markRefinedCells(controller, first);
  const std::vector<vtkDataObject*> leaves = blocks(marked);
  agree(context, [&] {
    geometry_ = keepGeometry(marked);
    firstBlocks_ = blocks(geometry_);
    filledBlocks_ = filled(leaves);
    addPieces(leaves);
  });
  weighPieces(context, controller, leaves, selection.uniformWeights);
  describe();
}

void MeshLayout::addPieces(const std::vector<vtkDataObject*>& leaves) {
  for (size_t index = 0; index < quantities_.size(); ++index) {
    const Quantity& quantity = quantities_[index];
    for (const size_t block : filledBlocks_) {
      const size_t tuples = elementCount(leaves[block], quantity.association);
      if (tuples > 0 && findArray(leaves[block], quantity.association, quantity.name)) {
        pieces_.push_back({index, block, tuples});
      }
    }
  }
}

void MeshLayout::weighPieces(dmd_context& context, vtkMultiProcessController* controller,
                             const std::vector<vtkDataObject*>& leaves, bool uniform) {
  std::vector<vtkDataObject*> weighed;
  auto piece = pieces_.begin();
  for (size_t index = 0; index < quantities_.size(); ++index) {
    std::vector<vtkDataObject*> holders;
    for (auto next = piece; next != pieces_.end() && next->quantity == index; ++next) {
      holders.push_back(leaves[next->block]);
    }
    const int association = quantities_[index].association;
    if (index == 0 || association != quantities_[index - 1].association ||
        onAnyRank(controller, holders != weighed)) {
      weights_.push_back(weigh(context, controller, holders, {association, uniform, maskArray_}));
      weighed = holders;
    }
    for (const Weights& weights : weights_.back()) {
      piece->weights = weights.values.data();
      piece->repeated = weights.repeated.empty() ? nullptr : weights.repeated.data();
      watches_.push_back({&weights.mask, {}});
      ++piece;
    }
  }
}

void MeshLayout::checkBlocks(const std::vector<vtkDataObject*>& leaves, const std::string& step) const {
  const std::vector<size_t> now = filled(leaves);
  if (now == filledBlocks_) {
    return;
  }
  if (now.empty()) {
    fail(DMD_BAD_INPUT, "The input is empty at ", step, ". Check that step's file, or narrow TimeWindow.");
  }
  fail(DMD_BAD_INPUT, "The blocks change at ", step, ": ", now.size(), " hold data where ",
       filledBlocks_.size(), now.size() == filledBlocks_.size() ? " others" : "", " did at the first step.",
       resampleAdvice);
}

vtkSmartPointer<vtkDataArray> MeshLayout::arrayOf(const Piece& piece, vtkDataObject* block,
                                                  const std::string& step) const {
  const Quantity& quantity = quantities_[piece.quantity];
  const char* element = elementName(quantity.association);
  const auto refuse = [&](const auto&... fault) {
    fail(DMD_BAD_INPUT, "The ", element, " array \"", quantity.name, '"',
         firstBlocks_.size() > 1 ? text(" of block ", piece.block) : "", fault...);
  };
  const size_t count = elementCount(block, quantity.association);
  if (count != piece.tuples) {
    refuse(" cannot be followed: the ", element, " count changes from ", piece.tuples, " to ", count, " at ",
           step, ".", resampleAdvice);
  }
  if (!sameIds(firstBlocks_[piece.block], block, quantity.association)) {
    refuse(" cannot be followed: the global ids of its ", element, "s change at ", step, ".", resampleAdvice);
  }
  vtkAbstractArray* found = findArray(block, quantity.association, quantity.name);
  if (!found) {
    refuse(" is absent at ", step, ". Select an array that every step has, or narrow TimeWindow.");
  }
  vtkSmartPointer<vtkDataArray> array = vtkDataArray::SafeDownCast(found);
  if (!array && quantity.association == vtkDataObject::ROW) {
    const std::vector<double> values = columnNumbers(found, 0, count, " at " + step);
    array = newArray(quantity.name, count, 1);
    std::copy(values.begin(), values.end(), static_cast<double*>(array->GetVoidPointer(0)));
  }
  if (!array) {
    refuse(" does not hold numbers at ", step, ".");
  } else if (array->GetNumberOfComponents() != quantity.components) {
    refuse(" changes from ", quantity.components, " to ", array->GetNumberOfComponents(), " components at ",
           step, ". Narrow TimeWindow to steps that agree.");
  } else if (static_cast<size_t>(array->GetNumberOfTuples()) != count) {
    refuse(" has ", array->GetNumberOfTuples(), " values for ", count, " ", element, "s at ", step,
           ". Check that step's file.");
  }
  return array;
}

Snapshot MeshLayout::gather(vtkDataObject* data, const std::string& step) const {
  const std::vector<vtkDataObject*> leaves = blocks(data);
  checkBlocks(leaves, step);
  Snapshot snapshot;
  for (size_t index = 0; index < pieces_.size(); ++index) {
    const Piece& piece = pieces_[index];
    vtkDataObject* block = leaves[piece.block];
    snapshot.arrays.push_back(arrayOf(piece, block, step));
    snapshot.pieces.push_back(contiguous(snapshot.arrays.back()));

    const int association = quantities_[piece.quantity].association;
    Flags valid = watches_[index].visibility.at(block, association);
    // The first step's mask set the weights. What leaves the mask later is a gap.
    Flags mask = inMask(block, association, maskArray_);
    const Flags& firstMask = *watches_[index].firstMask;
    if (!mask.empty() && mask != firstMask) {
      for (size_t element = 0; element < mask.size(); ++element) {
        mask[element] |= !holds(firstMask, element);
      }
      intersect(valid, mask);
    }
    if (!valid.empty()) {
      snapshot.pieces.back().valid = snapshot.flags.emplace_back(std::move(valid)).data();
    }
  }
  return snapshot;
}

} // namespace dmd
