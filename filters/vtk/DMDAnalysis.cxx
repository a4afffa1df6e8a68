#include "DMDAnalysis.h"

#include "DMDBlocks.h"
#include "DMDError.h"

#include <vtkAlgorithm.h>
#include <vtkDataObject.h>
#include <vtkExecutive.h>
#include <vtkInformation.h>
#include <vtkInformationExecutivePortVectorKey.h>

#include <utility>

namespace dmd {
namespace {

// Empties a port, and the copy of it that ParaView keeps.
void release(vtkInformation* port) {
  if (vtkDataObject* output = vtkDataObject::GetData(port)) {
    output->Initialize();
  }
  vtkExecutive** consumers = vtkExecutive::CONSUMERS()->GetExecutives(port);
  for (int index = 0; index < vtkExecutive::CONSUMERS()->Length(port); ++index) {
    vtkDataObject* copy = consumers[index]->GetAlgorithm()->IsA("vtkPVPostFilter")
                              ? vtkDataObject::GetData(consumers[index]->GetOutputInformation(0))
                              : nullptr;
    if (copy != nullptr) {
      copy->ReleaseData();
    }
  }
}

} // namespace

void setType(vtkInformation* port, vtkDataObject* example) {
  vtkDataObject* output = vtkDataObject::GetData(port);
  if (output == nullptr || output->GetDataObjectType() != example->GetDataObjectType()) {
    port->Set(vtkDataObject::DATA_OBJECT(), vtk::TakeSmartPointer(example->NewInstance()));
  }
}

Analysis::Analysis(vtkAlgorithm* filter, const char* name) : filter_(filter) {
  dmd_context context{};
  dmd_analysis* created = nullptr;
  check(context, dmd_analysis_create(&context, name, &created));
  core_.reset(created);
}

void Analysis::set(const char* property, const std::vector<double>& numbers) {
  dmd_context context{};
  if (dmd_analysis_set_numbers(&context, core_.get(), property, numbers.data(), numbers.size()) != DMD_OK) {
    vtkErrorWithObjectMacro(filter_, << context.message);
  }
}

void Analysis::set(const char* property, const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) {
    pointers.push_back(text.c_str());
  }
  dmd_context context{};
  if (dmd_analysis_set_texts(&context, core_.get(), property, pointers.data(), pointers.size()) != DMD_OK) {
    vtkErrorWithObjectMacro(filter_, << context.message);
  }
}

Analysis::List& Analysis::list(const char* property) {
  const auto [place, isNew] = lists_.try_emplace(property);
  const dmd_setting now = dmd_analysis_get(core_.get(), property);
  if (isNew && now.texts != nullptr) {
    place->second.texts.assign(now.texts, now.texts + now.count);
  } else if (isNew) {
    place->second.numbers.assign(now.numbers, now.numbers + now.count);
  }
  return place->second;
}

dmd_analysis* Analysis::core() {
  for (const auto& [name, list] : std::exchange(lists_, {})) {
    const dmd_property* property = dmd_analysis_get(core_.get(), name.c_str()).property;
    if (property != nullptr && property->type == DMD_PROPERTY_TEXT) {
      set(name.c_str(), list.texts);
    } else {
      set(name.c_str(), list.numbers);
    }
  }
  return core_.get();
}

std::vector<dmd_input> Analysis::describe(const std::vector<Input>& inputs) const {
  std::vector<dmd_input> described;
  for (const Input& input : inputs) {
    const size_t index = described.size();
    described.push_back(input.describe(index < seen_.size() ? seen_[index] : Input::Version()));
  }
  return described;
}

bool Analysis::followsInput(const std::vector<Input>& inputs) {
  const std::vector<dmd_input> described = describe(inputs);
  const dmd_update update{described.data(), described.size(), DMD_GOAL_TIMES, 0};
  return dmd_analysis_follows_input(core(), &update);
}

void Analysis::run(Host& host, const std::vector<Input>& inputs, dmd_goal goal, double time) {
  const std::vector<dmd_input> described = describe(inputs);
  const dmd_update update{described.data(), described.size(), goal, time};
  dmd_context& context = host.context();
  Supplier supplier(host, inputs, holdings_);
  dmd_request request{};
  check(context, dmd_analysis_begin(&context, core(), &update, &request));
  for (;;) {
    if (request.outdated) {
      fields_.clear();
      release(filter_->GetOutputInformation(0));
    }
    if (request.need == DMD_NEEDS_NOTHING) {
      break;
    }
    check(context, dmd_analysis_take(&context, core(), supplier.fetch(request), &request));
  }
  check(context, dmd_analysis_finish(&context, core()));
  if (goal == DMD_GOAL_ALL) {
    fillPorts();
  }
}

void Analysis::fillPorts() {
  if (const dmd_data* data = dmd_analysis_output(core(), 0)) {
    // Some readers know their type only once they have read a step.
    setType(filter_->GetOutputInformation(0), holdings_.geometry);
    vtkDataObject* output = vtkDataObject::GetData(filter_->GetOutputInformation(0));
    copyBlocks(holdings_.geometry, output);
    fields_ = attach(*data, output, fields_);
  }
  for (int port = 1; port < filter_->GetNumberOfOutputPorts(); ++port) {
    if (const dmd_data* data = dmd_analysis_output(core(), port)) {
      attach(*data, vtkDataObject::GetData(filter_->GetOutputInformation(port)), {});
    }
  }
}

bool Analysis::update(const std::vector<Input>& inputs, dmd_goal goal, double time) {
  Host host(filter_);
  dmd_context& context = host.context();
  const dmd_status status = attempt(context, [&] { run(host, inputs, goal, time); });
  // After the read, because some readers modify themselves as they go.
  seen_ = versions(inputs);
  if (status != DMD_OK && goal != DMD_GOAL_TIMES && dmd_analysis_is_news(core(), context.message) &&
      context.ranks.rank == 0) {
    vtkErrorWithObjectMacro(filter_, << context.message);
  }
  return status == DMD_OK;
}

} // namespace dmd
