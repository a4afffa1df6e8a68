// Decides when a filter reads its input and when it solves.
#ifndef DMDCache_h
#define DMDCache_h

#include "DMDSolution.h"

namespace dmd {

struct Settings {
  ReadSettings read;
  dmd_settings common{};
  int solveEvery = 0;
  std::string checkpoint;
  vtkTimeStamp changed; // any of these, or of the method's own

  std::function<dmd_status(dmd_context*, dmd_basis*, dmd_model**)> fit;
  std::function<void(vtkFieldData*)> recordOwn;
  std::function<void()> releaseOutputs;
  bool draws = false;
};

// Collective when there is work to do, and silent otherwise, because the executive may repeat an update on
// some ranks only.
class Cache {
public:
  Cache(Host& host, const Settings& settings) : host_(host), settings_(settings) {}

  // Serves an update of the pipeline. Returns nullptr while an accumulating filter has nothing to show.
  const Solution* update(const std::vector<Input>& inputs, std::optional<double> time);

  // Takes a step that Catalyst delivers, which costs no solve unless SolveEvery says so. Updates that follow
  // within the step come from extractors, and get a solve.
  void deliver(const std::vector<Input>& inputs, double time);

private:
  void refresh(const std::vector<Input>& inputs);
  bool takeStep(const Input& input, std::optional<double> time);
  size_t stepCount() const;
  void dropSolution();
  void solve();
  void fit();

  Host& host_;
  const Settings& settings_;

  std::unique_ptr<Series> series_;
  std::vector<Input::Source> sources_;
  std::vector<vtkMTimeType> versions_;

  std::optional<Solution> solution_;
  vtkMTimeType solvedAt_ = 0;
  size_t solvedSteps_ = 0;
  size_t deliveredSteps_ = 0;
};

} // namespace dmd

#endif
