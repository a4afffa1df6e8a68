#include "DMDTableLayout.h"

#include "DMDColumns.h"
#include "DMDError.h"
#include "DMDExchange.h"
#include "DMDFlags.h"
#include "DMDTimeColumn.h"

#include <vtkStringArray.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_map>

namespace dmd {
namespace {

std::string columnNames(vtkTable* table) {
  constexpr size_t longest = 400;
  std::string names;
  for (vtkIdType index = 0; index < table->GetNumberOfColumns() && names.size() < longest; ++index) {
    const char* name = table->GetColumnName(index);
    names += text(index ? ", " : "", '"', name ? name : "", '"');
  }
  return names.empty() ? "none" : names.substr(0, 2 * longest);
}

vtkAbstractArray* namedColumn(vtkTable* table, const std::string& name, const char* property) {
  for (const bool exact : {true, false}) {
    for (vtkIdType index = 0; index < table->GetNumberOfColumns(); ++index) {
      const char* own = table->GetColumnName(index);
      if (own && (exact ? own == name : trimmed(own) == trimmed(name))) {
        return table->GetColumn(index);
      }
    }
  }
  fail(DMD_BAD_SETTING, "The table has no column \"", name, "\" for ", property,
       ". Its columns are: ", columnNames(table), ".");
}

std::string ownSpelling(vtkTable* table, const std::string& name, const char* property) {
  return name.empty() ? "" : namedColumn(table, name, property)->GetName();
}

bool isBlank(vtkAbstractArray* column) {
  auto* numbers = vtkDataArray::SafeDownCast(column);
  for (vtkIdType row = 0; row < column->GetNumberOfTuples(); ++row) {
    if (numbers ? !std::isnan(numbers->GetComponent(row, 0)) : !isMissing(cellText(column, row))) {
      return false;
    }
  }
  return true;
}

bool numbersRows(vtkAbstractArray* column) {
  const std::string name = column->GetName();
  return (trimmed(name).empty() || hasWord(name, {"index", "id", "row", "step", "timestep", "frame", "sample",
                                                  "iteration", "unnamed"})) &&
         countsSteps(column);
}

// Labels each row with its run, in order of first appearance.
std::vector<size_t> runLabels(vtkAbstractArray* column, const std::vector<size_t>& rows, size_t rowCount) {
  std::vector<size_t> runs(rowCount);
  std::unordered_map<std::string, size_t> labels;
  auto* numbers = vtkDataArray::SafeDownCast(column);
  for (const size_t row : rows) {
    std::string label;
    if (!numbers) {
      label = trimmed(cellText(column, row));
    } else if (static_cast<vtkIdType>(row) < numbers->GetNumberOfTuples()) {
      const double number = numbers->GetComponent(row, 0);
      label.assign(reinterpret_cast<const char*>(&number), std::isnan(number) ? 0 : sizeof number);
    }
    if (label.empty()) {
      fail(DMD_BAD_INPUT, "RunColumn \"", column->GetName(), "\" is empty in row ", row + 1,
           ". Give every row its run.");
    }
    runs[row] = labels.try_emplace(label, labels.size()).first->second;
  }
  return runs;
}

// Without a time column a row's time is its place in its run. Rows without data keep their place.
std::vector<double> countedTimes(const std::vector<size_t>& rows, const std::vector<size_t>& runs) {
  std::vector<double> times(runs.size());
  std::unordered_map<size_t, double> next;
  for (size_t index = 0; index < rows.size(); ++index) {
    const size_t row = rows[index];
    const bool continues = index > 0 && runs[rows[index - 1]] == runs[row];
    times[row] = continues ? times[rows[index - 1]] + (row - rows[index - 1]) : next[runs[row]];
    next[runs[row]] = times[row] + 1;
  }
  return times;
}

// A table's columns as numbers, in the table's order of rows.
struct Sheet {
  std::vector<std::vector<double>> channels;
  std::vector<double> times;
  std::vector<size_t> runs;

