#include "DMDSharedPlaces.h"

#include "DMDCells.h"
#include "DMDError.h"
#include "DMDExchange.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

namespace dmd {
namespace {

using Position = std::array<double, 3>;

// Past this many blocks a rank is described by one box, so that no work grows with the square of the blocks.
constexpr size_t maxBoxes = 256;

struct Box {
  static constexpr double far = std::numeric_limits<double>::infinity();
  Position low{far, far, far};
  Position high{-far, -far, -far};

  void add(const Box& other) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], other.low[axis]);
      high[axis] = std::max(high[axis], other.high[axis]);
    }
  }

  bool meets(const Box& other, double margin) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (!(low[axis] - margin <= other.high[axis] && other.low[axis] - margin <= high[axis])) {
        return false;
      }
    }
    return true;
  }
};

// Positions that differ by rounding, as those of two images with different origins do, share a lattice cell.
class Lattice {
public:
  explicit Lattice(const Box& whole) : origin_(whole.low) {
    for (int axis = 0; axis < 3; ++axis) {
      pitch_ = std::max(pitch_, std::ldexp(whole.high[axis] - whole.low[axis], -31));
    }
  }

  double margin() const { return 2 * pitch_; }

  std::array<uint32_t, 3> place(const Position& position) const {
    // The offset keeps round fractions of the whole away from the lattice's walls.
    constexpr double offset = 0.381966;
    std::array<uint32_t, 3> cell{};
    for (int axis = 0; axis < 3; ++axis) {
      cell[axis] = static_cast<uint32_t>(
          std::fmin(std::fmax((position[axis] - origin_[axis]) / pitch_ + offset, 0), 4e9));
    }
    return cell;
  }

private:
  Position origin_;
  double pitch_ = std::numeric_limits<double>::min();
};

template <typename Visit> void forEachPosition(vtkDataSet* mesh, int association, const Visit& visit) {
  const Positions positions(mesh);
  if (association == vtkDataObject::POINT) {
    for (vtkIdType point = 0, count = mesh->GetNumberOfPoints(); point < count; ++point) {
      visit(point, positions[point]);
    }
    return;
  }
  forEachCell(mesh, [&](vtkIdType cell, const vtkIdType* points, vtkIdType count) {
    Position centre{};
    for (vtkIdType corner = 0; corner < count; ++corner) {
      const Position position = positions[points[corner]];
      for (int axis = 0; axis < 3; ++axis) {
        centre[axis] += position[axis] / count;
      }
    }
    visit(cell, centre);
  });
}

std::vector<Box> boxesOf(const std::vector<WeighedBlock>& blocks) {
  std::vector<Box> boxes(blocks.size());
  for (size_t block = 0; block < blocks.size(); ++block) {
    if (auto* mesh = vtkDataSet::SafeDownCast(blocks[block].block)) {
      const double* bounds = mesh->GetBounds();
      boxes[block] = {{bounds[0], bounds[2], bounds[4]}, {bounds[1], bounds[3], bounds[5]}};
    }
  }
  return boxes;
}

Box hull(const std::vector<Box>& boxes) {
  Box whole;
  for (const Box& box : boxes) {
    whole.add(box);
  }
  return whole;
}

// The boxes of this rank and of its partners: the ranks whose hulls meet its own.
struct Surroundings {
  std::map<int, std::vector<Box>> boxes;
  Lattice lattice;
};

Surroundings surroundings(vtkMultiProcessController* controller, const std::vector<Box>& own) {
  const int self = ownRank(controller);
  const auto all = fromAllRanks(controller, own.size() > maxBoxes ? std::vector{hull(own)} : own);
  std::vector<Box> hulls(all.size());
  std::transform(all.begin(), all.end(), hulls.begin(), hull);
  Surroundings near{{}, Lattice(hull(hulls))};
  for (size_t rank = 0; rank < all.size(); ++rank) {
    if (hulls[rank].meets(hulls[self], near.lattice.margin())) {
      near.boxes[static_cast<int>(rank)] = all[rank];
    }
  }
  return near;
}

// Adds the block's copies to the list of every rank that may share them, and to this rank's own.
void collect(const WeighedBlock& source, const Box& bounds, Copy copy, int association, bool skipOwnBox,
             const Surroundings& near, std::map<int, std::vector<Copy>>& lists) {
  const double margin = near.lattice.margin();
  std::vector<std::pair<int, Box>> overlaps;
  for (const auto& [rank, boxes] : near.boxes) {
    for (size_t index = 0; index < boxes.size(); ++index) {
      if (!(skipOwnBox && rank == copy.rank && index == copy.block) && boxes[index].meets(bounds, margin)) {
        overlaps.emplace_back(rank, boxes[index]);
      }
    }
  }
  if (overlaps.empty()) {
    return;
  }
  forEachPosition(vtkDataSet::SafeDownCast(source.block), association,
                  [&](vtkIdType element, const Position& at) {
                    int served = -1;
                    for (const auto& [rank, box] : overlaps) {
                      if (rank == served || !box.meets({at, at}, margin)) {
                        continue;
                      }
                      if (served < 0) {
                        copy.place = near.lattice.place(at);
                        copy.element = element;
                        copy.ghost = !holds(*source.owned, element);
                        copy.weight = (*source.weights)[element];
                        if (copy.ghost && copy.weight == 0) {
                          return;
                        }
                        lists[copy.rank].push_back(copy);
                      }
                      if (rank != copy.rank) {
                        lists[rank].push_back(copy);
                      }
                      served = rank;
                    }
                  });
}

} // namespace

std::vector<Copy> sharedPlaces(dmd_context& context, vtkMultiProcessController* controller,
                               const std::vector<WeighedBlock>& blocks, int association) {
  if (rankCount(controller) == 1 && blocks.size() < 2) {
    return {};
  }
  const int self = ownRank(controller);
  const std::vector<Box> own = boxesOf(blocks);
  const Surroundings near = surroundings(controller, own);
  std::map<int, std::vector<Copy>> lists;
  agree(context, [&] {
    for (size_t block = 0; block < blocks.size(); ++block) {
      const Copy origin{{}, 0, self, static_cast<uint32_t>(block), 0, 0};
      collect(blocks[block], own[block], origin, association, own.size() <= maxBoxes, near, lists);
    }
  });

  std::vector<Copy> copies = std::move(lists[self]);
  std::map<int, size_t> incoming;
  size_t filled = copies.size();
  size_t total = filled;
  for (const auto& [rank, boxes] : near.boxes) {
    if (rank != self) {
      const size_t outgoing = lists[rank].size();
      trade(controller, rank, &outgoing, sizeof outgoing, &incoming[rank], sizeof outgoing);
      total += incoming[rank];
    }
  }
  agree(context, [&] { copies.resize(total); });
  for (const auto& [rank, count] : incoming) {
    trade(controller, rank, lists[rank].data(), lists[rank].size() * sizeof(Copy), copies.data() + filled,
          count * sizeof(Copy));
    filled += count;
  }
  std::sort(copies.begin(), copies.end(), [](const Copy& a, const Copy& b) {
    return std::tie(a.place[2], a.place[1], a.place[0], a.rank, a.block, a.element) <
           std::tie(b.place[2], b.place[1], b.place[0], b.rank, b.block, b.element);
  });
  return copies;
}

} // namespace dmd
