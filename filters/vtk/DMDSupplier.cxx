#include "DMDSupplier.h"

#include "DMDBlocks.h"
#include "DMDError.h"
#include "DMDTables.h"

#include <cmath>
#include <utility>

namespace dmd {

bool Supplier::Step::answers(const dmd_request& request) const {
  return data != nullptr && input == request.input &&
         (time == request.time || (std::isnan(time) && std::isnan(request.time)));
}

const dmd_data* Supplier::fetch(const dmd_request& request) {
  // Otherwise the last step's arrays would need memory beside the next one's.
  step_.reset();
  if (request.need == DMD_NEEDS_MODES) {
    holdings_ = {};
  }
  // A producer may communicate, but has finished doing so when it returns.
  const dmd_data* lent = nullptr;
  if (request.need == DMD_NEEDS_TABLE) {
    vtkSmartPointer<vtkTable> part;
    agree(host_.context(), [&] {
      part = vtkTable::SafeDownCast(pull(request));
      if (part == nullptr) {
        fail(DMD_BAD_INPUT, "A table was expected as ", request.step, ".");
      }
    });
    agree(host_.context(), [&] { lent = lend(wholeTable(host_.controller(), part), request); });
  } else {
    agree(host_.context(), [&] { lent = lend(pull(request), request); });
  }
  return lent;
}

vtkSmartPointer<vtkDataObject> Supplier::pull(const dmd_request& request) {
  if (copied_.answers(request) && request.need != DMD_NEEDS_SURVEY) {
    return std::exchange(copied_, {}).data;
  }
  if (!last_.answers(request)) {
    const Input& input = inputs_[request.input];
    last_ = {};
    last_ = {request.input, request.time, input.pull(request.time, host_.controller())};
    if (last_.data == nullptr) {
      fail(DMD_BAD_INPUT, "Could not read ", request.step, ".");
    }
    if (auto* table = vtkTable::SafeDownCast(last_.data); table && request.need != DMD_NEEDS_MODES) {
      last_.data = readTable(table, input.producer(), host_.context());
    }
  }
  // The producer may write its next step over this one.
  if (request.again) {
    copied_ = {request.input, request.time, deepCopy(last_.data)};
  }
  return last_.data;
}

const dmd_data* Supplier::lend(vtkDataObject* data, const dmd_request& request) {
  const Input& input = inputs_[request.input];
  if (request.need == DMD_NEEDS_MODES) {
    holdings_ = {copyGeometry(data), std::make_unique<Loan>(data, input.producer(), request)};
    return holdings_.modes->data();
  }
  if (request.need == DMD_NEEDS_TABLE) {
    if (input.port() == 0) {
      holdings_.geometry = vtkSmartPointer<vtkTable>::New();
    }
    return tables_.emplace_back(data, input.producer(), request).data();
  }
  if (request.need == DMD_NEEDS_FIRST_STEP) {
    holdings_.geometry = keepGeometry(data);
  }
  return step_.emplace(data, input.producer(), request).data();
}

} // namespace dmd
