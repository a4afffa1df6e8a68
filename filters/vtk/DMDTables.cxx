#include "DMDTables.h"

#include "DMDError.h"
#include "DMDReaders.h"
#include "dmd/text_table.h"

#include <vtkDelimitedTextReader.h>
#include <vtkMultiProcessController.h>
#include <vtkStringArray.h>
#include <vtkTextCodec.h>
#include <vtkTextCodecFactory.h>
#include <vtkVersionMacros.h>
#include <vtksys/FStream.hxx>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

namespace dmd {
namespace {

// Whether the table is the reader's own, and not one that a filter has made from it.
bool isUnfiltered(vtkAlgorithm* algorithm) {
  while (algorithm->IsA("vtkPVPostFilter")) {
    algorithm = algorithm->GetInputAlgorithm();
  }
  return algorithm->GetTotalNumberOfInputConnections() == 0;
}

std::string decode(const char* path) {
  vtksys::ifstream file(path, std::ios::binary);
  if (!file.is_open()) {
    fail(DMD_BAD_INPUT, "\"", path, "\" cannot be opened: ", std::strerror(errno), ".");
  }
  const auto codec = vtk::TakeSmartPointer(vtkTextCodecFactory::CodecToHandle(file));
  if (!codec) {
    fail(DMD_BAD_INPUT, "The reader cannot decode \"", path, "\". Save it as UTF-8.");
  }
  return codec->ToString(file);
}

// Columns of text. Their first row is added, since the splitter drops what its first line has no field for.
vtkSmartPointer<vtkTable> split(vtkDelimitedTextReader* reader, dmd_context& context) {
  const std::string contents = decode(reader->GetFileName());
  const std::string chosen =
      reader->GetFieldDelimiterCharacters() ? reader->GetFieldDelimiterCharacters() : "";
  dmd_dialect dialect{};
  check(context, dmd_find_dialect(&context, contents.data(), contents.size(),
                                  chosen.size() == 1 && chosen != "," ? chosen[0] : '\0', &dialect));
  std::string lines = "-";
  for (size_t field = 1; field < dialect.width; ++field) {
    lines += {dialect.separator, '-'};
  }
  vtkNew<vtkDelimitedTextReader> splitter;
  splitter->ReadFromInputStringOn();
  splitter->SetInputString(lines + '\n' + contents + '\n');
  splitter->SetUnicodeCharacterSet("UTF-8");
  splitter->SetFieldDelimiterCharacters(dialect.separator == ' ' ? " \t" : text(dialect.separator).c_str());
  splitter->SetMergeConsecutiveDelimiters(dialect.separator == ' ');
  splitter->SetUseStringDelimiter(reader->GetUseStringDelimiter());
  splitter->SetStringDelimiter(reader->GetStringDelimiter());
#if VTK_VERSION_NUMBER >= VTK_VERSION_CHECK(9, 4, 0)
  splitter->SetCommentCharacters("");
#endif
  splitter->Update();
  return splitter->GetOutput();
}

vtkStringArray* textColumn(vtkTable* table, size_t column) {
  return vtkArrayDownCast<vtkStringArray>(table->GetColumn(column));
}

} // namespace

vtkSmartPointer<vtkTable> readTable(vtkTable* table, vtkAlgorithm* producer, dmd_context& context) {
  auto* reader = readerBehind<vtkDelimitedTextReader>(producer);
  // The reader gives all its rows to the first rank.
  vtkMultiProcessController* controller = vtkMultiProcessController::GetGlobalController();
  if (!reader || (controller && controller->GetLocalProcessId() > 0)) {
    return table;
  }
  const vtkSmartPointer<vtkTable> page = split(reader, context);
  const size_t width = page->GetNumberOfColumns();
  const size_t lines = std::max<vtkIdType>(page->GetNumberOfRows(), 1) - 1;
  std::vector<const char*> cells(lines * width, "");
  for (size_t column = 0; column < width; ++column) {
    vtkStringArray* texts = textColumn(page, column);
    for (size_t line = 0; line < lines && line + 1 < static_cast<size_t>(texts->GetNumberOfValues());
         ++line) {
      cells[line * width + column] = texts->GetValue(line + 1).c_str();
    }
  }
  dmd_table_frame* found = nullptr;
  const dmd_status status =
      dmd_find_frame(&context, cells.data(), lines, width, reader->GetHaveHeaders(), &found);
  const std::unique_ptr<dmd_table_frame, void (*)(void*)> frame(found, dmd_free);
  check(context, status);
  if (!isUnfiltered(producer)) {
    if (frame->first_gap[0] > 0 && reader->GetDetectNumericColumns()) {
      fail(DMD_BAD_INPUT, "Row ", frame->first_gap[0], " of the file has an empty cell in column ",
           frame->first_gap[1],
           ", which the reader hands to the filters in between as 0. Write nan there, or "
           "apply this filter to the reader itself.");
    }
    return table;
  }
  auto own = vtkSmartPointer<vtkTable>::New();
  for (size_t column = 0; column < frame->column_count; ++column) {
    vtkNew<vtkStringArray> texts;
    texts->SetName(frame->names[column]);
    texts->SetNumberOfValues(frame->row_count);
    for (size_t row = 0; row < frame->row_count; ++row) {
      texts->GetValue(row) = cells[frame->rows[row] * width + column];
    }
    own->AddColumn(texts);
  }
  return own;
}

vtkSmartPointer<vtkTable> wholeTable(vtkMultiProcessController* controller, vtkTable* table) {
  if (!controller || controller->GetNumberOfProcesses() == 1) {
    return table;
  }
  // On its way, a column without a name would get one that passes for a channel's.
  vtkNew<vtkTable> named;
  named->DeepCopy(table);
  for (vtkIdType index = 0; index < named->GetNumberOfColumns(); ++index) {
    if (const char* name = named->GetColumnName(index); !name || !*name) {
      named->GetColumn(index)->SetName(text("Unnamed: ", index).c_str());
    }
  }
  std::vector<vtkSmartPointer<vtkDataObject>> parts;
  controller->AllGather(named, parts);
  vtkSmartPointer<vtkTable> whole;
  for (vtkDataObject* part : parts) {
    vtkTable* rows = vtkTable::SafeDownCast(part);
    if (!rows || rows->GetNumberOfRows() == 0) {
      continue;
    }
    const vtkIdType start = whole ? whole->GetNumberOfRows() : 0;
    for (vtkIdType index = 0; whole && index < whole->GetNumberOfColumns(); ++index) {
      vtkAbstractArray* column = whole->GetColumn(index);
      vtkAbstractArray* more = rows->GetColumnByName(column->GetName());
      if (!more || more->IsNumeric() != column->IsNumeric() ||
          more->GetNumberOfComponents() != column->GetNumberOfComponents()) {
        fail(DMD_BAD_INPUT, "The ranks hold tables with different columns: \"", column->GetName(),
             "\" is missing from one, or is of another kind.");
      }
      column->InsertTuples(start, more->GetNumberOfTuples(), 0, more);
    }
    whole = whole ? whole.Get() : rows;
  }
  return whole ? whole : vtkSmartPointer<vtkTable>::New();
}

} // namespace dmd
