#include "vtkDMDAlgorithm.h"

#include "DMDCache.h"
#include "DMDCatalyst.h"
#include "DMDError.h"

#include <vtkCompositeDataPipeline.h>
#include <vtkInformation.h>
#include <vtkInformationExecutivePortVectorKey.h>
#include <vtkInformationVector.h>
#include <vtkWeakPointer.h>

#include <algorithm>
#include <cmath>

namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;
using dmd::Input;

std::string toString(const char* name) {
  return name != nullptr ? name : "";
}

void setType(vtkInformation* port, vtkDataObject* example) {
  vtkDataObject* output = vtkDataObject::GetData(port);
  if (output == nullptr || output->GetDataObjectType() != example->GetDataObjectType()) {
    port->Set(vtkDataObject::DATA_OBJECT(), vtk::TakeSmartPointer(example->NewInstance()));
  }
}

// Empties a port, and the copy of it that ParaView keeps.
void release(vtkInformation* port) {
  vtkDataObject::GetData(port)->Initialize();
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

struct vtkDMDAlgorithm::Internals {
  explicit Internals(vtkAlgorithm* filter) : host(filter) {}

  dmd::Host host;
  dmd::Settings settings;
  dmd::Cache cache{host, settings};
  int shownMode = 0;
  bool accumulate = false; // the property; settings.read has whether the filter does
  bool fedByCatalyst = false;

  // Updates of the other ports follow a failed one, and must neither try again nor repeat the error.
  using Attempt = std::tuple<vtkMTimeType, std::vector<vtkMTimeType>, std::optional<double>>;
  std::optional<Attempt> failed;
};

vtkDMDAlgorithm::vtkDMDAlgorithm(bool draws) : Self(std::make_unique<Internals>(this)) {
  Self->settings.draws = draws;
  Self->settings.fit = [this](dmd_context* context, dmd_basis* basis, dmd_model** model) {
    // TimeStep is the spacing of the input's steps, so that Stride changes no frequency.
    dmd_settings common = Self->settings.common;
    common.time_step *= Self->settings.read.stride;
    return this->Fit(context, basis, common, model);
  };
  Self->settings.recordOwn = [this](vtkFieldData* record) { this->RecordSettings(record); };
  Self->settings.releaseOutputs = [this] { release(this->GetOutputInformation(ModesPort)); };
  Self->settings.changed.Modified();
  this->SetExecutive(vtk::TakeSmartPointer(dmd::newPullingExecutive()));
  this->SetNumberOfOutputPorts((draws ? DrawsPort : SingularValuesPort) + 1);
}

vtkDMDAlgorithm::~vtkDMDAlgorithm() = default;

void vtkDMDAlgorithm::Modified() {
  Self->settings.changed.Modified();
  this->Superclass::Modified();
}

void vtkDMDAlgorithm::RecordSettings(vtkFieldData*) const {}

int vtkDMDAlgorithm::FillInputPortInformation(int, vtkInformation* information) {
  // Without the composite type the executive would run the filter on each block.
  for (const char* type : {"vtkDataSet", "vtkHyperTreeGrid", "vtkTable", "vtkCompositeDataSet"}) {
    information->Append(INPUT_REQUIRED_DATA_TYPE(), type);
  }
  information->Set(INPUT_IS_REPEATABLE(), 1);
  return 1;
}

int vtkDMDAlgorithm::FillOutputPortInformation(int port, vtkInformation* information) {
  information->Set(vtkDataObject::DATA_TYPE_NAME(), port == ModesPort ? "vtkDataObject" : "vtkTable");
  return 1;
}

int vtkDMDAlgorithm::RequestDataObject(vtkInformation*, vtkInformationVector** inputs,
                                       vtkInformationVector* outputs) {
  vtkDataObject* input = vtkDataObject::GetData(inputs[0]);
  if (input == nullptr) {
    return 0;
  }
  setType(outputs->GetInformationObject(ModesPort), input);
  return 1;
}

int vtkDMDAlgorithm::RequestInformation(vtkInformation*, vtkInformationVector**,
                                        vtkInformationVector* outputs) {
  const bool live = Input::all(this, 0).front().isLive();
  Self->settings.read.accumulate = Self->accumulate || live;
  Self->settings.read.logarithmic = this->IsLogarithmic();
  if (live && !Self->fedByCatalyst) {
    Self->fedByCatalyst =
        dmd::callAtEveryCatalystStep([filter = vtkWeakPointer<vtkDMDAlgorithm>(this)](double time) {
          if (filter != nullptr) {
            filter->TakeCatalystStep(time);
          }
        });
  }
  for (int port = 0; port < this->GetNumberOfOutputPorts(); ++port) {
    vtkInformation* output = outputs->GetInformationObject(port);
    // Ports without time do not execute when the time slider moves.
    if (!Self->settings.read.accumulate) {
      output->Remove(Pipeline::TIME_STEPS());
      output->Remove(Pipeline::TIME_RANGE());
    }
    output->Remove(Pipeline::TIME_DEPENDENT_INFORMATION());
    if (port != ModesPort) {
      output->Remove(Pipeline::WHOLE_EXTENT());
      output->Remove(vtkCompositeDataPipeline::COMPOSITE_DATA_META_DATA());
    }
  }
  return 1;
}

int vtkDMDAlgorithm::RequestData(vtkInformation* request, vtkInformationVector**,
                                 vtkInformationVector* outputs) {
  vtkInformation* asking =
      outputs->GetInformationObject(std::max(request->Get(vtkExecutive::FROM_OUTPUT_PORT()), 0));
  std::optional<double> time;
  if (Self->settings.read.accumulate && asking->Has(Pipeline::UPDATE_TIME_STEP())) {
    time = asking->Get(Pipeline::UPDATE_TIME_STEP());
  }
  const std::vector<Input> inputs = Input::all(
      this, 0, outputs->GetInformationObject(ModesPort)->Get(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS()));
  const auto attempt = [&] { return Internals::Attempt{this->GetMTime(), dmd::versions(inputs), time}; };
  const auto emptyPorts = [&] {
    for (int port = 0; port < this->GetNumberOfOutputPorts(); ++port) {
      vtkDataObject::GetData(outputs, port)->Initialize();
    }
  };
  // The executive has copied in the field data of whichever step the input holds.
  emptyPorts();
  if (Self->failed == attempt()) {
    return 1;
  }
  Self->failed.reset();
  const bool succeeded = Self->host.run([&] {
    if (const dmd::Solution* solution = Self->cache.update(inputs, time)) {
      this->FillPorts(outputs, *solution);
    }
  });
  if (!succeeded) {
    Self->failed = attempt();
    emptyPorts();
  }
  // Returning 0 would make the executive add an error of its own.
  return 1;
}

void vtkDMDAlgorithm::FillPorts(vtkInformationVector* outputs, const dmd::Solution& solution) {
  const size_t modes = dmd_model_mode_count(solution.model());
  size_t shown = Self->shownMode == 0 ? dmd_model_leading_mode(solution.model()) : Self->shownMode;
  if (Self->shownMode < 0 || shown > modes) {
    const std::string fault = dmd::text("ShownMode is ", Self->shownMode, ", but the model has ", modes,
                                        modes == 1 ? " mode." : " modes.");
    // A simulation may yet develop that mode.
    if (!Self->settings.read.accumulate) {
      dmd::fail(DMD_BAD_SETTING, fault, " Set it to 0 for the leading oscillation.");
    }
    Self->host.warn(fault);
    shown = 0;
  }
  // Some readers know their type only once they have read a step.
  setType(outputs->GetInformationObject(ModesPort), solution.geometry());
  std::vector<vtkDataObject*> ports(this->GetNumberOfOutputPorts());
  for (size_t port = 0; port < ports.size(); ++port) {
    ports[port] = vtkDataObject::GetData(outputs, static_cast<int>(port));
  }
  solution.show(ports, this->View, shown);
}

void vtkDMDAlgorithm::TakeCatalystStep(double time) {
  this->UpdateInformation();
  Self->host.run([&] { Self->cache.deliver(Input::all(this, 0), time); });
  // The script may have updated the filter earlier in this step, without a solve.
  this->Superclass::Modified();
}

template <typename Value> void vtkDMDAlgorithm::SetSetting(Value& setting, const Value& value) {
  if (setting != value) {
    setting = value;
    this->Modified();
  }
}

template <typename Value> void vtkDMDAlgorithm::AddToList(std::vector<Value>& list, const Value& value) {
  list.push_back(value);
  this->Modified();
}

void vtkDMDAlgorithm::AddPointArray(const char* name) {
  this->AddToList(Self->settings.read.selection.pointArrays, toString(name));
}

void vtkDMDAlgorithm::ClearPointArrays() {
  this->SetSetting(Self->settings.read.selection.pointArrays, {});
}

void vtkDMDAlgorithm::AddCellArray(const char* name) {
  this->AddToList(Self->settings.read.selection.cellArrays, toString(name));
}

void vtkDMDAlgorithm::ClearCellArrays() {
  this->SetSetting(Self->settings.read.selection.cellArrays, {});
}

void vtkDMDAlgorithm::AddColumn(const char* name) {
  this->AddToList(Self->settings.read.selection.columns, toString(name));
}

void vtkDMDAlgorithm::ClearColumns() {
  this->SetSetting(Self->settings.read.selection.columns, {});
}

void vtkDMDAlgorithm::SetTimeColumn(const char* name) {
  this->SetSetting(Self->settings.read.selection.timeColumn, toString(name));
}

void vtkDMDAlgorithm::SetRunColumn(const char* name) {
  this->SetSetting(Self->settings.read.selection.runColumn, toString(name));
}

void vtkDMDAlgorithm::SetMaskArray(const char* name) {
  this->SetSetting(Self->settings.read.selection.maskArray, toString(name));
}

void vtkDMDAlgorithm::AddFillValue(double value) {
  // NaN is never data, and in the list it would make the settings differ from themselves.
  if (!std::isnan(value)) {
    this->AddToList(Self->settings.read.fillValues, value);
  }
}

void vtkDMDAlgorithm::ClearFillValues() {
  this->SetSetting(Self->settings.read.fillValues, {});
}

void vtkDMDAlgorithm::SetWeighting(int uniform) {
  this->SetSetting(Self->settings.read.selection.uniformWeights, uniform != 0);
}

void vtkDMDAlgorithm::SetTimeWindow(double first, double last) {
  this->SetSetting(Self->settings.read.window.ends, {first, last});
}

void vtkDMDAlgorithm::SetStride(int stride) {
  this->SetSetting(Self->settings.read.stride, stride);
}

void vtkDMDAlgorithm::SetMemoryLimit(double mebibytes) {
  this->SetSetting(Self->settings.read.memoryLimit, mebibytes);
}

void vtkDMDAlgorithm::SetDirections(int directions) {
  this->SetSetting(Self->settings.read.directions, directions);
}

void vtkDMDAlgorithm::SetRank(int rank) {
  this->SetSetting(Self->settings.common.rank, rank);
}

void vtkDMDAlgorithm::SetDelays(int delays) {
  this->SetSetting(Self->settings.common.delays, delays);
}

void vtkDMDAlgorithm::SetTimeStep(double step) {
  this->SetSetting(Self->settings.common.time_step, step);
}

void vtkDMDAlgorithm::SetScaling(int unscaled) {
  this->SetSetting(Self->settings.common.unscaled, unscaled != 0);
}

void vtkDMDAlgorithm::SetSubtractMean(bool subtract) {
  this->SetSetting(Self->settings.common.subtract_mean, subtract);
}

void vtkDMDAlgorithm::SetShownMode(int mode) {
  this->SetViewSetting(Self->shownMode, mode);
}

void vtkDMDAlgorithm::SetPlane(int continuous) {
  this->SetViewSetting(this->View.continuous_plane, continuous != 0);
}

void vtkDMDAlgorithm::SetReferenceLength(double length) {
  this->SetViewSetting(this->View.reference_length, length);
}

void vtkDMDAlgorithm::SetReferenceVelocity(double velocity) {
  this->SetViewSetting(this->View.reference_velocity, velocity);
}

void vtkDMDAlgorithm::SetAccumulate(bool accumulate) {
  this->SetSetting(Self->accumulate, accumulate);
}

void vtkDMDAlgorithm::SetSolveEvery(int steps) {
  this->SetSetting(Self->settings.solveEvery, steps);
}

void vtkDMDAlgorithm::SetWindowSteps(int steps) {
  this->SetSetting(Self->settings.read.windowSteps, steps);
}

void vtkDMDAlgorithm::SetCheckpointFile(const char* path) {
  this->SetSetting(Self->settings.checkpoint, toString(path));
}
