#include "DMDSeries.h"

#include "DMDCsv.h"
#include "DMDError.h"
#include "DMDNode.h"
#include "DMDTableLayout.h"

#include <vtkAlgorithm.h>
#include <vtkInformation.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace dmd {
namespace {

constexpr int inSituDirections = 32;
// The rest is left for the reader, the mode fields and their rendering.
constexpr double safeShareOfMemory = 0.5;

auto tied(const ReadSettings& s) {
  return std::tie(s.selection, s.fillValues, s.window.ends, s.stride, s.memoryLimit, s.directions,
                  s.logarithmic, s.accumulate, s.windowSteps);
}

std::string inputName(size_t run, size_t runCount) {
  return runCount > 1 ? text("input ", run + 1) : "the input";
}

std::string stepName(size_t step, double time, size_t run, size_t runCount) {
  return text("step ", step, " (time ", time, ")", runCount > 1 ? " of " + inputName(run, runCount) : "");
}

[[noreturn]] void failEmptyWindow(const TimeWindow& window, const std::string& input,
                                  const std::vector<double>& times) {
  const auto [first, last] = std::minmax_element(times.begin(), times.end());
  fail(DMD_BAD_SETTING, "TimeWindow [", window.ends[0], ", ", window.ends[1], "] holds no step of ", input,
       ", whose times run from ", *first, " to ", *last, ". Widen it, or set it to [0, 0] for all steps.");
}

// The times that an input offers. Every rank has the same.
std::vector<double> timesToRead(const Input& input, const TimeWindow& window, const std::string& name) {
  const std::vector<double> listed = input.times();
  if (listed.empty()) {
    fail(DMD_TOO_FEW_STEPS, "There are no time steps in ", name,
         ". Open a time series, or a table whose rows are times.");
  }
  std::vector<double> times = distinctTimes(listed, window);
  if (times.empty()) {
    failEmptyWindow(window, name, listed);
  }
  return times;
}

bool hasRowsAsTimes(const Input& input) {
  return vtkTable::SafeDownCast(input.data()) != nullptr && input.times().size() < 2;
}

// The rows of a table that the window and the stride keep.
std::vector<size_t> rowsToRead(const Rows& rows, const ReadSettings& settings) {
  const double gap = usualGap(rows.times);
  std::vector<size_t> kept;
  for (size_t row = 0, inRun = 0; row < rows.times.size(); ++row) {
    if (row > 0 && rows.runs[row] != rows.runs[row - 1]) {
      inRun = 0;
    }
    if (settings.window.holds(rows.times[row], gap) && inRun++ % settings.stride == 0) {
      kept.push_back(row);
    }
  }
  return kept;
}

} // namespace

bool ReadSettings::operator==(const ReadSettings& other) const {
  return tied(*this) == tied(other);
}

Series::Series(Host& host, ReadSettings settings, int rank)
    : host_(host), settings_(std::move(settings)), rank_(rank), selection_(settings_.selection) {}

void Series::read(const std::vector<Input>& inputs) {
  if (std::all_of(inputs.begin(), inputs.end(), hasRowsAsTimes)) {
    readTables(inputs);
    return;
  }
  std::vector<std::vector<double>> runs;
  size_t steps = 0;
  agree(host_.world(), [&] {
    for (const Input& input : inputs) {
      runs.push_back(timesToRead(input, settings_.window, inputName(runs.size(), inputs.size())));
      steps += (runs.back().size() - 1) / settings_.stride + 1;
    }
    if (steps > DMD_MAX_STEPS) {
      fail(DMD_BAD_INPUT, "The input has ", steps, " steps, and the limit is ", DMD_MAX_STEPS,
           ". Raise Stride or narrow TimeWindow.");
    }
  });
  for (size_t run = 0; run < runs.size(); ++run) {
    readRun(inputs[run], runs[run], run, runs.size(), steps);
  }
}

