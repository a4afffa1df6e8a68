#include "DMDHost.h"

#include "DMDError.h"
#include "DMDNode.h"

#include <vtkAlgorithm.h>
#include <vtkMultiProcessController.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace dmd {
namespace {

// VTK reduces out of place. Going through a fixed buffer cannot fail on one rank alone.
template <int Operation> void reduce(void* controller, double* values, size_t count) {
  std::array<double, 16384> local;
  for (size_t done = 0; done < count; done += local.size()) {
    const size_t size = std::min(local.size(), count - done);
    std::copy_n(values + done, size, local.begin());
    static_cast<vtkMultiProcessController*>(controller)
        ->AllReduce(local.data(), values + done, static_cast<vtkIdType>(size), Operation);
  }
}

void broadcast(void* controller, void* bytes, size_t count, int root) {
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
  alone_.user = this;
  alone_.progress = [](void* host, double fraction) { return static_cast<Host*>(host)->advance(fraction); };
  alone_.warn = [](void* host, const char* message) { static_cast<Host*>(host)->warn(message); };
}

bool Host::run(const std::function<void()>& work) {
  vtkMultiProcessController* global = vtkMultiProcessController::GetGlobalController();
  controller_ = global != nullptr && global->GetNumberOfProcesses() > 1 ? global : nullptr;
  alone_.threads = controller_ != nullptr ? threads_ : 0;
  world_ = alone_;
  world_.ranks = ranksOf(controller_);
  stage(0, 1);
  shown_ = 0;
  shownAt_ = std::chrono::steady_clock::now();

  bool succeeded = false;
  try {
    work();
    succeeded = true;
  } catch (const std::bad_alloc&) {
    // No other rank knows of this one.
    vtkErrorWithObjectMacro(filter_, "Out of memory. Lower MemoryLimit or Rank, or select fewer arrays.");
  } catch (const std::exception& error) {
    if (isNews(error.what())) {
      vtkErrorWithObjectMacro(filter_, << error.what());
    }
  }
  // VTK leaves the flag set, and its setter would count as a change of settings.
  filter_->AbortExecute = 0;
  return succeeded;
}

int Host::shareNode() {
  const NodeShare share = dmd::shareNode(controller_);
  threads_ = world_.threads = alone_.threads = share.threads;
  return share.ranks;
}

void Host::stage(double begin, double end) {
  begin_ = begin;
  end_ = end;
}

bool Host::advance(double fraction) {
  const double total = std::max(shown_, begin_ + (end_ - begin_) * std::clamp(fraction, 0.0, 1.0));
  const auto now = std::chrono::steady_clock::now();
  // The GUI sees its abort button only during an event, so a slow stage sends them without advancing.
  if (total >= shown_ + 0.02 || now - shownAt_ > std::chrono::milliseconds(200)) {
    shown_ = total;
    shownAt_ = now;
    filter_->UpdateProgress(total);
  }
  return filter_->GetAbortExecute() == 0;
}

void Host::progress(double fraction) {
  if (!advance(fraction)) {
    fail(DMD_ABORTED, "Aborted by the user.");
  }
}

void Host::warn(const std::string& message) {
  if (isNews(message)) {
    vtkWarningWithObjectMacro(filter_, << message);
  }
}

void Host::suppressRepeats(bool suppress) {
  suppressRepeats_ = suppress;
  if (!suppress) {
    said_.clear();
  }
}

bool Host::isNews(std::string message) {
  const auto inNumber = [](char c) { return std::strchr("0123456789.+-e", c) != nullptr; };
  message.erase(std::remove_if(message.begin(), message.end(), inNumber), message.end());
  return isRoot() && (!suppressRepeats_ || said_.insert(message).second);
}

} // namespace dmd
