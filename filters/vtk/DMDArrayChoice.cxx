#include "DMDArrayChoice.h"

#include "DMDBlocks.h"
#include "DMDColumns.h"
#include "DMDError.h"
#include "DMDExchange.h"
#include "DMDFields.h"

#include <vtkDataSetAttributes.h>
#include <vtkMultiProcessStream.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

namespace dmd {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

bool namesBookkeeping(const std::string& name) {
  return name.rfind("vtk", 0) == 0 || name.rfind("avt", 0) == 0 ||
         hasWord(name,
                 {"id",       "ids",    "index", "mask",    "ghost",       "ghosts", "normal",    "normals",
                  "material", "region", "zone",  "block",   "rank",        "proc",   "processor", "partition",
                  "iblank",   "flag",   "flags", "tcoords", "coordinates", "coords"});
}

bool namesVelocity(const std::string& name) {
  return name == "U" || name == "u" || hasWord(name, {"velocity", "vel"});
}

void judge(vtkSmartPointer<vtkDataArray> array, Inventory::Entry& entry) {
  const auto* bytes = static_cast<const char*>(contiguous(array).data);
  entry.fingerprint = std::hash<std::string_view>()(
      {bytes, static_cast<size_t>(array->GetNumberOfValues() * array->GetDataTypeSize())});
  // A sample is enough to tell a field from a constant or a label.
  const int components = array->GetNumberOfComponents();
  const vtkIdType count = array->GetNumberOfTuples();
  for (vtkIdType tuple = 0; tuple < count; tuple += (count / 4096) | 1) {
    double sum = 0;
    for (int component = 0; component < components; ++component) {
      const double value = array->GetComponent(tuple, component);
      entry.fractional |= value > std::floor(value);
      sum += value;
    }
    entry.low = std::fmin(entry.low, sum);
    entry.high = std::fmax(entry.high, sum);
  }
}

Inventory::Entry entryOf(vtkDataSetAttributes* attributes, int association, int position, bool judgeValues) {
  vtkAbstractArray* array = attributes->GetAbstractArray(position);
  auto* numbers = vtkDataArray::SafeDownCast(array);
  Inventory::Entry entry{};
  entry.quantity = {array->GetName(),
                    association,
                    array->GetNumberOfComponents(),
                    numbers ? coreType(array) : DMD_FLOAT64,
                    {}};
  for (int component = 0; array->HasAComponentName() && component < entry.quantity.components; ++component) {
    const char* name = array->GetComponentName(component);
    entry.quantity.componentNames.emplace_back(name ? name : std::to_string(component));
  }
  entry.position = position;
  entry.numeric = numbers || (association == vtkDataObject::ROW && looksNumeric(array));
  const int attribute = attributes->IsArrayAnAttribute(position);
  entry.active = attribute == vtkDataSetAttributes::SCALARS || attribute == vtkDataSetAttributes::VECTORS;
  entry.auxiliary = array->GetDataType() == VTK_ID_TYPE ||
                    (attribute >= 0 && !entry.active && attribute != vtkDataSetAttributes::TENSORS);
  entry.low = infinity;
  entry.high = -infinity;
  if (numbers && judgeValues) {
    judge(numbers, entry);
  }
  return entry;
}

void write(vtkMultiProcessStream& stream, const Inventory::Entry& entry) {
  const Quantity& quantity = entry.quantity;
  stream << quantity.name << quantity.association << quantity.components << static_cast<int>(quantity.type)
         << static_cast<int>(quantity.componentNames.size()) << entry.position << entry.numeric
         << entry.active << entry.auxiliary << entry.fractional << entry.uneven << entry.low << entry.high
         << entry.fingerprint;
  for (const std::string& name : quantity.componentNames) {
    stream << name;
  }
}

Inventory::Entry read(vtkMultiProcessStream& stream) {
  Inventory::Entry entry{};
  Quantity& quantity = entry.quantity;
  int type = 0;
  int names = 0;
  stream >> quantity.name >> quantity.association >> quantity.components >> type >> names >> entry.position >>
      entry.numeric >> entry.active >> entry.auxiliary >> entry.fractional >> entry.uneven >> entry.low >>
      entry.high >> entry.fingerprint;
  quantity.type = static_cast<dmd_type>(type);
  quantity.componentNames.resize(names);
  for (std::string& name : quantity.componentNames) {
    stream >> name;
  }
  return entry;
}

// Larger is better.
auto merit(const Inventory::Entry& entry) {
  const Quantity& quantity = entry.quantity;
  const bool real = quantity.type == DMD_FLOAT32 || quantity.type == DMD_FLOAT64;
  const bool varies = entry.low < entry.high;
  return std::make_tuple(!entry.auxiliary, !entry.steady, !namesBookkeeping(quantity.name),
                         namesVelocity(quantity.name),
                         namesVelocity(quantity.name) && quantity.components > 1, varies && entry.fractional,
                         real, entry.active, varies, -quantity.association, -entry.position);
}

} // namespace

const char* elementName(int association) {
  return association == vtkDataObject::POINT ? "point" : association == vtkDataObject::CELL ? "cell" : "row";
}