void Series::readRun(const Input& input, const std::vector<double>& times, size_t run, size_t runCount,
                     size_t expectedSteps) {
  // Messages count steps as ParaView's time slider does.
  const std::vector<double> all = distinctTimes(input.times(), {});
  const size_t offset = std::lower_bound(all.begin(), all.end(), times.front()) - all.begin();
  const auto name = [&](size_t step) { return stepName(offset + step, times[step], run, runCount); };

  vtkSmartPointer<vtkDataObject> data = pull(input, times.front(), name(0));
  if (selection_.pointArrays.empty() && selection_.cellArrays.empty() && selection_.columns.empty()) {
    // The default is an array that changes. The producer still holds the second step when its turn comes,
    // but may have written it over the first.
    const auto first = vtk::TakeSmartPointer(data->NewInstance());
    agree(host_.world(), [&] { first->DeepCopy(data); });
    const size_t second = std::min<size_t>(settings_.stride, times.size() - 1);
    selection_ = MeshLayout::withDefault(host_.controller(), first, pull(input, times[second], name(second)),
                                         selection_);
    data = first;
  }

  // Solvers often write their initial state without the arrays that they derive.
  size_t step = 0;
  std::string absent;
  while (step + 1 < times.size()) {
    const std::string lacking = MeshLayout::absentArray(host_.controller(), data, selection_);
    if (lacking.empty()) {
      break;
    }
    absent = lacking;
    agree(host_.world(), [&] { host_.progress(0); });
    ++step;
    data = pull(input, times[step], name(step));
  }
  if (basis_ == nullptr) {
    startMesh(data, name(step), expectedSteps);
  }

  for (const size_t first = step; step < times.size(); step += settings_.stride) {
    const std::string current = name(step);
    if (step != first) {
      data = pull(input, times[step], current);
    }
    const double share = Host::readEnd / static_cast<double>(expectedSteps);
    const double done = share * static_cast<double>(dmd_basis_step_count(basis()));
    host_.stage(done, done + share);
    append(data, times[step], run, current);
    if (step == first && first > 0) {
      host_.warn(text("The array \"", absent, "\" is absent before ", current, ", so the ",
                      first > 1 ? text(first, " leading steps are") : "leading step is", " left out."));
    }
  }
}

void Series::readTables(const std::vector<Input>& inputs) {
  std::vector<vtkSmartPointer<vtkTable>> tables;
  for (const Input& input : inputs) {
    const auto data = pull(input, std::nullopt, inputName(tables.size(), inputs.size()));
    tables.push_back(wholeTable(host_.controller(), vtkTable::SafeDownCast(data)));
  }

  std::vector<Rows> rows;
  std::vector<std::vector<size_t>> kept;
  size_t steps = 0;
  agree(host_.world(), [&] {
    auto layout = std::make_unique<TableLayout>(tables.front(), selection_);
    for (vtkTable* table : tables) {
      rows.push_back(layout->gather(table));
      kept.push_back(rowsToRead(rows.back(), settings_));
      if (kept.back().empty() && !rows.back().times.empty()) {
        failEmptyWindow(settings_.window, inputName(rows.size() - 1, tables.size()), rows.back().times);
      }
      steps += kept.back().size();
    }
    const dmd_layout& core = *layout->core();
    selection_.columns.assign(core.channels, core.channels + core.pieces[0].tuples);
    selection_.timeColumn = layout->timeColumn();
    layout_ = std::move(layout);
  });

  const dmd_basis_settings settings = basisSettings(steps);
  agree(host_.world(), [&] {
    createBasis(settings);
    const double share = Host::readEnd / static_cast<double>(steps);
    for (size_t table = 0, firstRun = 0, done = 0; table < rows.size(); firstRun += rows[table++].runCount) {
      const Rows& from = rows[table];
      for (const size_t row : kept[table]) {
        host_.stage(share * static_cast<double>(done), share * static_cast<double>(done + 1));
        if (done++ % 64 == 0) {
          host_.progress(0);
        }
        const dmd_values values = from.row(row);
        check(context(),
              dmd_basis_append(&context(), basis(), &values, from.times[row], firstRun + from.runs[row]));
      }
      for (const std::string& warning : from.warnings) {
        host_.warn(warning);
      }
    }
  });
}

