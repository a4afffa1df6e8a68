#include "DMDTimeColumn.h"

#include "DMDColumns.h"
#include "DMDError.h"

#include <vtkDataArray.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <ctime>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <regex>

namespace dmd {
namespace {

constexpr double secondsPerDay = 86400;

// Reads ISO 8601 from left to right. Each method takes its part off the front.
class Stamp {
public:
  explicit Stamp(std::string_view cell) : rest_(trimmed(cell)) {}

  // Seconds since 1970 for a date with or without a time, or since midnight for a time alone.
  std::optional<double> seconds(bool clockOnly) {
    double total = clockOnly ? 0 : date();
    if (clockOnly || !rest_.empty()) {
      take("T ");
      total += clock();
      total -= zone();
    }
    return good_ && rest_.empty() ? std::optional(total) : std::nullopt;
  }

private:
  bool take(std::string_view letters) {
    const bool found = !rest_.empty() && letters.find(rest_[0]) != std::string_view::npos;
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  bool atDigit() const { return !rest_.empty() && std::isdigit(static_cast<unsigned char>(rest_[0])); }

  int number(int width, int low, int high) {
    int value = 0;
    good_ &= atDigit();
    for (; width > 0 && atDigit(); --width) {
      value = 10 * value + rest_[0] - '0';
      rest_.remove_prefix(1);
    }
    good_ &= low <= value && value <= high;
    return value;
  }

  double date() {
    const size_t before = rest_.size();
    std::tm date{};
    date.tm_year = number(4, 1, 9999) - 1900;
    good_ &= before - rest_.size() == 4;
    take("-/.");
    date.tm_mon = number(2, 1, 12) - 1;
    take("-/.");
    const int day = date.tm_mday = rest_.empty() ? 1 : number(2, 1, 31);
    const auto seconds = static_cast<double>(timegm(&date));
    good_ &= date.tm_mday == day; // timegm turns 30 February into March
    return seconds;
  }

  double clock() {
    double seconds = 3600 * number(2, 0, 24);
    for (const int unit : {60, 1}) {
      if (take(":") || atDigit()) {
        seconds += unit * number(2, 0, 60);
      }
    }
    if (take(".,")) {
      for (double place = 0.1; atDigit(); place /= 10) {
        seconds += place * number(1, 0, 9);
      }
    }
    return seconds;
  }

  double zone() {
    take(" ");
    if (rest_ == "Z" || rest_ == "UTC" || rest_ == "GMT") {
      rest_ = {};
    }
    return take("+") ? clock() : take("-") ? -clock() : 0;
  }

  std::string_view rest_;
  bool good_ = true;
};

bool mostCellsMatch(vtkAbstractArray* column, const std::regex& pattern) {
  if (vtkDataArray::SafeDownCast(column)) {
    return false;
  }
  constexpr int sample = 25;
  constexpr size_t longest = 64; // std::regex recurses on each letter
  int seen = 0;
  int matches = 0;
  for (vtkIdType row = 0; row < column->GetNumberOfValues() && seen < sample; ++row) {
    const std::string cell(trimmed(cellText(column, row)).substr(0, longest));
    seen += !isMissing(cell);
    matches += std::regex_search(cell, pattern);
  }
  return 2 * matches > seen;
}

std::vector<double> parseStamps(vtkAbstractArray* column, size_t rows, bool clockOnly) {
  std::vector<double> seconds(rows, std::numeric_limits<double>::quiet_NaN());
  for (size_t row = 0; row < rows; ++row) {
    const std::string cell = cellText(column, row);
    if (isMissing(cell)) {
      continue;
    }
    const auto stamp = Stamp(cell).seconds(clockOnly);
    if (!stamp) {
      fail(DMD_BAD_INPUT, "The time column \"", column->GetName(), "\" has \"", cell.substr(0, 80),
           "\" in row ", row + 1,
           ", which is not ISO 8601. Write dates as 2024-01-31 or 2024-01-31T13:45:00, and remove any row "
           "of units or totals.");
    }
    seconds[row] = *stamp;
  }
  return seconds;
}

// Numbers such as 20240131 are dates too, if every one of them is.
std::optional<std::vector<double>> compactDates(std::vector<double> numbers) {
  for (double& number : numbers) {
    if (std::isnan(number)) {
      continue;
    }
    const std::string cell = std::abs(number) < 1e14 ? std::to_string(std::llround(number)) : "";
    const bool plausible = number == std::floor(number) && cell.size() >= 6 && cell.size() % 2 == 0 &&
                           cell > "18" && cell < "22";
    const auto stamp = plausible ? Stamp(cell).seconds(false) : std::nullopt;
    if (!stamp) {
      return std::nullopt;
    }
    number = *stamp;
  }
  return numbers;
}

// The differences between a column's numbers; none if it holds anything else.
std::vector<double> stepsOf(vtkAbstractArray* column) {
  if (holdsDates(column) || holdsClockTimes(column) || !looksNumeric(column)) {
    return {};
  }
  std::vector<double> steps = columnNumbers(column, 0, column->GetNumberOfTuples());
  steps.erase(std::remove_if(steps.begin(), steps.end(), [](double value) { return std::isnan(value); }),
              steps.end());
  std::adjacent_difference(steps.begin(), steps.end(), steps.begin());
  return {steps.begin() + !steps.empty(), steps.end()};
}

template <typename Test>
vtkAbstractArray* firstColumn(vtkTable* table, const std::vector<std::string>& taken, const Test& test) {
  for (vtkIdType index = 0; index < table->GetNumberOfColumns(); ++index) {
    vtkAbstractArray* column = table->GetColumn(index);
    if (column->GetName() && column->GetNumberOfComponents() == 1 &&
        std::find(taken.begin(), taken.end(), column->GetName()) == taken.end() && test(column)) {
      return column;
    }
  }
  return nullptr;
}

} // namespace

bool holdsDates(vtkAbstractArray* column) {
  static const std::regex date(
      R"(^\d{4}-\d\d|^\d{8}T|^\d+([-/])\w+\1\d+|^\d\d?\.\d\d?\.\d\d|^\d{4}\.\d\d?\.\d|)"
      R"(\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[-. ,]+\d)",
      std::regex::icase);
  return mostCellsMatch(column, date);
}

bool holdsClockTimes(vtkAbstractArray* column) {
  static const std::regex clock(R"(^\d+:\d\d)");
  return mostCellsMatch(column, clock);
}

bool countsSteps(vtkAbstractArray* column) {
  const std::vector<double> all = stepsOf(column);
  if (all.size() < 2) {
    return false;
  }
  std::vector<double> steps = all;
  std::nth_element(steps.begin(), steps.begin() + steps.size() / 2, steps.end());
  const double usual = steps[steps.size() / 2];
  steps.clear();
  std::copy_if(all.begin(), all.end(), std::back_inserter(steps),
               [&](double step) { return std::abs(step - usual) < 0.05 * usual; });
  // Rounding errors cancel from one step to the next, while the steps of a slowly growing channel drift.
  const size_t half = steps.size() / 2;
  const double drift = std::accumulate(steps.begin(), steps.begin() + half, 0.0) -
                       std::accumulate(steps.end() - half, steps.end(), 0.0);
  return 10 * steps.size() >= 9 * all.size() &&
         std::abs(drift) < 0.1 * usual * (1 + all.size() - steps.size());
}

bool alwaysRises(vtkAbstractArray* column) {
  const std::vector<double> steps = stepsOf(column);
  return !steps.empty() && std::all_of(steps.begin(), steps.end(), [](double step) { return step > 0; });
}

vtkAbstractArray* findTimeColumn(vtkTable* table, const std::vector<std::string>& taken) {
  using Column = vtkAbstractArray*;
  // A ramp is only taken for the time where people put the time: in front, perhaps after an unnamed index.
  Column firstNamed =
      firstColumn(table, {}, [](Column column) { return !trimmed(column->GetName()).empty(); });
  const std::initializer_list<std::function<bool(Column)>> tests{
      holdsDates, [](Column column) { return namesTime(column->GetName()); }, holdsClockTimes,
      [&](Column column) { return column == firstNamed && countsSteps(column); },
      [&](Column column) { return column == table->GetColumn(0) && countsSteps(column); }};
  for (const auto& test : tests) {
    if (Column column = firstColumn(table, taken, test)) {
      return column;
    }
  }
  return nullptr;
}

std::vector<double> rowTimes(vtkTable* table, vtkAbstractArray* column) {
  const size_t rows = table->GetNumberOfRows();
  const bool clockOnly = holdsClockTimes(column);
  std::vector<double> times;
  if (clockOnly || holdsDates(column) || !looksNumeric(column)) {
    times = parseStamps(column, rows, clockOnly);
  } else {
    times = columnNumbers(column, 0, rows);
    auto dates = compactDates(times);
    if (!dates) {
      return times;
    }
    times = std::move(*dates);
  }
  const bool wholeDays = std::none_of(
      times.begin(), times.end(), [](double time) { return std::abs(std::fmod(time, secondsPerDay)) > 0; });
  if (vtkAbstractArray* clock = wholeDays && !clockOnly ? firstColumn(table, {}, holdsClockTimes) : nullptr) {
    const std::vector<double> seconds = parseStamps(clock, rows, true);
    std::transform(times.begin(), times.end(), seconds.begin(), times.begin(), std::plus<>());
  }
  for (size_t row = 0; row < rows; ++row) {
    times[row] /= secondsPerDay;
    if (clockOnly && row > 0 && times[row] < times[row - 1] - 0.5) {
      fail(DMD_BAD_INPUT, "The time column \"", column->GetName(), "\" passes midnight in row ", row + 1,
           ". Add a column of ISO 8601 dates.");
    }
  }
  return times;
}

} // namespace dmd