  bool hasData(size_t row) const {
    return std::any_of(channels.begin(), channels.end(),
                       [row](const auto& values) { return !std::isnan(values[row]); });
  }

  bool sameValues(size_t a, size_t b) const {
    return std::none_of(channels.begin(), channels.end(),
                        [=](const auto& values) { return std::islessgreater(values[a], values[b]); });
  }
};

// Of rows with the same time the last counts, as after a restart.
Rows arrange(const Sheet& sheet, std::vector<size_t> order, const std::string& timeColumn) {
  const auto earlier = [&](size_t a, size_t b) {
    return std::tie(sheet.runs[a], sheet.times[a]) < std::tie(sheet.runs[b], sheet.times[b]);
  };
  if (!std::is_sorted(order.begin(), order.end(), earlier)) {
    std::stable_sort(order.begin(), order.end(), earlier);
  }
  Rows rows;
  rows.channelCount = sheet.channels.size();
  rows.values.reserve(order.size() * rows.channelCount);
  size_t conflicts = 0;
  std::string firstConflict;
  for (size_t index = 0; index < order.size(); ++index) {
    const size_t row = order[index];
    if (index + 1 < order.size() && !earlier(row, order[index + 1])) {
      if (!sheet.sameValues(row, order[index + 1]) && conflicts++ == 0) {
        firstConflict = text("Rows ", row + 1, " and ", order[index + 1] + 1, " have the same \"", timeColumn,
                             "\" and different values");
      }
      continue;
    }
    rows.times.push_back(sheet.times[row]);
    rows.runs.push_back(sheet.runs[row]);
    rows.runCount = sheet.runs[row] + 1;
    for (const std::vector<double>& values : sheet.channels) {
      rows.values.push_back(values[row]);
    }
  }
  if (2 * conflicts > rows.times.size()) {
    fail(DMD_BAD_INPUT, firstConflict, "; ", conflicts,
         " rows repeat a time in this way. If the table holds "
         "several runs, set RunColumn; otherwise set TimeColumn to a column that tells the rows apart.");
  }
  if (conflicts > 0) {
    rows.warnings.push_back(
        text(firstConflict, ". The later row counts, at all ", conflicts, " such repeats."));
  }
  return rows;
}

} // namespace

TableLayout::TableLayout(vtkTable* first, const Selection& selection) {
  if (first->GetNumberOfRows() == 0) {
    fail(DMD_BAD_INPUT, "The table has no rows. Its columns are: ", columnNames(first), ".");
  }
  runColumn_ = ownSpelling(first, selection.runColumn, "RunColumn");
  maskColumn_ = ownSpelling(first, selection.maskArray, "MaskArray");
  std::vector<std::string> columns;
  for (const std::string& name : selection.columns) {
    const std::string own = namedColumn(first, name, "Columns")->GetName();
    if (std::find(columns.begin(), columns.end(), own) == columns.end()) {
      columns.push_back(own);
    }
  }
  std::vector<std::string> taken = columns;
  for (const std::string& name : {runColumn_, maskColumn_}) {
    if (!name.empty()) {
      taken.push_back(name);
    }
  }
  vtkAbstractArray* time = selection.timeColumn.empty()
                               ? findTimeColumn(first, taken)
                               : namedColumn(first, selection.timeColumn, "TimeColumn");
  timed_ = time != nullptr;
  timeColumn_ = timed_ ? time->GetName() : "";

  bool allFloat = true;
  for (const std::string& name : columns.empty() ? defaultColumns(first) : columns) {
    vtkAbstractArray* column = namedColumn(first, name, "Columns");
    addChannels(column);
    allFloat &= column->GetDataType() == VTK_FLOAT;
  }
  if (channels_.empty()) {
    fail(DMD_BAD_INPUT, "The table has no numeric column to decompose. Its columns are: ", columnNames(first),
         timed_ ? text(", and \"", timeColumn_, "\" is taken as the time.") : ".");
  }

  vtkNew<vtkStringArray> names;
  names->SetName("Channel");
  for (const std::string& channel : channels_) {
    names->InsertNextValue(channel);
  }
  vtkNew<vtkTable> geometry;
  geometry->AddColumn(names);
  geometry_ = geometry;
  quantities_.push_back({"Value", vtkDataObject::ROW, 1, allFloat ? DMD_FLOAT32 : DMD_FLOAT64, {}});
  pieces_.push_back({0, 0, channels_.size()});
  describe();
}

std::vector<std::string> TableLayout::defaultColumns(vtkTable* table) {
  std::vector<std::string> columns;
  for (vtkIdType index = 0; index < table->GetNumberOfColumns(); ++index) {
    vtkAbstractArray* column = table->GetColumn(index);
    const std::string name = column->GetName() ? column->GetName() : "vtk";
    const bool hasRole =
        (timed_ && name == timeColumn_) || (!name.empty() && (name == runColumn_ || name == maskColumn_));
    if (hasRole || name.rfind("vtk", 0) == 0 || isBlank(column) || holdsDates(column) ||
        holdsClockTimes(column)) {
      continue;
    }
    if (!looksNumeric(column)) {
      warnings_.push_back(text("Column \"", name, "\" holds text, and is left out."));
    } else if (numbersRows(column) || (namesTime(name) && countsSteps(column))) {
      warnings_.push_back(text("Column \"", name, "\" only counts the rows, and is left out."));
    } else if (!timed_ && index == 0 && table->GetNumberOfColumns() > 1 && alwaysRises(column)) {
      fail(DMD_BAD_INPUT, "The first column, \"", name,
           "\", rises in uneven steps, so it may be the time or a channel. Set TimeColumn to it, or list the "
           "channels in Columns.");
    } else {
      columns.push_back(name);
    }
  }
  return columns;
}

void TableLayout::addChannels(vtkAbstractArray* column) {
  const int components = column->IsNumeric() ? column->GetNumberOfComponents() : 1;
  for (int component = 0; component < components; ++component) {
    sources_.push_back({column->GetName(), component});
    channels_.push_back(components == 1 ? column->GetName() : text(column->GetName(), ":", component));
  }
}

Rows TableLayout::gather(vtkTable* table) const {
  const size_t rowCount = table->GetNumberOfRows();
  Sheet sheet;
  if (timed_) {
    sheet.times = rowTimes(table, namedColumn(table, timeColumn_, "TimeColumn"));
  }
  for (const Channel& source : sources_) {
    vtkAbstractArray* column = namedColumn(table, source.column, "Columns");
    if (source.component >= column->GetNumberOfComponents()) {
      fail(DMD_BAD_INPUT, "Column \"", source.column, "\" has fewer components than in the first table.");
    }
    sheet.channels.push_back(columnNumbers(column, source.component, rowCount));
  }

  Flags wanted = Visibility().at(table, vtkDataObject::ROW);
  intersect(wanted, inMask(table, vtkDataObject::ROW, maskColumn_));
  std::vector<size_t> order;
  for (size_t row = 0; row < rowCount; ++row) {
    if (!holds(wanted, row) || !sheet.hasData(row)) {
      continue;
    }
    if (timed_ && !std::isfinite(sheet.times[row])) {
      fail(DMD_BAD_INPUT, "Row ", row + 1, " has values, but no time in column \"", timeColumn_,
           "\". Give it a time, or remove it.");
    }
    order.push_back(row);
  }
  sheet.runs = runColumn_.empty() ? std::vector<size_t>(rowCount)
                                  : runLabels(namedColumn(table, runColumn_, "RunColumn"), order, rowCount);
  if (!timed_) {
    sheet.times = countedTimes(order, sheet.runs);
  }
  Rows rows = arrange(sheet, std::move(order), timeColumn_);
  rows.warnings.insert(rows.warnings.begin(), warnings_.begin(), warnings_.end());
  return rows;
}

} // namespace dmd
