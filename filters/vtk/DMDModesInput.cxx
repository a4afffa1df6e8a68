#include "DMDModesInput.h"

#include "DMDBlocks.h"
#include "DMDError.h"
#include "DMDExchange.h"
#include "DMDRecords.h"
#include "DMDTableLayout.h"

#include <vtkStringArray.h>
#include <vtkUnsignedCharArray.h>

#include <algorithm>
#include <set>

namespace dmd {
namespace {

constexpr int associations[] = {vtkDataObject::POINT, vtkDataObject::CELL, vtkDataObject::ROW};

// The field data that holds a model. Filters that merge or extract blocks move it between root and leaves.
vtkFieldData* findRecord(vtkDataObject* data) {
  std::vector<vtkDataObject*> holders = blocks(data);
  holders.insert(holders.begin(), data);
  for (vtkDataObject* holder : holders) {
    if (holder != nullptr && holder->GetFieldData() != nullptr &&
        holder->GetFieldData()->GetArray(modelArrayName)) {
      return holder->GetFieldData();
    }
  }
  return nullptr;
}

} // namespace

bool ModesInput::isEmpty(Host& host, vtkDataObject* data) {
  bool holdsSomething = findRecord(data) != nullptr;
  for (vtkDataObject* block : blocks(data)) {
    for (const int association : associations) {
      holdsSomething |= elementCount(block, association) > 0;
    }
  }
  return !onAnyRank(host.controller(), holdsSomething);
}

ModesInput::ModesInput(Host& host, vtkDataObject* data) {
  readRecord(host, data);
  vtkSmartPointer<vtkDataObject> whole = data;
  if (auto* table = vtkTable::SafeDownCast(data); table != nullptr && dmd_model_has_channels(model())) {
    whole = wholeTable(host.controller(), table);
  }
  agree(host.world(), [&] {
    if (dmd_model_has_channels(model())) {
      findChannels(whole);
    }
    geometry_ = copyGeometry(whole);
    findPieces(whole);
  });
  for (size_t array = 0; array < dmd_model_array_count(model()); ++array) {
    const std::string name = dmd_model_array_name(model(), array);
    const auto named = [&](const dmd_field_piece& piece) { return piece.name == name; };
    if (onAnyRank(host.controller(), std::any_of(pieces_.begin(), pieces_.end(), named))) {
      return;
    }
  }
  fail(DMD_BAD_INPUT, "The input has a model, but not its arrays, such as \"",
       dmd_model_array_name(model(), 0), "_", dmd_model_field_name(model(), 0),
       "\". Keep the arrays of the Modes output when you filter or save it.");
}

void ModesInput::readRecord(Host& host, vtkDataObject* data) {
  // A reader gives no field data to a rank that gets no piece of the file.
  vtkSmartPointer<vtkFieldData> record = findRecord(data);
  if (vtkMultiProcessController* controller = host.controller()) {
    const int own = record != nullptr ? controller->GetLocalProcessId() : -1;
    int holder = own;
    controller->AllReduce(&own, &holder, 1, vtkCommunicator::MAX_OP);
    if (holder >= 0 && onAnyRank(controller, own < 0)) {
      vtkNew<vtkTable> carrier;
      if (own == holder) {
        carrier->GetFieldData()->ShallowCopy(record);
      }
      controller->Broadcast(carrier, holder);
      record = carrier->GetFieldData();
    }
  }
  agree(host.world(), [&] {
    auto* bytes =
        record != nullptr ? vtkUnsignedCharArray::FastDownCast(record->GetArray(modelArrayName)) : nullptr;
    if (bytes == nullptr) {
      fail(DMD_BAD_INPUT, "The input has no model (the field array \"", modelArrayName,
           "\"). Connect the Modes output of a decomposition, or a VTK XML file saved from one with its "
           "field data.");
    }
    dmd_model* loaded = nullptr;
    check(host.alone(),
          dmd_model_load(&host.alone(), bytes->GetPointer(0), bytes->GetNumberOfValues(), &loaded));
    model_.reset(loaded);

    if (auto* name = vtkStringArray::SafeDownCast(record->GetAbstractArray("TimeColumn"));
        name != nullptr && name->GetNumberOfValues() > 0) {
      timeColumn_ = name->GetValue(0);
    }
    vtkDataArray* fills = record->GetArray("FillValues");
    for (vtkIdType index = 0; fills != nullptr && index < fills->GetNumberOfTuples(); ++index) {
      fillValues_.push_back(fills->GetComponent(index, 0));
    }
    if (vtkDataArray* stride = record->GetArray("Stride");
        stride != nullptr && stride->GetNumberOfValues() > 0) {
      stride_ = static_cast<size_t>(std::min(std::max(1.0, stride->GetComponent(0, 0)), 1e9));
    }
  });
}

void ModesInput::findChannels(vtkDataObject* table) {
  auto* names = vtkStringArray::SafeDownCast(findArray(table, vtkDataObject::ROW, "Channel"));
  if (names == nullptr || names->GetNumberOfValues() == 0 ||
      static_cast<size_t>(names->GetNumberOfValues()) != elementCount(table, vtkDataObject::ROW)) {
    fail(DMD_BAD_INPUT, "The model was fitted to a table, but the input is not a table with a text column "
                        "\"Channel\". Connect the Modes output as it is.");
  }
  for (vtkIdType row = 0; row < names->GetNumberOfValues(); ++row) {
    channels_.push_back(names->GetValue(row));
  }
}

void ModesInput::findPieces(vtkDataObject* data) {
  const std::vector<vtkDataObject*> leaves = blocks(data);
  // A point array and a cell array may share a name.
  std::set<std::string> seen;
  for (size_t array = 0; array < dmd_model_array_count(model()); ++array) {
    const char* name = dmd_model_array_name(model(), array);
    if (!seen.insert(name).second) {
      continue;
    }
    for (const int association : associations) {
      for (size_t block = 0; block < leaves.size(); ++block) {
        addPiece(leaves[block], {block, association, nullptr}, name);
      }
    }
  }
}

void ModesInput::addPiece(vtkDataObject* block, Place place, const char* name) {
  const size_t tuples = elementCount(block, place.association);
  std::vector<const double*> fields(dmd_model_field_count(model()));
  for (size_t field = 0; field < fields.size(); ++field) {
    auto* found = vtkDataArray::SafeDownCast(
        findArray(block, place.association, std::string(name) + "_" + dmd_model_field_name(model(), field)));
    if (found == nullptr) {
      continue;
    }
    if (static_cast<size_t>(found->GetNumberOfTuples()) != tuples ||
        (place.example != nullptr &&
         found->GetNumberOfComponents() != place.example->GetNumberOfComponents())) {
      fail(DMD_BAD_INPUT, "The array \"", found->GetName(),
           "\" differs in size from the mesh or from the other modes.");
    }
    vtkSmartPointer<vtkDoubleArray> array = vtkDoubleArray::FastDownCast(found);
    if (array == nullptr) {
      array = vtkSmartPointer<vtkDoubleArray>::New();
      array->DeepCopy(found);
    }
    arrays_.push_back(array);
    place.example = array;
    fields[field] = array->GetPointer(0);
  }
  if (place.example != nullptr) {
    places_.push_back(place);
    pieces_.push_back({name, tuples, static_cast<size_t>(place.example->GetNumberOfComponents()),
                       fields_.emplace_back(std::move(fields)).data()});
  }
}

} // namespace dmd
