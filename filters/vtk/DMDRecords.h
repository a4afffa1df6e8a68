// A model as VTK tables and field data.
#ifndef DMDRecords_h
#define DMDRecords_h

#include "dmd/model.h"

#include <vtkSmartPointer.h>

#include <string>
#include <vector>

class vtkFieldData;
class vtkTable;

namespace dmd {

// The unsigned char array, in the field data of a Modes output, that holds the bytes of dmd_model_save.
inline constexpr const char* modelArrayName = "DynamicModesModel";

vtkSmartPointer<vtkTable> toTable(const dmd_table& table);
vtkSmartPointer<vtkTable> tabulate(dmd_context& context, const dmd_model* model, dmd_table_kind kind,
                                   const dmd_view& view);

// These replace an array of the same name, and add nothing for an empty list.
void recordNumbers(vtkFieldData* record, const char* name, const std::vector<double>& values);
void recordTexts(vtkFieldData* record, const char* name, const std::vector<std::string>& values);

// Records the text of a choice. Out of range, which the core refuses, it records nothing.
void recordChoice(vtkFieldData* record, const char* name, int choice, const std::vector<std::string>& texts);

// Adds the model's summary, its bytes and the plugin's version.
void recordModel(dmd_context& context, const dmd_model* model, vtkFieldData* record);

} // namespace dmd

#endif
