#include "DMDCache.h"

#include "DMDError.h"
#include "DMDRecords.h"

#include <cmath>

namespace dmd {
namespace {

void requireRange(const char* name, double value, double least, double most = HUGE_VAL) {
  if (!(value >= least && value <= most)) {
    fail(DMD_BAD_SETTING, name, " is ", value, ", but must be ",
         most < HUGE_VAL ? text("from ", least, " to ", most) : text("at least ", least), ".");
  }
}

// Before the input is read, which may take hours.
void checkSettings(const Settings& settings, size_t inputCount) {
  const ReadSettings& read = settings.read;
  requireRange("Rank", settings.common.rank, 0, DMD_MAX_RANK);
  requireRange("Delays", settings.common.delays, 0, DMD_MAX_DELAYS);
  requireRange("TimeStep", settings.common.time_step, 0);
  requireRange("The end of TimeWindow", read.window.ends[1], read.window.ends[0]);
  requireRange("Stride", read.stride, 1);
  requireRange("MemoryLimit", read.memoryLimit, 0);
  requireRange("Directions", read.directions, 0, DMD_MAX_DIRECTIONS);
  requireRange("WindowSteps", read.windowSteps, 0, DMD_MAX_STEPS);
  requireRange("SolveEvery", settings.solveEvery, 0);
  if (read.accumulate && inputCount > 1) {
    fail(DMD_BAD_SETTING, "Accumulate follows one input, but there are ", inputCount,
         ". Give each a filter of its own.");
  }
}

void recordSettings(vtkFieldData* record, const Series& series, const dmd_settings& common) {
  const Selection& selection = series.selection();
  recordTexts(record, "PointArrays", selection.pointArrays);
  recordTexts(record, "CellArrays", selection.cellArrays);
  recordTexts(record, "Columns", selection.columns);
  for (const auto& [name, value] : {std::pair{"TimeColumn", selection.timeColumn},
                                    {"RunColumn", selection.runColumn},
                                    {"MaskArray", selection.maskArray}}) {
    if (!value.empty()) {
      recordTexts(record, name, {value});
    }
  }
  recordChoice(record, "Weighting", selection.uniformWeights, {"Volume", "Uniform"});
  recordChoice(record, "Scaling", common.unscaled, {"Automatic", "Unscaled"});
  recordNumbers(record, "SubtractMean", {static_cast<double>(common.subtract_mean)});
  const ReadSettings& read = series.settings();
  recordNumbers(record, "FillValues", read.fillValues);
  recordNumbers(record, "TimeWindow", {read.window.ends.begin(), read.window.ends.end()});
  recordNumbers(record, "Stride", {static_cast<double>(read.stride)});
}

} // namespace

const Solution* Cache::update(const std::vector<Input>& inputs, std::optional<double> time) {
  refresh(inputs);
  bool due = !solution_;
  if (settings_.read.accumulate) {
    due = takeStep(inputs.front(), time) ||
          (stepCount() != solvedSteps_ && (settings_.solveEvery == 0 || stepCount() == deliveredSteps_));
  }
  if (due || solvedAt_ != settings_.changed) {
    solve();
  }
  return solution_ ? &*solution_ : nullptr;
}

void Cache::deliver(const std::vector<Input>& inputs, double time) {
  refresh(inputs);
  const bool due = takeStep(inputs.front(), time);
  deliveredSteps_ = stepCount();
  if (due) {
    solve();
  }
}

void Cache::refresh(const std::vector<Input>& inputs) {
  const bool accumulating = settings_.read.accumulate;
  host_.suppressRepeats(accumulating);
  checkSettings(settings_, inputs.size());
  // While steps are accumulated, a change upstream is the next step.
  if (series_ != nullptr && series_->settings() == settings_.read && sources_ == sources(inputs) &&
      (accumulating || versions_ == versions(inputs))) {
    return;
  }
  dropSolution();
  series_.reset();
  solvedAt_ = solvedSteps_ = deliveredSteps_ = 0;
  auto series = std::make_unique<Series>(host_, settings_.read, settings_.common.rank);
  if (!accumulating) {
    series->read(inputs);
  }
  series_ = std::move(series);
  sources_ = sources(inputs);
  // After the read, because some readers modify themselves as they go.
  versions_ = versions(inputs);
}

// Returns whether SolveEvery calls for a solve.
bool Cache::takeStep(const Input& input, std::optional<double> time) {
  return series_->accumulate(input, time, settings_.checkpoint) && settings_.solveEvery > 0 &&
         stepCount() % settings_.solveEvery == 0;
}

size_t Cache::stepCount() const {
  return series_->basis() != nullptr ? dmd_basis_step_count(series_->basis()) : 0;
}

// The old fields go first, so that two sets never need memory together.
void Cache::dropSolution() {
  if (solution_) {
    solution_.reset();
    settings_.releaseOutputs();
  }
}

void Cache::solve() {
  dropSolution();
  solvedAt_ = settings_.changed;
  solvedSteps_ = stepCount();
  const bool accumulating = settings_.read.accumulate;
  if (accumulating && solvedSteps_ == 0) {
    return;
  }
  std::optional<Error> failure;
  try {
    fit();
  } catch (const Error& error) {
    failure = error;
  }
  // The checkpoint follows the fit, which may reorder the basis, and is written even if the fit fails.
  if (accumulating && !settings_.checkpoint.empty()) {
    check(host_.world(), dmd_basis_save(&host_.world(), series_->basis(), settings_.checkpoint.c_str()));
  }
  if (!failure || (accumulating && failure->status == DMD_TOO_FEW_STEPS)) {
    return;
  }
  // That may have struck while the basis was being rewritten.
  if (!accumulating && failure->status == DMD_NO_MEMORY) {
    series_.reset();
  }
  throw Error(*failure);
}

void Cache::fit() {
  Model model(nullptr, dmd_model_destroy);
  host_.stage(Host::readEnd, Host::fitEnd);
  agree(host_.world(), [&] { host_.progress(0); });
  // Ranks that each fit a table alone may still be stopped apart.
  agree(host_.world(), [&] {
    dmd_model* fitted = nullptr;
    check(series_->context(), settings_.fit(&series_->context(), series_->basis(), &fitted));
    model.reset(fitted);
  });
  const auto record = vtkSmartPointer<vtkFieldData>::New();
  recordSettings(record, *series_, settings_.common);
  settings_.recordOwn(record);
  host_.stage(Host::fitEnd, 1);
  agree(host_.world(), [&] { host_.progress(0); });
  solution_.emplace(host_, *series_, std::move(model), record, settings_.draws);
}

} // namespace dmd
