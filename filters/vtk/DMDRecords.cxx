#include "DMDRecords.h"

#include "DMDError.h"
#include "DMDFields.h"

#include <vtkDataSetAttributes.h>
#include <vtkStringArray.h>
#include <vtkTable.h>
#include <vtkUnsignedCharArray.h>

#include <algorithm>
#include <memory>

namespace dmd {
namespace {

void addNumbers(vtkFieldData* arrays, const char* name, const double* values, size_t count) {
  const auto array = newArray(name, count, 1);
  std::copy_n(values, count, array->GetPointer(0));
  arrays->AddArray(array);
}

} // namespace

vtkSmartPointer<vtkTable> toTable(const dmd_table& table) {
  auto result = vtkSmartPointer<vtkTable>::New();
  for (size_t column = 0; column < table.column_count; ++column) {
    addNumbers(result->GetRowData(), table.names[column], table.values + column * table.row_count,
               table.row_count);
  }
  return result;
}

vtkSmartPointer<vtkTable> tabulate(dmd_context& context, const dmd_model* model, dmd_table_kind kind,
                                   const dmd_view& view) {
  dmd_table* table = nullptr;
  check(context, dmd_model_tabulate(&context, model, kind, &view, &table));
  const std::unique_ptr<dmd_table, decltype(&dmd_table_destroy)> owner(table, dmd_table_destroy);
  return toTable(*table);
}

void recordNumbers(vtkFieldData* record, const char* name, const std::vector<double>& values) {
  if (!values.empty()) {
    addNumbers(record, name, values.data(), values.size());
  }
}

void recordTexts(vtkFieldData* record, const char* name, const std::vector<std::string>& values) {
  if (values.empty()) {
    return;
  }
  vtkNew<vtkStringArray> array;
  array->SetName(name);
  for (const std::string& value : values) {
    array->InsertNextValue(value);
  }
  record->AddArray(array);
}

void recordChoice(vtkFieldData* record, const char* name, int choice, const std::vector<std::string>& texts) {
  if (choice >= 0 && static_cast<size_t>(choice) < texts.size()) {
    recordTexts(record, name, {texts[choice]});
  }
}

void recordModel(dmd_context& context, const dmd_model* model, vtkFieldData* record) {
  const auto summary = tabulate(context, model, DMD_TABLE_SUMMARY, {});
  for (vtkIdType column = 0; column < summary->GetNumberOfColumns(); ++column) {
    record->AddArray(summary->GetColumn(column));
  }
  recordTexts(record, "DynamicModesVersion", {dmd_version()});

  vtkNew<vtkUnsignedCharArray> array;
  array->SetName(modelArrayName);
  void* bytes = nullptr;
  size_t size = 0;
  check(context, dmd_model_save(&context, model, &bytes, &size));
  array->SetArray(static_cast<unsigned char*>(bytes), static_cast<vtkIdType>(size), 0,
                  vtkAbstractArray::VTK_DATA_ARRAY_FREE);
  record->AddArray(array);
}

} // namespace dmd
