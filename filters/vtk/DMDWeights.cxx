#include "DMDWeights.h"

#include "DMDBlocks.h"
#include "DMDCellSizes.h"
#include "DMDCells.h"
#include "DMDError.h"
#include "DMDExchange.h"
#include "DMDSharedPlaces.h"

#include <vtkDataSetAttributes.h>

#include <algorithm>

namespace dmd {
namespace {

void keepOnly(const Flags& flags, std::vector<double>& values) {
  for (size_t element = 0; element < flags.size(); ++element) {
    values[element] = flags[element] ? values[element] : 0;
  }
}

bool anyWeight(const std::vector<Weights>& blocks) {
  return std::any_of(blocks.begin(), blocks.end(), [](const Weights& weights) {
    return std::any_of(weights.values.begin(), weights.values.end(), [](double value) { return value > 0; });
  });
}

// The copies of one place.
struct Place {
  Copy* first;
  Copy* last;
  Copy* begin() const { return first; }
  Copy* end() const { return last; }
};

// A ghost's values may be stale, so its share of the weight goes to the owner.
void handOverGhosts(const Place& place) {
  Copy* owner = std::find_if(place.begin(), place.end(), [](const Copy& copy) { return !copy.ghost; });
  for (Copy& copy : place) {
    if (copy.ghost) {
      if (owner != place.end()) {
        owner->weight += copy.weight;
      }
      copy.weight = 0;
    }
  }
}

bool sameBlock(const Copy& a, const Copy& b) {
  return a.rank == b.rank && a.block == b.block;
}

int holderCount(const Place& place) {
  int count = 0;
  const Copy* previous = nullptr;
  for (const Copy& copy : place) {
    if (copy.weight > 0) {
      count += !previous || !sameBlock(*previous, copy);
      previous = &copy;
    }
  }
  return count;
}

// What the copies of a place hold of its weight when they meet.
enum class Holding { share, whole, presence };

class Scales {
public:
  Scales(dmd_context& context, vtkMultiProcessController* controller,
         const std::vector<vtkDataObject*>& blocks, const Weighting& weighting)
      : context_(context), controller_(controller), blocks_(blocks), weighting_(weighting) {}

  std::vector<Weights> weigh() {
    const bool points = weighting_.association == vtkDataObject::POINT;
    for (int dimension = weighting_.uniform ? 0 : 3; dimension >= 0; --dimension) {
      const bool present =
          dimension == 0 || std::any_of(blocks_.begin(), blocks_.end(), [&](vtkDataObject* block) {
            return highestCellDimension(block) >= dimension;
          });
      if (!onAnyRank(controller_, present)) {
        continue;
      }
      std::vector<Weights> weights = points && dimension == 0 ? countPoints() : weighCells(dimension);
      if (points) {
        agree(context_, [&] { finishPoints(weights, dimension > 0); });
        share(weights, vtkDataObject::POINT, dimension > 0 ? Holding::share : Holding::presence);
      }
      if (onAnyRank(controller_, anyWeight(weights))) {
        return weights;
      }
    }
    fail(DMD_BAD_INPUT, "Nothing is left to fit: every value is a ghost",
         weighting_.maskArray.empty()
             ? "."
             : text(" or lies where MaskArray \"", weighting_.maskArray, "\" is 0."));
  }

private:
  std::vector<Weights> countPoints() const {
    std::vector<Weights> weights(blocks_.size());
    agree(context_, [&] {
      for (size_t index = 0; index < blocks_.size(); ++index) {
        weights[index].values.assign(elementCount(blocks_[index], vtkDataObject::POINT), 1);
      }
    });
    return weights;
  }

