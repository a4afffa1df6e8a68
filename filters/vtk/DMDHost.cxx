#include "DMDHost.h"

#include <vtkAlgorithm.h>
#include <vtkMultiProcessController.h>

#include <algorithm>
#include <array>

namespace dmd {
namespace {

// VTK reduces out of place. Going through a fixed buffer cannot fail on one rank alone.
template <int Operation> void reduce(void* controller, double* values, size_t count) noexcept {
  std::array<double, 16384> local;
  for (size_t done = 0; done < count; done += local.size()) {
    const size_t size = std::min(local.size(), count - done);
    std::copy_n(values + done, size, local.begin());
    static_cast<vtkMultiProcessController*>(controller)
        ->AllReduce(local.data(), values + done, static_cast<vtkIdType>(size), Operation);
  }
}

void broadcast(void* controller, void* bytes, size_t count, int root) noexcept {
  constexpr size_t largestMessage = size_t{1} << 30U;
  for (size_t done = 0; done < count; done += largestMessage) {
    static_cast<vtkMultiProcessController*>(controller)
        ->Broadcast(static_cast<char*>(bytes) + done,
                    static_cast<vtkIdType>(std::min(largestMessage, count - done)), root);
  }
}

dmd_ranks ranksOf(vtkMultiProcessController* controller) {
  if (controller == nullptr) {
    return {};
  }
  return {controller->GetLocalProcessId(), controller->GetNumberOfProcesses(), controller,
          reduce<vtkCommunicator::SUM_OP>, reduce<vtkCommunicator::MAX_OP>,    broadcast};
}

} // namespace

Host::Host(vtkAlgorithm* filter) : filter_(filter) {
  vtkMultiProcessController* global = vtkMultiProcessController::GetGlobalController();
  controller_ = global != nullptr && global->GetNumberOfProcesses() > 1 ? global : nullptr;
  context_.ranks = ranksOf(controller_);
  context_.user = this;
  context_.progress = advance;
  context_.warn = warn;
}

Host::~Host() {
  // VTK leaves the flag set, and its setter would count as a change of settings.
  filter_->AbortExecute = 0;
}

bool Host::advance(void* host, double fraction) noexcept try {
  Host& self = *static_cast<Host*>(host);
  const auto now = std::chrono::steady_clock::now();
  // The GUI sees its abort button only during an event, so a slow stage sends them without advancing.
  if (fraction >= self.shown_ + 0.02 || now - self.shownAt_ > std::chrono::milliseconds(200)) {
    self.shown_ = fraction;
    self.shownAt_ = now;
    self.filter_->UpdateProgress(fraction);
  }
  return self.filter_->GetAbortExecute() == 0;
} catch (...) {
  return false;
}

void Host::warn(void* host, const char* message) noexcept try {
  vtkWarningWithObjectMacro(static_cast<Host*>(host)->filter_, << message);
} catch (...) {
  // A warning is about a result that is still right.
  return;
}

} // namespace dmd