bool Series::accumulate(const Input& input, std::optional<double> time, const std::string& checkpoint) {
  time = input.stepAt(time);
  const vtkSmartPointer<vtkDataObject> data = pull(input, time, "the current step");
  if (vtkInformation* stamps = data->GetInformation(); stamps->Has(vtkDataObject::DATA_TIME_STEP())) {
    time = stamps->Get(vtkDataObject::DATA_TIME_STEP());
  }
  // A rank without data may have no stamp.
  double now = time.value_or(-std::numeric_limits<double>::infinity());
  if (const dmd_ranks& ranks = host_.world().ranks; ranks.size > 1) {
    ranks.maximum(ranks.user, &now, 1);
  }
  if (!std::isfinite(now)) {
    fail(DMD_BAD_INPUT, "The input has no time, which Accumulate needs. Update the filter at a time.");
  }
  if (lastSeen_ && now <= *lastSeen_) {
    return false;
  }
  if (lastSeen_ && input.stepsBetween(*lastSeen_, now) > 0) {
    host_.warn("Steps of the input went by without an update of the filter, and are missing from the fit. "
               "Update it at every step.");
  }
  const double gap = now - lastSeen_.value_or(now);
  lastSeen_ = now;
  const std::string step = stepName(seen_++, now, 0, 1);
  if (!settings_.window.holds(now, gap)) {
    return false;
  }

  if (basis_ == nullptr) {
    if (const std::string absent = MeshLayout::absentArray(host_.controller(), data, selection_);
        !absent.empty()) {
      host_.warn(text("The array \"", absent, "\" is absent. Steps are left out until it appears."));
      return false;
    }
    startMesh(data, step, 0);
    if (!checkpoint.empty()) {
      auto restored = std::move(basis_);
      check(context(), dmd_basis_restore(&context(), restored.get(), checkpoint.c_str()));
      basis_ = std::move(restored);
      toSkip_ = dmd_basis_step_count(basis()) > 0 ? settings_.stride - 1 : 0;
    }
  }
  if (now <= dmd_basis_last_time(basis())) {
    return false;
  }
  if (toSkip_ > 0) {
    --toSkip_;
    return false;
  }
  toSkip_ = settings_.stride - 1;
  host_.stage(0, 0);
  append(data, now, 0, step);
  return true;
}

vtkSmartPointer<vtkDataObject> Series::pull(const Input& input, std::optional<double> time,
                                            const std::string& step) {
  vtkSmartPointer<vtkDataObject> data;
  // The producer may communicate, but has finished doing so when it returns.
  agree(host_.world(), [&] {
    data = input.pull(time, host_.controller());
    if (data == nullptr) {
      fail(DMD_BAD_INPUT, "Could not read ", step, ".");
    }
    if (auto* table = vtkTable::SafeDownCast(data)) {
      data = checkedTable(table, input.producer());
    }
  });
  return data;
}

void Series::startMesh(vtkDataObject* first, const std::string& step, size_t expectedSteps) {
  auto layout = std::make_unique<MeshLayout>(host_.world(), host_.controller(), first, selection_, step);
  mesh_ = layout.get();
  layout_ = std::move(layout);
  selection_.pointArrays = selection_.cellArrays = selection_.columns = {};
  for (const Quantity& quantity : layout_->quantities()) {
    auto& names = quantity.association == vtkDataObject::POINT  ? selection_.pointArrays
                  : quantity.association == vtkDataObject::CELL ? selection_.cellArrays
                                                                : selection_.columns;
    names.push_back(quantity.name);
  }
  createBasis(basisSettings(expectedSteps));
}

dmd_basis_settings Series::basisSettings(size_t expectedSteps) {
  const int ranksOnNode = host_.shareNode();
  dmd_basis_settings settings{};
  settings.directions = settings_.directions;
  double bytes = settings_.memoryLimit * 1024 * 1024;
  if (settings_.accumulate) {
    // Nothing here may depend on the state of the machine, or a restarted run would not match.
    if (bytes == 0 && settings.directions == 0) {
      settings.directions = std::max(inSituDirections, rank_);
    }
    settings.window_steps = settings_.windowSteps;
  } else if (bytes == 0) {
    double negated = -safeShareOfMemory * static_cast<double>(availableMemory());
    if (const dmd_ranks& ranks = host_.world().ranks; ranks.size > 1) {
      ranks.maximum(ranks.user, &negated, 1);
    }
    bytes = std::max(-negated, 1.0);
  }
  settings.memory_limit = static_cast<size_t>(std::min(std::ceil(bytes / ranksOnNode), 1e18));
  settings.expected_rank = rank_;
  settings.expected_steps = expectedSteps;
  settings.logarithmic = settings_.logarithmic;
  settings.fill_values = settings_.fillValues.data();
  settings.fill_value_count = settings_.fillValues.size();
  return settings;
}

void Series::createBasis(const dmd_basis_settings& settings) {
  dmd_basis* basis = nullptr;
  check(context(), dmd_basis_create(&context(), layout_->core(), &settings, &basis));
  basis_.reset(basis);
}

void Series::append(vtkDataObject* data, double time, size_t run, const std::string& step) {
  Snapshot snapshot;
  agree(context(), [&] {
    host_.progress(0);
    snapshot = mesh_->gather(data, step);
  });
  check(context(), dmd_basis_append(&context(), basis(), snapshot.pieces.data(), time, run));
}

} // namespace dmd