Inventory::Inventory(vtkMultiProcessController* controller, vtkDataObject* data, const Selection& selection,
                     bool judgeValues)
    : selection_(selection) {
  judgeValues = judgeValues && selected().empty();
  for (vtkDataObject* block : blocks(data)) {
    for (const int association : {vtkDataObject::POINT, vtkDataObject::CELL, vtkDataObject::ROW}) {
      vtkDataSetAttributes* attributes =
          elementCount(block, association) ? block->GetAttributes(association) : nullptr;
      for (int position = 0; attributes && position < attributes->GetNumberOfArrays(); ++position) {
        const char* name = attributes->GetArrayName(position);
        if (name && *name) {
          add(entryOf(attributes, association, position, judgeValues));
        }
      }
    }
  }
  if (rankCount(controller) == 1) {
    return;
  }
  vtkMultiProcessStream stream;
  for (const auto& [key, entry] : entries_) {
    write(stream, entry);
  }
  entries_.clear();
  for (const std::vector<unsigned char>& bytes : fromAllRanks(controller, stream.GetRawData())) {
    stream.SetRawData(bytes);
    while (!stream.Empty()) {
      add(read(stream));
    }
  }
}

void Inventory::add(const Entry& entry) {
  const auto [place, isNew] = entries_.try_emplace({entry.quantity.association, entry.quantity.name}, entry);
  Entry& known = place->second;
  known.fingerprint += isNew ? 0 : entry.fingerprint;
  known.quantity.type = known.quantity.type == entry.quantity.type ? entry.quantity.type : DMD_FLOAT64;
  known.position = std::min(known.position, entry.position);
  known.numeric &= entry.numeric;
  known.active |= entry.active;
  known.auxiliary |= entry.auxiliary;
  known.fractional |= entry.fractional;
  known.uneven |= entry.uneven || known.quantity.components != entry.quantity.components;
  known.low = std::min(known.low, entry.low);
  known.high = std::max(known.high, entry.high);
}

void Inventory::compareWith(const Inventory& earlier) {
  for (auto& [key, entry] : entries_) {
    const auto found = earlier.entries_.find(key);
    entry.steady = found != earlier.entries_.end() && found->second.fingerprint == entry.fingerprint;
  }
}

std::vector<Inventory::Key> Inventory::selected() const {
  std::vector<Key> keys;
  for (const auto& [association, names] : {std::pair{vtkDataObject::POINT, &selection_.pointArrays},
                                           std::pair{vtkDataObject::CELL, &selection_.cellArrays},
                                           std::pair{vtkDataObject::ROW, &selection_.columns}}) {
    for (const std::string& name : *names) {
      if (std::find(keys.begin(), keys.end(), Key(association, name)) == keys.end()) {
        keys.emplace_back(association, name);
      }
    }
  }
  return keys;
}

std::vector<Inventory::Key> Inventory::defaults() const {
  std::vector<const Entry*> usable;
  std::vector<const Entry*> columns;
  for (const auto& [key, entry] : entries_) {
    const std::string& name = key.second;
    if (!entry.numeric || name == selection_.maskArray || name.rfind("vtk", 0) == 0) {
      continue;
    }
    if (key.first != vtkDataObject::ROW) {
      usable.push_back(&entry);
    } else if (!entry.auxiliary && name != selection_.timeColumn && name != selection_.runColumn &&
               !namesTime(name)) {
      columns.push_back(&entry);
    }
  }
  if (!usable.empty()) {
    columns = {*std::max_element(usable.begin(), usable.end(),
                                 [](const Entry* a, const Entry* b) { return merit(*a) < merit(*b); })};
  }
  std::stable_sort(columns.begin(), columns.end(),
                   [](const Entry* a, const Entry* b) { return a->position < b->position; });
  std::vector<Key> keys;
  keys.reserve(columns.size());
  for (const Entry* entry : columns) {
    keys.emplace_back(entry->quantity.association, entry->quantity.name);
  }
  return keys;
}

std::string Inventory::listing() const {
  constexpr size_t longest = 400;
  std::string names;
  for (const auto& [key, entry] : entries_) {
    if (names.size() > longest) {
      return names + " and more";
    }
    names += text(names.empty() ? "" : ", ", '"', key.second, "\" (", elementName(key.first), "s)");
  }
  return names.empty() ? "none" : names;
}

std::string Inventory::absent() const {
  for (const Key& key : selected()) {
    if (!entries_.count(key)) {
      return key.second;
    }
  }
  return "";
}

std::vector<Quantity> Inventory::choose(const std::string& step) const {
  const std::string& mask = selection_.maskArray;
  if (!mask.empty() && std::none_of(entries_.begin(), entries_.end(),
                                    [&](const auto& entry) { return entry.first.second == mask; })) {
    fail(DMD_BAD_SETTING, "MaskArray \"", mask, "\" is absent at ", step,
         ". The arrays there are: ", listing(), ".");
  }
  const std::vector<Key> keys = selected().empty() ? defaults() : selected();
  if (keys.empty()) {
    fail(DMD_BAD_INPUT, "There is no numeric array to decompose at ", step,
         ". The arrays there are: ", listing(), ".");
  }
  std::vector<Quantity> quantities;
  for (const Key& key : keys) {
    const auto found = entries_.find(key);
    const std::string array = text("The ", elementName(key.first), " array \"", key.second, '"');
    if (found == entries_.end()) {
      fail(DMD_BAD_INPUT, array, " is absent at ", step, ". The arrays there are: ", listing(), ".");
    }
    if (!found->second.numeric) {
      fail(DMD_BAD_INPUT, array, " does not hold numbers. Select another.");
    }
    if (found->second.uneven) {
      fail(DMD_BAD_INPUT, array, " has more components in some blocks than in others at ", step,
           ". Extract the blocks that agree.");
    }
    quantities.push_back(found->second.quantity);
  }
  return quantities;
}

} // namespace dmd
