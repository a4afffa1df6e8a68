#include "DMDCsv.h"

#include "DMDColumns.h"
#include "DMDError.h"
#include "DMDFields.h"
#include "DMDTimeColumn.h"

#include <vtkDataSetAttributes.h>
#include <vtkDelimitedTextReader.h>
#include <vtkMetaReader.h>
#include <vtkTextCodec.h>
#include <vtkTextCodecFactory.h>
#include <vtksys/FStream.hxx>

#include <algorithm>

#include <limits>
#include <map>
#include <set>

namespace dmd {
namespace {

using Cells = std::vector<std::string_view>;

vtkDelimitedTextReader* readerBehind(vtkAlgorithm* algorithm) {
  while (algorithm && algorithm->GetTotalNumberOfInputConnections() > 0) {
    algorithm = algorithm->GetInputAlgorithm();
  }
  auto* series = vtkMetaReader::SafeDownCast(algorithm);
  auto* reader = vtkDelimitedTextReader::SafeDownCast(series ? series->GetReader() : algorithm);
  return reader && reader->GetFileName() ? reader : nullptr;
}

// Whether the table is the reader's own, and not one that a filter has made from it.
bool isUnfiltered(vtkAlgorithm* algorithm) {
  while (algorithm->IsA("vtkPVPostFilter")) {
    algorithm = algorithm->GetInputAlgorithm();
  }
  return algorithm->GetTotalNumberOfInputConnections() == 0;
}

// The file's records, counted as the reader does.
class Lines {
public:
  Lines(vtkDelimitedTextReader* reader, std::string contents)
      : whole_(std::move(contents)), delimiters_(text(reader->GetFieldDelimiterCharacters(),
                                                      reader->GetAddTabFieldDelimiter() ? "\t" : "")),
        quote_(reader->GetUseStringDelimiter() ? reader->GetStringDelimiter() : '\0'),
        merge_(reader->GetMergeConsecutiveDelimiters()) {

    constexpr const char* blank = " \t\r\n\v\f";
    const std::string_view whole = whole_;
    for (size_t start = whole.find_first_not_of(blank); start != std::string_view::npos;) {
      const size_t end = std::find_if(whole.begin() + start, whole.end(),
                                      [](char letter) { return letter == '\r' || letter == '\n'; }) -
                         whole.begin();
      lines_.push_back(whole.substr(start, end - start));
      start = whole.find_first_not_of(blank, end);
    }
  }

  size_t size() const { return lines_.size(); }
  std::string_view operator[](size_t line) const { return lines_[line]; }
  std::string quoted(size_t line) const { return text('"', trimmed((*this)[line]).substr(0, 80), '"'); }
  const std::string& delimiters() const { return delimiters_; }

