#include "DMDInitialCondition.h"

#include "DMDBlocks.h"
#include "DMDColumns.h"
#include "DMDError.h"
#include "DMDExchange.h"
#include "DMDMeshLayout.h"
#include "DMDSteps.h"
#include "DMDTableLayout.h"
#include "DMDTables.h"

#include <algorithm>
#include <map>

namespace dmd {
namespace {

// The core's argument, and what it points into.
struct State {
  size_t steps = 0;
  std::vector<dmd_values> values;
  std::vector<double> times; // none if the input has no time
  std::list<Snapshot> snapshots;
  std::list<std::vector<double>> rows;
};

vtkDataObject* pull(Host& host, const Input& input, std::optional<double> time) {
  vtkDataObject* data = nullptr;
  agree(host.world(), [&] {
    data = input.pull(time, host.controller());
    if (data == nullptr) {
      fail(DMD_BAD_INPUT, "Could not read InitialCondition.");
    }
  });
  return data;
}

// The arrays that have modes on any rank.
Selection fittedArrays(Host& host, const ModesInput& modes) {
  Selection selection;
  selection.uniformWeights = true; // the weights are those of the fit
  for (size_t array = 0; array < dmd_model_array_count(modes.model()); ++array) {
    const std::string name = dmd_model_array_name(modes.model(), array);
    for (const auto& [association, names] : {std::pair{vtkDataObject::POINT, &selection.pointArrays},
                                             {vtkDataObject::CELL, &selection.cellArrays},
                                             {vtkDataObject::ROW, &selection.columns}}) {
      bool held = false;
      for (size_t piece = 0; piece < modes.pieces().size(); ++piece) {
        held |= modes.places()[piece].association == association && modes.pieces()[piece].name == name;
      }
      if (onAnyRank(host.controller(), held) && std::count(names->begin(), names->end(), name) == 0) {
        names->push_back(name);
      }
    }
  }
  return selection;
}

// For each of the modes' pieces, the layout's; SIZE_MAX for a block without the array.
std::vector<size_t> matchPieces(const ModesInput& modes, const Layout& layout) {
  const size_t blockCount = blocks(modes.geometry()).size();
  if (const size_t count = blocks(layout.geometry()).size(); count != blockCount) {
    fail(DMD_BAD_INPUT, "InitialCondition has ", count, " blocks, and the modes have ", blockCount,
         ". Resample it onto the modes' mesh.");
  }
  std::map<std::tuple<size_t, int, std::string>, size_t> known;
  for (const Piece& piece : layout.pieces()) {
    const Quantity& quantity = layout.quantities()[piece.quantity];
    known.emplace(std::tuple{piece.block, quantity.association, quantity.name}, known.size());
  }
  std::vector<size_t> matches;
  for (const ModesInput::Place& place : modes.places()) {
    const dmd_field_piece& wanted = modes.pieces()[matches.size()];
    const auto found = known.find({place.block, place.association, wanted.name});
    matches.push_back(found != known.end() ? found->second : SIZE_MAX);
    if (found == known.end()) {
      continue;
    }
    const Piece& piece = layout.pieces()[found->second];
    const size_t components = layout.quantities()[piece.quantity].components;
    if (piece.tuples != wanted.tuples || components != wanted.components) {
      fail(DMD_BAD_INPUT, "The array \"", wanted.name, "\" of InitialCondition has ", piece.tuples,
           " tuples of ", components, ", and the modes have ", wanted.tuples, " of ", wanted.components,
           ". Resample it onto the modes' mesh.");
    }
  }
  return matches;
}

State readMesh(Host& host, const Input& input, const ModesInput& modes) {
  State state;
  const size_t delays = dmd_model_delays(modes.model());
  const std::vector<double> listed = distinctTimes(input.times(), {});
  for (size_t step = 0; step < listed.size() && state.times.size() < delays; step += modes.stride()) {
    state.times.push_back(listed[step]);
  }
  const Selection selection = fittedArrays(host, modes);
  std::optional<MeshLayout> layout;
  std::vector<size_t> matches;
  for (; state.steps < std::max<size_t>(state.times.size(), 1); ++state.steps) {
    vtkDataObject* data =
        pull(host, input, listed.empty() ? std::nullopt : std::optional(state.times[state.steps]));
    const std::string step = text("step ", state.steps * modes.stride(), " of InitialCondition");
    if (!layout) {
      layout.emplace(host.world(), host.controller(), data, selection, step);
    }
    agree(host.world(), [&] {
      if (state.steps == 0) {
        matches = matchPieces(modes, *layout);
      }
      Snapshot& snapshot = state.snapshots.emplace_back(layout->gather(data, step));
      // The producer may write its next step into the same arrays.
      for (size_t piece = 0; piece < snapshot.arrays.size() && state.steps + 1 < state.times.size();
           ++piece) {
        const auto copy = vtk::TakeSmartPointer(snapshot.arrays[piece]->NewInstance());
        copy->DeepCopy(snapshot.arrays[piece]);
        snapshot.arrays[piece] = copy;
        snapshot.pieces[piece].data = copy->GetVoidPointer(0);
      }
      for (const size_t match : matches) {
        state.values.push_back(match != SIZE_MAX ? snapshot.pieces[match] : dmd_values{});
      }
    });
  }
  return state;
}

State readRows(vtkTable* table, const ModesInput& modes) {
  Selection selection;
  for (const std::string& channel : modes.channels()) {
    // A component of a column is the channel "NAME:0".
    const std::string column = channel.substr(0, channel.rfind(':'));
    const bool isComponent =
        !table->GetColumnByName(channel.c_str()) && table->GetColumnByName(column.c_str());
    selection.columns.push_back(isComponent ? column : channel);
  }
  if (!modes.timeColumn().empty() && table->GetColumnByName(modes.timeColumn().c_str())) {
    selection.timeColumn = modes.timeColumn();
  }
  const TableLayout layout(table, selection);
  const Rows rows = layout.gather(table);
  std::map<std::string, size_t> indices;
  for (size_t channel = 0; channel < rows.channelCount; ++channel) {
    indices[std::string(trimmed(layout.core()->channels[channel]))] = channel;
  }

  State state;
  for (size_t row = 0; row < rows.times.size() && state.steps < dmd_model_delays(modes.model());
       row += modes.stride(), ++state.steps) {
    std::vector<double>& values = state.rows.emplace_back();
    for (const std::string& channel : modes.channels()) {
      const auto found = indices.find(std::string(trimmed(channel)));
      if (found == indices.end()) {
        fail(DMD_BAD_INPUT, "It has no channel \"", channel, "\".");
      }
      values.push_back(rows.values[row * rows.channelCount + found->second]);
    }
    state.values.push_back({values.data(), DMD_FLOAT64, nullptr});
    if (!modes.timeColumn().empty() && !layout.timeColumn().empty()) {
      state.times.push_back(rows.times[row]);
    }
  }
  return state;
}

State readTable(Host& host, const Input& input, const ModesInput& modes) {
  vtkSmartPointer<vtkTable> table = vtkTable::SafeDownCast(pull(host, input, std::nullopt));
  if (table == nullptr) {
    fail(DMD_BAD_INPUT,
         "The model was fitted to a table, so InitialCondition must be a table with its columns.");
  }
  try {
    agree(host.world(), [&] { table = dmd::readTable(table, input.producer(), host.alone()); });
    return readRows(wholeTable(host.controller(), table), modes);
  } catch (const Error& error) {
    fail(error.status, "InitialCondition cannot be used. ", error.what());
  }
}

} // namespace

void startFrom(Host& host, const Input& input, const ModesInput& modes, dmd_reconstruction* reconstruction) {
  const bool isTable = dmd_model_has_channels(modes.model());
  const State state = isTable ? readTable(host, input, modes) : readMesh(host, input, modes);
  const dmd_initial_condition initial{state.steps, state.values.data(),
                                      state.times.empty() ? nullptr : state.times.data(),
                                      modes.fillValues().data(), modes.fillValues().size()};
  dmd_context& context = isTable ? host.alone() : host.world();
  const auto start = [&] { check(context, dmd_reconstruction_start(&context, reconstruction, &initial)); };
  agree(host.world(), start);
}

} // namespace dmd
