// What the core needs from ParaView: the other ranks, a progress bar and somewhere to send warnings.
#ifndef DMDHost_h
#define DMDHost_h

#include "dmd/context.h"

#include <chrono>

class vtkAlgorithm;
class vtkMultiProcessController;

namespace dmd {

// For one execution of a filter. Making it does not communicate.
class Host {
public:
  explicit Host(vtkAlgorithm* filter);
  ~Host();
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  // nullptr on one rank.
  vtkMultiProcessController* controller() const { return controller_; }
  dmd_context& context() { return context_; }

private:
  // Observers of the filter run in these, and no exception of theirs may unwind through C.
  static bool advance(void* host, double fraction) noexcept;
  static void warn(void* host, const char* message) noexcept;

  vtkAlgorithm* filter_;
  vtkMultiProcessController* controller_ = nullptr;
  dmd_context context_{};
  double shown_ = 0;
  std::chrono::steady_clock::time_point shownAt_ = std::chrono::steady_clock::now();
};

} // namespace dmd

#endif