  // Cells, or the rows of a table. Dimension 0 counts each as 1.
  std::vector<Weights> weighCells(int dimension) const {
    const bool forPoints = weighting_.association == vtkDataObject::POINT;
    const int association = forPoints ? +vtkDataObject::CELL : weighting_.association;
    std::vector<Weights> weights(blocks_.size());
    bool unmarkedOverlap = false;
    agree(context_, [&] {
      for (size_t index = 0; index < blocks_.size(); ++index) {
        vtkDataObject* block = blocks_[index];
        auto& [values, mask, repeated] = weights[index];
        values =
            dimension > 0 ? cellSizes(block, dimension) : std::vector(elementCount(block, association), 1.0);
        keepOnly(owned(block, association), values);
        if (!forPoints || !findArray(block, vtkDataObject::POINT, weighting_.maskArray)) {
          mask = inMask(block, association, weighting_.maskArray);
          keepOnly(mask, values);
        }
        if (forPoints && unblanked(block, vtkDataObject::POINT).empty()) {
          keepOnly(unblanked(block, vtkDataObject::CELL), values);
        }
        // A solver that marks only its ghost points leaves the cells between them in two places.
        unmarkedOverlap |= !findArray(block, vtkDataObject::CELL, vtkDataSetAttributes::GhostArrayName()) &&
                           !owned(block, vtkDataObject::POINT).empty();
      }
    });
    if (onAnyRank(controller_, unmarkedOverlap)) {
      share(weights, vtkDataObject::CELL, Holding::whole);
    }
    return weights;
  }

  void finishPoints(std::vector<Weights>& weights, bool fromCells) const {
    for (size_t index = 0; index < blocks_.size(); ++index) {
      auto& [values, mask, repeated] = weights[index];
      if (fromCells) {
        std::vector<double> shares(elementCount(blocks_[index], vtkDataObject::POINT));
        const double* sizes = values.data();
        forEachCell(vtkDataSet::SafeDownCast(blocks_[index]),
                    [&](vtkIdType cell, const vtkIdType* points, vtkIdType count) {
                      const double share = sizes[cell] / std::max<vtkIdType>(count, 1);
                      std::for_each(points, points + count, [&](vtkIdType point) { shares[point] += share; });
                    });
        values = std::move(shares);
      }
      repeated.clear();
      mask = inMask(blocks_[index], vtkDataObject::POINT, weighting_.maskArray);
      keepOnly(mask, values);
    }
  }

  // Every copy that is not a ghost keeps a share of its place's weight, so nothing is lost where coincident
  // points hold different values, as on the two sides of a baffle.
  void share(std::vector<Weights>& weights, int association, Holding holding) const {
    std::vector<Flags> owners;
    owners.reserve(blocks_.size());
    std::vector<WeighedBlock> weighed;
    agree(context_, [&] {
      for (size_t index = 0; index < blocks_.size(); ++index) {
        owners.push_back(owned(blocks_[index], association));
        weighed.push_back({blocks_[index], &weights[index].values, &owners.back()});
      }
    });
    std::vector<Copy> copies = sharedPlaces(context_, controller_, weighed, association);
    agree(context_, [&] {
      Copy* const end = copies.data() + copies.size();
      for (Copy* first = copies.data(); first != end;) {
        Copy* last = std::find_if(first, end, [&](const Copy& copy) { return copy.place != first->place; });
        settle({first, last}, holding, weights);
        first = last;
      }
      for (size_t index = 0; index < blocks_.size(); ++index) {
        keepOnly(owners[index], weights[index].values);
      }
    });
  }

  void settle(const Place& place, Holding holding, std::vector<Weights>& weights) const {
    handOverGhosts(place);
    const int holders = holderCount(place);
    const Copy* counted = nullptr;
    for (const Copy& copy : place) {
      if (copy.weight == 0) {
        continue;
      }
      counted = counted ? counted : &copy;
      if (copy.rank != ownRank(controller_)) {
        continue;
      }
      auto& [values, mask, repeated] = weights[copy.block];
      const double whole = holding == Holding::presence ? 1 : copy.weight;
      values[copy.element] = holding == Holding::share ? copy.weight : whole / holders;
      if (!sameBlock(copy, *counted)) {
        repeated.resize(values.size());
        repeated[copy.element] = 1;
      }
    }
  }

  dmd_context& context_;
  vtkMultiProcessController* controller_;
  const std::vector<vtkDataObject*>& blocks_;
  const Weighting& weighting_;
};

} // namespace

std::vector<Weights> weigh(dmd_context& context, vtkMultiProcessController* controller,
                           const std::vector<vtkDataObject*>& blocks, const Weighting& weighting) {
  return Scales(context, controller, blocks, weighting).weigh();
}

} // namespace dmd
