#include "DMDFields.h"

#include "DMDBlocks.h"
#include "DMDError.h"
#include "dmd/model.h"

#include <vtkDataSetAttributes.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <map>

namespace dmd {
namespace {

// Another array on the same memory.
vtkSmartPointer<vtkDoubleArray> alias(vtkDoubleArray* array, const std::string& name) {
  auto copy = vtkSmartPointer<vtkDoubleArray>::New();
  copy->ShallowCopy(array);
  copy->SetName(name.c_str());
  return copy;
}

vtkSmartPointer<vtkDoubleArray> newField(const Quantity& quantity, const std::string& field, size_t tuples) {
  auto array = newArray(quantity.name + "_" + field, tuples, quantity.components);
  for (size_t component = 0; component < quantity.componentNames.size(); ++component) {
    array->SetComponentName(component, quantity.componentNames[component].c_str());
  }
  return array;
}

// "mode07_real" is "real" for mode 7, and "" for any other.
std::string plainName(const std::string& field, size_t mode) {
  const std::string prefix = text(mode < 10 ? "mode0" : "mode", mode, "_");
  return field.compare(0, prefix.size(), prefix) == 0 ? field.substr(prefix.size()) : "";
}

void addShownMode(vtkDataSetAttributes* attributes, const Quantity& quantity,
                  const std::map<std::string, vtkDoubleArray*>& fields) {
  for (const auto& [name, array] : fields) {
    attributes->AddArray(alias(array, quantity.name + "_" + name));
  }
  if (!fields.count("real") || !fields.count("imag")) {
    return;
  }
  vtkDoubleArray* real = fields.at("real");
  const auto magnitude = newField(quantity, "magnitude", real->GetNumberOfTuples());
  const auto phase = newField(quantity, "phase", real->GetNumberOfTuples());
  dmd_polar(real->GetNumberOfValues(), real->GetPointer(0), fields.at("imag")->GetPointer(0),
            magnitude->GetPointer(0), phase->GetPointer(0));
  attributes->AddArray(magnitude);
  attributes->AddArray(phase);

  const int attribute =
      quantity.components == 3 ? vtkDataSetAttributes::VECTORS : vtkDataSetAttributes::SCALARS;
  if ((quantity.components == 1 || quantity.components == 3) && !attributes->GetAttribute(attribute)) {
    attributes->SetActiveAttribute((quantity.name + "_real").c_str(), attribute);
  }
}

} // namespace

vtkSmartPointer<vtkDoubleArray> newArray(const std::string& name, size_t tuples, int components) {
  auto array = vtkSmartPointer<vtkDoubleArray>::New();
  array->SetName(name.c_str());
  array->SetNumberOfComponents(components);
  // VTK's own allocation would report the failure a second time.
  const size_t count = tuples * components;
  auto* values = static_cast<double*>(std::malloc(std::max<size_t>(count, 1) * sizeof(double)));
  if (!values) {
    fail(DMD_NO_MEMORY, "There is no memory for the output array \"", name, "\" of ", count,
         " values. Lower Rank, or select fewer arrays.");
  }
  array->SetArray(values, count, 0, vtkAbstractArray::VTK_DATA_ARRAY_FREE);
  return array;
}

dmd_type coreType(vtkAbstractArray* array) {
  const int type = array->GetDataType();
  if (type == VTK_FLOAT || type == VTK_DOUBLE) {
    return type == VTK_FLOAT ? DMD_FLOAT32 : DMD_FLOAT64;
  }
  const bool isSigned = vtkDataArray::GetDataTypeMin(type) < 0;
  switch (type == VTK_BIT ? 1 : array->GetDataTypeSize()) {
  case 1:
    return isSigned ? DMD_INT8 : DMD_UINT8;
  case 2:
    return isSigned ? DMD_INT16 : DMD_UINT16;
  case 4:
    return isSigned ? DMD_INT32 : DMD_UINT32;
  default:
    return isSigned ? DMD_INT64 : DMD_UINT64;
  }
}

dmd_values contiguous(vtkSmartPointer<vtkDataArray>& array) {
  if (array->GetArrayType() != vtkAbstractArray::AoSDataArrayTemplate) {
    const int type = array->GetDataType() == VTK_BIT ? VTK_UNSIGNED_CHAR : array->GetDataType();
    const auto copy = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(type));
    copy->DeepCopy(array);
    array = copy;
  }
  return {array->GetVoidPointer(0), coreType(array), nullptr};
}

Fields::Fields(const Layout& layout, std::vector<std::string> names)
    : layout_(layout), names_(std::move(names)) {
  for (const Piece& piece : layout.pieces()) {
    for (const std::string& name : names_) {
      arrays_.push_back(newField(layout.quantities()[piece.quantity], name, piece.tuples));
      data_.push_back(arrays_.back()->GetPointer(0));
    }
  }
}

void Fields::scatter(vtkDataObject* output, size_t shownMode) const {
  copyBlocks(layout_.geometry(), output);
  const std::vector<vtkDataObject*> leaves = blocks(output);
  std::vector<std::string> plainNames;
  for (const std::string& name : names_) {
    plainNames.push_back(plainName(name, shownMode));
  }

  // Pieces come by quantity, then by block.
  const std::vector<Piece>& pieces = layout_.pieces();
  size_t next = 0;
  for (size_t index = 0; index < layout_.quantities().size(); ++index) {
    const Quantity& quantity = layout_.quantities()[index];
    for (size_t block = 0; block < leaves.size(); ++block) {
      vtkDataSetAttributes* attributes =
          leaves[block] ? leaves[block]->GetAttributes(quantity.association) : nullptr;
      if (!attributes) {
        continue;
      }
      vtkSmartPointer<vtkDoubleArray> noData;
      if (next == pieces.size() || pieces[next].quantity != index || pieces[next].block != block) {
        noData = newField(quantity, "", elementCount(leaves[block], quantity.association));
        noData->Fill(std::numeric_limits<double>::quiet_NaN());
      }
      std::map<std::string, vtkDoubleArray*> shown;
      for (size_t field = 0; field < names_.size(); ++field) {
        const auto array = noData ? alias(noData, quantity.name + "_" + names_[field])
                                  : arrays_[next * names_.size() + field];
        attributes->AddArray(array);
        if (!plainNames[field].empty()) {
          shown[plainNames[field]] = array;
        }
      }
      addShownMode(attributes, quantity, shown);
      next += noData ? 0 : 1;
    }
  }
}

} // namespace dmd