  void split(size_t line, Cells& cells) const {
    const std::string_view record = (*this)[line];
    cells.clear();
    bool inQuotes = false;
    size_t start = 0;
    for (size_t end = 0; end <= record.size(); ++end) {
      if (end + 1 < record.size() && record[end] == '\\') {
        ++end;
      } else if (end < record.size() && record[end] == quote_) {
        inQuotes = !inQuotes;
      } else if (end == record.size() || (!inQuotes && delimiters_.find(record[end]) != std::string::npos)) {
        const std::string_view cell = record.substr(start, end - start);
        if (!merge_ || !cell.empty()) {
          cells.push_back(cell.size() >= 2 && cell.front() == quote_ && cell.back() == quote_
                              ? cell.substr(1, cell.size() - 2)
                              : cell);
        }
        start = end + 1;
      }
    }
  }

private:
  std::string whole_;
  std::vector<std::string_view> lines_;
  std::string delimiters_;
  char quote_;
  bool merge_;
};

size_t filledLength(const Cells& cells) {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(),
                                     [](std::string_view cell) { return !trimmed(cell).empty(); });
}

bool isNumber(std::string_view cell) {
  return cell.find_first_of("0123456789") != std::string_view::npos &&
         cell.find_first_not_of("0123456789+-.,:/eETZ ") == std::string_view::npos &&
         trimmed(cell).find_first_of("eETZ") != 0;
}

void checkDelimiter(const Lines& lines) {
  Cells cells;
  lines.split(0, cells);
  const std::string_view last = trimmed(lines[lines.size() - 1]);
  for (const auto& [letter, remedy] :
       {std::pair{';', "semicolons. Set the reader's Field Delimiter Characters to ;"},
        std::pair{'\t', "tabs. Turn on the reader's Add Tab Field Delimiter"},
        std::pair{'|', "bars. Set the reader's Field Delimiter Characters to |"},
        std::pair{',', "commas. Set the reader's Field Delimiter Characters to ,"}}) {
    if (cells.size() == 1 && lines.delimiters().find(letter) == std::string::npos &&
        cells[0].find(letter) != std::string_view::npos && last.find(letter) != std::string_view::npos) {
      fail(DMD_BAD_INPUT, "The file's line ", lines.quoted(0),
           " was read as one column, since its fields are separated by ", remedy);
    }
  }
  const size_t space = last.find(' ');
  if (cells.size() == 1 && space != std::string_view::npos && isNumber(last) &&
      last.find_first_of(":,") == std::string_view::npos) {
    fail(DMD_BAD_INPUT, "The file's line ", lines.quoted(lines.size() - 1),
         " was read as one column, since its fields are separated by spaces. Set the reader's Field "
         "Delimiter Characters to a space, and turn on Merge Consecutive Delimiters.");
  }
}

void checkHeader(const Lines& lines) {
  Cells names;
  Cells next;
  lines.split(0, names);
  lines.split(1, next);
  Cells last;
  lines.split(lines.size() - 1, last);
  if (filledLength(names) <= 1 && filledLength(last) > 1 &&
      std::none_of(next.begin(), next.end(), isNumber)) {
    fail(DMD_BAD_INPUT, "The file's first line, ", lines.quoted(0),
         ", is a title or comment, which the reader took for the column names. Remove the lines above the "
         "names.");
  }
  if (std::all_of(names.begin(), names.begin() + filledLength(names), isNumber)) {
    fail(DMD_BAD_INPUT, "The file's first line, ", lines.quoted(0),
         ", holds numbers, which the reader took for the column names. Add a line of names, or turn off the "
         "reader's Have Headers.");
  }
  std::set<std::string_view> seen;
  for (size_t field = 0; field < std::max(filledLength(names), std::min(filledLength(next), names.size()));
       ++field) {
    if (!seen.insert(names[field]).second) {
      fail(DMD_BAD_INPUT, "The file has two columns named \"", names[field],
           "\", and the reader keeps only one. Give each column its own name.");
    }
  }
}

// The rows of each numeric column whose cell is empty in the file.
std::map<vtkIdType, std::vector<size_t>> emptyCells(const Lines& lines, size_t firstLine, vtkTable* table,
                                                    bool unfiltered) {
  std::map<vtkIdType, std::vector<size_t>> rows;
  Cells cells;
  lines.split(0, cells);
  const size_t named = cells.size();
  const size_t checked = unfiltered ? table->GetNumberOfColumns() : filledLength(cells);
  for (size_t line = firstLine; line < lines.size(); ++line) {
    lines.split(line, cells);
    if (filledLength(cells) > named) {
      fail(DMD_BAD_INPUT, "Row ", line - firstLine + 1, " of the file, ", lines.quoted(line), ", has ",
           filledLength(cells), " fields, but the first line, ", lines.quoted(0), ", has ", named,
           ", and the reader drops the rest. Name every column, remove any title, and use decimal points.");
    }
    for (size_t field = 0; field < checked; ++field) {
      if (field >= cells.size() || cells[field].empty()) {
        rows[field].push_back(line - firstLine);
      }
    }
  }
  return rows;
}

} // namespace

vtkSmartPointer<vtkTable> checkedTable(vtkTable* table, vtkAlgorithm* producer) {
  vtkDelimitedTextReader* reader = readerBehind(producer);
  if (!reader) {
    return table;
  }
  vtksys::ifstream file(reader->GetFileName(), std::ios::binary);
  const auto codec = vtk::TakeSmartPointer(vtkTextCodecFactory::CodecToHandle(file));
  if (!codec) {
    fail(DMD_BAD_INPUT, "The reader cannot decode \"", reader->GetFileName(), "\". Save it as UTF-8.");
  }
  if (table->GetNumberOfColumns() == 0) {
    return table;
  }
  const Lines lines(reader, codec->ToString(file));
  if (lines.size() < 2) {
    return table;
  }
  checkDelimiter(lines);
  if (reader->GetHaveHeaders()) {
    checkHeader(lines);
  }
  const bool unfiltered = isUnfiltered(producer);
  auto checked = vtkSmartPointer<vtkTable>::New();
  checked->ShallowCopy(table);
  for (const auto& [field, rows] : emptyCells(lines, reader->GetHaveHeaders() ? 1 : 0, table, unfiltered)) {
    if (!unfiltered && reader->GetDetectNumericColumns()) {
      fail(DMD_BAD_INPUT, "Row ", rows[0] + 1, " of the file has an empty cell in column ", field + 1,
           ", which the reader hands to the filters in between as 0. Write nan there, or apply this filter "
           "to the reader itself.");
    }
    vtkAbstractArray* column = unfiltered ? table->GetColumn(field) : nullptr;
    if (!column || !column->IsNumeric()) {
      continue;
    }
    const size_t count = table->GetNumberOfRows();
    const std::vector<double> values = columnNumbers(column, 0, count);
    const auto mended = newArray(column->GetName(), count, 1);
    std::copy(values.begin(), values.end(), mended->GetPointer(0));
    for (const size_t row : rows) {
      if (row < count) {
        mended->SetValue(row, std::numeric_limits<double>::quiet_NaN());
      }
    }
    checked->GetRowData()->AddArray(mended);
  }
  return checked;
}

} // namespace dmd
