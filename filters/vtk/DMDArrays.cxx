#include "DMDArrays.h"

#include "DMDBlocks.h"
#include "DMDNetCDF.h"

#include <vtkDataSetAttributes.h>
#include <vtkInformation.h>
#include <vtkStringArray.h>

#include <cmath>

namespace dmd {
namespace {

constexpr int elementTypes[DMD_ON_NOTHING] = {vtkDataObject::POINT, vtkDataObject::CELL, vtkDataObject::ROW};

dmd_attribute attributeOf(vtkFieldData* arrays, int index) {
  auto* attributes = vtkDataSetAttributes::SafeDownCast(arrays);
  switch (attributes != nullptr ? attributes->IsArrayAnAttribute(index) : -1) {
  case vtkDataSetAttributes::GLOBALIDS:
    return DMD_ATTRIBUTE_GLOBAL_IDS;
  case vtkDataSetAttributes::SCALARS:
  case vtkDataSetAttributes::VECTORS:
    return DMD_ATTRIBUTE_ACTIVE;
  case vtkDataSetAttributes::TENSORS:
  case -1:
    return arrays->GetAbstractArray(index)->GetDataType() == VTK_ID_TYPE ? DMD_ATTRIBUTE_AUXILIARY
                                                                         : DMD_ATTRIBUTE_NONE;
  default:
    return DMD_ATTRIBUTE_AUXILIARY;
  }
}

vtkSmartPointer<vtkAbstractArray> wrap(const dmd_data_array& array) {
  const int type = array.texts != nullptr      ? VTK_STRING
                   : array.type == DMD_UINT8   ? VTK_UNSIGNED_CHAR
                   : array.type == DMD_FLOAT32 ? VTK_FLOAT
                                               : VTK_DOUBLE;
  auto wrapped = vtk::TakeSmartPointer(vtkAbstractArray::CreateArray(type));
  wrapped->SetName(array.name);
  wrapped->SetNumberOfComponents(static_cast<int>(array.components));
  for (size_t component = 0; array.component_names != nullptr && component < array.components; ++component) {
    wrapped->SetComponentName(static_cast<vtkIdType>(component), array.component_names[component]);
  }
  const auto count = static_cast<vtkIdType>(array.tuples) * wrapped->GetNumberOfComponents();
  if (auto* texts = vtkStringArray::SafeDownCast(wrapped)) {
    for (vtkIdType index = 0; index < count; ++index) {
      texts->InsertNextValue(array.texts[index]);
    }
  } else {
    dmd_values_retain(array.values);
    wrapped->SetVoidArray(const_cast<void*>(array.values), count, 0,
                          vtkAbstractArray::VTK_DATA_ARRAY_USER_DEFINED);
    wrapped->SetArrayFreeFunction([](void* values) { dmd_values_release(values); });
  }
  return wrapped;
}

} // namespace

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
  if (!array->HasStandardMemoryLayout() || array->GetDataType() == VTK_BIT) {
    const int type = array->GetDataType() == VTK_BIT ? VTK_UNSIGNED_CHAR : array->GetDataType();
    const auto copy = vtk::TakeSmartPointer(vtkDataArray::CreateDataArray(type));
    copy->DeepCopy(array);
    array = copy;
  }
  return {array->GetVoidPointer(0), coreType(array), nullptr};
}

Loan::Loan(vtkDataObject* object, vtkAlgorithm* producer, const dmd_request& request) : object_(object) {
  const bool isStep = request.need == DMD_NEEDS_FIRST_STEP || request.need == DMD_NEEDS_STEP;
  if (isStep) {
    meshes_.emplace(object, producer, request.need == DMD_NEEDS_FIRST_STEP);
  }
  for (vtkDataObject* leaf : blocks(object)) {
    const size_t block = blocks_.size();
    blocks_.emplace_back().mesh = isStep ? (*meshes_)[block] : nullptr;
    for (const dmd_association association : {DMD_ON_POINTS, DMD_ON_CELLS, DMD_ON_ROWS}) {
      vtkFieldData* arrays = leaf != nullptr ? leaf->GetAttributes(elementTypes[association]) : nullptr;
      if (arrays == nullptr) {
        continue;
      }
      blocks_.back().sizes[association] = leaf->GetNumberOfElements(elementTypes[association]);
      if (isStep) {
        addChosen(arrays, association, block, request, producer);
      } else {
        addAll(arrays, association, block);
      }
    }
  }
  // Filters that merge, group or extract blocks move field data between the root, branches and leaves.
  for (vtkDataObject* node : request.need != DMD_NEEDS_STEP ? nodes(object) : std::vector<vtkDataObject*>()) {
    addAll(node->GetFieldData(), DMD_ON_NOTHING, 0);
  }
  if (request.need == DMD_NEEDS_FIRST_STEP) {
    addAll(declaredTime(producer), DMD_ON_NOTHING, 0);
  }
  vtkInformation* stamps = object->GetInformation();
  data_ = {blocks_.data(), blocks_.size(), arrays_.data(), arrays_.size(),
           stamps->Has(vtkDataObject::DATA_TIME_STEP()) ? stamps->Get(vtkDataObject::DATA_TIME_STEP()) : NAN};
}

