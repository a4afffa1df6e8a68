// Reading whole inputs into a series.
#include "DMDSeries.h"

#include "DMDBlocks.h"
#include "DMDError.h"
#include "DMDTableLayout.h"

#include <algorithm>

namespace dmd {
namespace {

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
    vtkSmartPointer<vtkDataObject> first;
    agree(host_.world(), [&] { first = deepCopy(data); });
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

} // namespace dmd
