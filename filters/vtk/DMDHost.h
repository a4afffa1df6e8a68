// What the core needs from ParaView: the other ranks, a progress bar and somewhere to send warnings.
#ifndef DMDHost_h
#define DMDHost_h

#include "dmd/context.h"

#include <chrono>
#include <functional>
#include <set>
#include <string>

class vtkAlgorithm;
class vtkMultiProcessController;

namespace dmd {

class Host {
public:
  // Does not communicate.
  explicit Host(vtkAlgorithm* filter);
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;

  // Runs one execution of the filter. If the work throws, reports one error and returns false.
  bool run(const std::function<void()>& work);

  // These hold during run(). The controller is nullptr on one rank.
  vtkMultiProcessController* controller() const { return controller_; }
  bool isRoot() const { return world_.ranks.rank == 0; }
  dmd_context& world() { return world_; }
  // For work on data that this rank holds whole.
  dmd_context& alone() { return alone_; }

  // Collective. Takes this rank's share of its node's cores; until then each of several ranks uses one
  // thread. Returns the number of ranks on the fullest node.
  int shareNode();

  // Where reading and fitting end on the progress bar.
  static constexpr double readEnd = 0.6;
  static constexpr double fitEnd = 0.9;

  // Maps the progress of the calls that follow onto this part of the bar.
  void stage(double begin, double end);

  // Shows progress within the stage, and throws if the user has asked to stop.
  void progress(double fraction);

  void warn(const std::string& message);

  // For a filter that runs at every step of a simulation: says nothing that it said before, numbers apart.
  void suppressRepeats(bool suppress);

private:
  bool advance(double fraction);
  bool isNews(std::string message);

  vtkAlgorithm* filter_;
  vtkMultiProcessController* controller_ = nullptr;
  dmd_context world_{};
  dmd_context alone_{};
  int threads_ = 1;
  double begin_ = 0;
  double end_ = 1;
  double shown_ = 0;
  std::chrono::steady_clock::time_point shownAt_;
  bool suppressRepeats_ = false;
  std::set<std::string> said_;
};

} // namespace dmd

#endif
