#include "DMDLayout.h"

namespace dmd {

void Layout::describe() {
  for (const Quantity& quantity : quantities_) {
    coreArrays_.push_back({quantity.name.c_str(), static_cast<size_t>(quantity.components), quantity.type});
  }
  for (const Piece& piece : pieces_) {
    corePieces_.push_back({piece.quantity, piece.tuples, piece.weights, piece.repeated});
  }
  for (const std::string& channel : channels_) {
    coreChannels_.push_back(channel.c_str());
  }
  core_ = {coreArrays_.data(), coreArrays_.size(), corePieces_.data(), corePieces_.size(),
           channels_.empty() ? nullptr : coreChannels_.data()};
}

} // namespace dmd