void Loan::addAll(vtkFieldData* arrays, dmd_association association, size_t block) {
  for (int index = 0; arrays != nullptr && index < arrays->GetNumberOfArrays(); ++index) {
    if (arrays->GetArrayName(index) != nullptr) {
      add(arrays, index, association, block);
    }
  }
}

void Loan::addChosen(vtkFieldData* arrays, dmd_association association, size_t block,
                     const dmd_request& request, vtkAlgorithm* producer) {
  int ids = -1;
  if (vtkDataArray* array = vtkDataSetAttributes::SafeDownCast(arrays)->GetGlobalIds()) {
    arrays->GetAbstractArray(array->GetName(), ids);
  }
  if (ids >= 0) {
    add(arrays, ids, association, block);
  }
  for (const dmd_data_array* chosen = request.chosen; chosen < request.chosen + request.chosen_count;
       ++chosen) {
    int index = -1;
    if (chosen->association != association || arrays->GetAbstractArray(chosen->name, index) == nullptr ||
        index == ids) {
      continue;
    }
    const auto [fills, isNew] = fills_.try_emplace(chosen->name);
    if (isNew) {
      fills->second = declaredFills(producer, chosen->name);
    }
    dmd_data_array& array = add(arrays, index, association, block);
    array.no_data = fills->second.data();
    array.no_data_count = fills->second.size();
  }
}

dmd_data_array& Loan::add(vtkFieldData* arrays, int index, dmd_association association, size_t block) {
  vtkAbstractArray* source = owners_.emplace_back(arrays->GetAbstractArray(index));
  dmd_data_array& array = arrays_.emplace_back();
  array.name = source->GetName();
  array.association = association;
  array.block = block;
  array.tuples = source->GetNumberOfTuples();
  array.components = source->GetNumberOfComponents();
  array.attribute = attributeOf(arrays, index);
  if (source->HasAComponentName()) {
    std::vector<std::string> names;
    for (int component = 0; component < source->GetNumberOfComponents(); ++component) {
      const char* name = source->GetComponentName(component);
      names.emplace_back(name != nullptr ? name : std::to_string(component));
    }
    array.component_names = keep(std::move(names));
  }

  if (vtkSmartPointer<vtkDataArray> numbers = vtkDataArray::SafeDownCast(source)) {
    const dmd_values values = contiguous(numbers);
    owners_.emplace_back(numbers);
    array.values = values.data;
    array.type = values.type;
  } else if (auto* texts = vtkStringArray::SafeDownCast(source)) {
    auto& pointers = pointers_.emplace_back(texts->GetNumberOfValues());
    for (size_t value = 0; value < pointers.size(); ++value) {
      pointers[value] = texts->GetValue(static_cast<vtkIdType>(value)).c_str();
    }
    array.texts = pointers.data();
  } else {
    std::vector<std::string> cells(source->GetNumberOfValues());
    for (size_t value = 0; value < cells.size(); ++value) {
      cells[value] = source->GetVariantValue(static_cast<vtkIdType>(value)).ToString(0, 17);
    }
    array.texts = keep(std::move(cells));
  }
  return array;
}

const char* const* Loan::keep(std::vector<std::string> texts) {
  std::vector<const char*>& pointers = pointers_.emplace_back();
  for (const std::string& text : texts_.emplace_back(std::move(texts))) {
    pointers.push_back(text.c_str());
  }
  return pointers.data();
}

Wrappers attach(const dmd_data& port, vtkDataObject* output, const Wrappers& earlier) {
  Wrappers wrappers;
  const std::vector<vtkDataObject*> leaves = blocks(output);
  for (const dmd_data_array* array = port.arrays; array < port.arrays + port.array_count; ++array) {
    if (array->association == DMD_ON_NOTHING) {
      const auto wrapped = wrap(*array);
      for (vtkDataObject* node :
           array->attribute == DMD_ATTRIBUTE_AUXILIARY ? nodes(output) : std::vector{output}) {
        node->GetFieldData()->AddArray(wrapped);
      }
      continue;
    }
    vtkDataObject* leaf = array->block < leaves.size() ? leaves[array->block] : nullptr;
    if (vtkDataSetAttributes* arrays =
            leaf ? leaf->GetAttributes(elementTypes[array->association]) : nullptr) {
      const Wrappers::key_type key(array->values, array->name);
      const auto known = earlier.find(key);
      const int index = arrays->AddArray(
          wrappers[key] = known != earlier.end() && array->values != nullptr ? known->second : wrap(*array));
      if (array->attribute == DMD_ATTRIBUTE_ACTIVE) {
        arrays->SetActiveAttribute(index, array->components == 3 ? vtkDataSetAttributes::VECTORS
                                                                 : vtkDataSetAttributes::SCALARS);
      }
    }
  }
  if (!std::isnan(port.time)) {
    output->GetInformation()->Set(vtkDataObject::DATA_TIME_STEP(), port.time);
  }
  return wrappers;
}

} // namespace dmd
