// Collective steps that the set-up of a layout needs. Without a controller there is one rank.
#ifndef DMDExchange_h
#define DMDExchange_h

#include <vtkCommunicator.h>
#include <vtkMultiProcessController.h>

#include <vector>

namespace dmd {

inline int rankCount(vtkMultiProcessController* controller) {
  return controller ? controller->GetNumberOfProcesses() : 1;
}

inline int ownRank(vtkMultiProcessController* controller) {
  return controller ? controller->GetLocalProcessId() : 0;
}

inline bool onAnyRank(vtkMultiProcessController* controller, bool condition) {
  const int own = condition;
  int any = own;
  if (rankCount(controller) > 1) {
    controller->AllReduce(&own, &any, 1, vtkCommunicator::MAX_OP);
  }
  return any != 0;
}

// Each rank's list of plain items.
template <typename Item>
std::vector<std::vector<Item>> fromAllRanks(vtkMultiProcessController* controller,
                                            const std::vector<Item>& own) {
  const int size = rankCount(controller);
  if (size == 1) {
    return {own};
  }
  const vtkIdType ownBytes = own.size() * sizeof(Item);
  std::vector<vtkIdType> bytes(size);
  controller->AllGather(&ownBytes, bytes.data(), 1);
  std::vector<vtkIdType> offsets(size + 1);
  for (int rank = 0; rank < size; ++rank) {
    offsets[rank + 1] = offsets[rank] + bytes[rank];
  }
  std::vector<Item> all(offsets[size] / sizeof(Item));
  controller->AllGatherV(reinterpret_cast<const char*>(own.data()), reinterpret_cast<char*>(all.data()),
                         ownBytes, bytes.data(), offsets.data());
  std::vector<std::vector<Item>> lists;
  lists.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    lists.emplace_back(all.begin() + offsets[rank] / sizeof(Item),
                       all.begin() + offsets[rank + 1] / sizeof(Item));
  }
  return lists;
}

// Trades bytes with one other rank. No rank waits for ever if each takes its partners in rising order.
inline void trade(vtkMultiProcessController* controller, int partner, const void* sent, size_t sentBytes,
                  void* received, size_t receivedBytes) {
  constexpr int tag = 7461;
  for (const bool lowerSends : {true, false}) {
    const bool sending = lowerSends == (ownRank(controller) < partner);
    if (sending && sentBytes > 0) {
      controller->Send(static_cast<const char*>(sent), sentBytes, partner, tag);
    } else if (!sending && receivedBytes > 0) {
      controller->Receive(static_cast<char*>(received), receivedBytes, partner, tag);
    }
  }
}

} // namespace dmd

#endif
