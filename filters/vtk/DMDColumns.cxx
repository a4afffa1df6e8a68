#include "DMDColumns.h"

#include "DMDError.h"

#include <vtkDataArray.h>
#include <vtkStringArray.h>
#include <vtkVariant.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <limits>
#include <optional>

namespace dmd {
namespace {

constexpr const char* digits = "0123456789";

std::string lowerCase(std::string_view name) {
  std::string lower(name);
  std::transform(lower.begin(), lower.end(), lower.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return lower;
}

std::vector<std::string> wordsOf(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char letter : name) {
    if (std::isalpha(letter)) {
      if (!std::isalpha(previous) || (std::islower(previous) && std::isupper(letter))) {
        words.emplace_back();
      }
      words.back() += static_cast<char>(std::tolower(letter));
    }
    previous = letter;
  }
  return words;
}

std::optional<double> parseNumber(std::string_view cell) {
  cell.remove_prefix(cell.rfind('+', 0) == 0 ? 1 : 0);
  double value = 0;
  const auto [end, error] = std::from_chars(cell.data(), cell.data() + cell.size(), value);
  return error == std::errc() && end == cell.data() + cell.size() ? std::optional(value) : std::nullopt;
}

// "1,234" may be a thousand and more; "0,234", "1,23" and "1234,567" cannot.
bool commaMayGroup(std::string_view cell, size_t comma) {
  const size_t first = cell.find_first_of(digits);
  return first < comma && comma - first <= 3 && cell[first] != '0' && cell.size() - comma == 4 &&
         cell.find_first_not_of(digits, comma + 1) == std::string_view::npos;
}

void parseText(vtkAbstractArray* column, const std::string& where, std::vector<double>& values) {
  const auto refuse = [&](size_t row, const char* fault) {
    fail(DMD_BAD_INPUT, "Column \"", column->GetName(), "\" has \"", cellText(column, row).substr(0, 80),
         "\" in row ", row + 1, where, ", ", fault);
  };
  std::optional<size_t> commaRow;
  bool decimalComma = false;
  bool decimalPoint = false;
  for (size_t row = 0; row < values.size(); ++row) {
    std::string cell(trimmed(cellText(column, row)));
    if (isMissing(cell)) {
      continue;
    }
    decimalPoint |= cell.find('.') != std::string::npos;
    if (const size_t comma = cell.find(','); comma != std::string::npos) {
      commaRow = commaRow.value_or(row);
      decimalComma |= !commaMayGroup(cell, comma);
      cell[comma] = '.';
    }
    if (const auto value = parseNumber(cell)) {
      values[row] = *value;
    } else {
      refuse(row,
             "which is not a plain number. Mend or empty that cell, remove any row of units or totals, or "
             "list the other columns in Columns.");
    }
  }
  if (commaRow && (decimalPoint || !decimalComma)) {
    refuse(*commaRow, "where the comma may mark decimals or thousands. Save the file with decimal points and "
                      "without thousands separators.");
  }
}

} // namespace

std::string_view trimmed(std::string_view cell) {
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  cell.remove_prefix(cell.rfind(byteOrderMark, 0) == 0 ? byteOrderMark.size() : 0);
  cell.remove_prefix(std::min(cell.find_first_not_of(" \t\r\n"), cell.size()));
  return cell.substr(0, cell.find_last_not_of(" \t\r\n") + 1);
}

bool hasWord(const std::string& name, std::initializer_list<std::string_view> words) {
  const std::vector<std::string> own = wordsOf(name);
  return std::find_first_of(own.begin(), own.end(), words.begin(), words.end()) != own.end();
}

bool namesTime(const std::string& name) {
  // "Time (s)" and "elapsed_time" name the time; "reaction_time" names a channel, and "T" a temperature.
  const std::string bare(trimmed(name.substr(0, name.find_first_of("(["))));
  const std::vector<std::string> words = wordsOf(bare);
  const bool known = std::all_of(words.begin(), words.end(), [](const std::string& word) {
    return hasWord(word,
                   {"t",       "time",       "times", "date",  "datetime", "timestamp", "stamp", "value",
                    "elapsed", "simulation", "sim",   "flow",  "physical", "unix",      "epoch", "utc",
                    "local",   "in",         "s",     "ms",    "us",       "ns",        "sec",   "seconds",
                    "min",     "minutes",    "h",     "hours", "days",     "years"});
  });
  const bool shortName =
      words.size() == 1 ? bare == "t"
                        : bare.rfind('t', 0) == 0 && words[0] == "t" && words[1] != "in" && words[1] != "min";
  return known && (shortName || hasWord(bare, {"time", "times", "date", "datetime", "timestamp"}));
}

bool isMissing(std::string_view cell) {
  if (!cell.empty() && std::isdigit(static_cast<unsigned char>(cell.back()))) {
    return false;
  }
  const std::string lower = lowerCase(trimmed(cell));
  const auto marks = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "missing", "-", "--", "?"};
  return std::find(marks.begin(), marks.end(), lower) != marks.end();
}

std::string cellText(vtkAbstractArray* column, size_t row) {
  const auto index = static_cast<vtkIdType>(row);
  if (index >= column->GetNumberOfValues()) {
    return "";
  }
  auto* strings = vtkArrayDownCast<vtkStringArray>(column);
  return strings ? std::string(strings->GetValue(index))
                 : std::string(column->GetVariantValue(index).ToString(0, 17));
}

bool looksNumeric(vtkAbstractArray* column) {
  if (vtkDataArray::SafeDownCast(column)) {
    return true;
  }
  vtkIdType lead = 0;
  for (vtkIdType row = 0; row < column->GetNumberOfValues(); ++row) {
    const std::string cell = cellText(column, row);
    const size_t first = cell.find_first_of(digits);
    const bool number =
        first != std::string::npos && std::none_of(cell.begin(), cell.begin() + first,
                                                   [](unsigned char letter) { return std::isalpha(letter); });
    lead += number ? 1 : isMissing(cell) ? 0 : -1;
  }
  return lead > 0;
}

std::vector<double> columnNumbers(vtkAbstractArray* column, int component, size_t rows,
                                  const std::string& where) {
  std::vector<double> values(rows, std::numeric_limits<double>::quiet_NaN());
  if (auto* numbers = vtkDataArray::SafeDownCast(column)) {
    for (vtkIdType row = 0, count = std::min<vtkIdType>(rows, numbers->GetNumberOfTuples()); row < count;
         ++row) {
      values[row] = numbers->GetComponent(row, component);
    }
  } else {
    parseText(column, where, values);
  }
  return values;
}

} // namespace dmd
