#include "vtkDMDReconstruction.h"

#include "DMDBlocks.h"
#include "DMDError.h"
#include "DMDFields.h"
#include "DMDInitialCondition.h"

#include <vtkDataSetAttributes.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
#include <vtkObjectFactory.h>
#include <vtkStreamingDemandDrivenPipeline.h>
#include <vtkTable.h>

#include <algorithm>
#include <exception>

namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;
using dmd::Input;
using dmd::ModesInput;

std::vector<double> timesOf(const dmd_reconstruction* reconstruction) {
  std::vector<double> times(dmd_reconstruction_time_count(reconstruction));
  for (size_t index = 0; index < times.size(); ++index) {
    times[index] = dmd_reconstruction_time(reconstruction, index);
  }
  return times;
}

// In situ, or from a series of saved files, each step brings a model of its own.
bool changesInTime(const Input& modes) {
  return modes.isLive() || modes.times().size() > 1;
}

double* addArray(vtkDataSetAttributes* attributes, const std::string& name, size_t tuples,
                 vtkDataArray* like) {
  const auto array = dmd::newArray(name, tuples, like->GetNumberOfComponents());
  array->CopyComponentNames(like);
  attributes->AddArray(array);
  return array->GetPointer(0);
}

void fillMesh(dmd_context& context, const ModesInput& modes, const dmd_reconstruction* reconstruction,
              double time, vtkDataObject* output) {
  dmd::copyBlocks(modes.geometry(), output);
  const std::vector<vtkDataObject*> leaves = dmd::blocks(output);
  std::vector<double*> values;
  std::vector<double*> deviations;
  for (const dmd_field_piece& piece : modes.pieces()) {
    const ModesInput::Place& place = modes.places()[values.size()];
    vtkDataSetAttributes* attributes = leaves[place.block]->GetAttributes(place.association);
    values.push_back(addArray(attributes, piece.name, piece.tuples, place.example));
    if (dmd_model_is_bayesian(modes.model())) {
      deviations.push_back(
          addArray(attributes, std::string(piece.name) + "_stddev", piece.tuples, place.example));
    }
    const int role = piece.components == 3 ? vtkDataSetAttributes::VECTORS : vtkDataSetAttributes::SCALARS;
    if ((piece.components == 1 || piece.components == 3) && attributes->GetAttribute(role) == nullptr) {
      attributes->SetActiveAttribute(piece.name, role);
    }
  }
  dmd::check(context, dmd_reconstruct(&context, reconstruction, &time, 1, values.data(), deviations.data()));
  output->GetInformation()->Set(vtkDataObject::DATA_TIME_STEP(), time);
}

// Row after row becomes a column for each channel.
void addChannels(vtkTable* table, const std::vector<std::string>& channels, const char* suffix,
                 vtkDoubleArray* rows) {
  for (size_t channel = 0; channel < channels.size(); ++channel) {
    const auto column = dmd::newArray(channels[channel] + suffix, rows->GetNumberOfTuples(), 1);
    for (vtkIdType row = 0; row < rows->GetNumberOfTuples(); ++row) {
      column->SetValue(row, rows->GetTypedComponent(row, static_cast<int>(channel)));
    }
    table->AddColumn(column);
  }
}

void fillTable(dmd_context& context, const ModesInput& modes, const dmd_reconstruction* reconstruction,
               vtkTable* output) {
  const std::vector<std::string>& channels = modes.channels();
  if (modes.pieces().size() != 1 || modes.pieces().front().components != 1) {
    dmd::fail(DMD_BAD_INPUT,
              "The columns of the Modes table have been changed. Connect the Modes output as it is.");
  }
  const std::vector<double> times = timesOf(reconstruction);
  const bool bayesian = dmd_model_is_bayesian(modes.model());
  const auto values = dmd::newArray("Value", times.size(), static_cast<int>(channels.size()));
  const auto deviations =
      dmd::newArray("Value_stddev", bayesian ? times.size() : 0, static_cast<int>(channels.size()));
  double* const targets[] = {values->GetPointer(0), deviations->GetPointer(0)};
  dmd::check(context,
             dmd_reconstruct(&context, reconstruction, times.data(), times.size(), targets, targets + 1));

  std::string timeName = modes.timeColumn().empty() ? "Time" : modes.timeColumn();
  while (std::count(channels.begin(), channels.end(), timeName) > 0) {
    timeName += "_";
  }
  const auto timeColumn = dmd::newArray(timeName, times.size(), 1);
  std::copy(times.begin(), times.end(), timeColumn->GetPointer(0));
  output->AddColumn(timeColumn);
  addChannels(output, channels, "", values);
  if (bayesian) {
    addChannels(output, channels, "_stddev", deviations);
  }
}

} // namespace

struct vtkDMDReconstruction::Internals {
  explicit Internals(vtkAlgorithm* filter) : host(filter) {}

  dmd::Host host;
  std::optional<ModesInput> modes; // none while the input is empty
  std::optional<std::tuple<Input::Source, vtkMTimeType, std::optional<double>>> readFrom;
  std::unique_ptr<dmd_reconstruction, decltype(&dmd_reconstruction_destroy)> reconstruction{
      nullptr, dmd_reconstruction_destroy};
  // Settings are often half made when the times are asked for, so a fault waits until data is.
  std::exception_ptr fault;
};

vtkStandardNewMacro(vtkDMDReconstruction);

vtkDMDReconstruction::vtkDMDReconstruction() : Self(std::make_unique<Internals>(this)) {
  this->SetNumberOfInputPorts(2);
}

vtkDMDReconstruction::~vtkDMDReconstruction() = default;

void vtkDMDReconstruction::AddMode(int mode) {
  this->Modes.push_back(mode);
  this->Modified();
}

void vtkDMDReconstruction::ClearModes() {
  this->Modes.clear();
  this->Modified();
}

vtkExecutive* vtkDMDReconstruction::CreateDefaultExecutive() {
  return dmd::newPullingExecutive();
}

int vtkDMDReconstruction::FillInputPortInformation(int port, vtkInformation* information) {
  // Without the composite type the executive would run the filter on each block.
  for (const char* type : {"vtkDataSet", "vtkTable", "vtkHyperTreeGrid", "vtkCompositeDataSet"}) {
    information->Append(INPUT_REQUIRED_DATA_TYPE(), type);
  }
  information->Set(INPUT_IS_OPTIONAL(), port == 1);
  return 1;
}

int vtkDMDReconstruction::RequestDataObject(vtkInformation*, vtkInformationVector** inputs,
                                            vtkInformationVector* outputs) {
  vtkDataObject* input = vtkDataObject::GetData(inputs[0]);
  return input != nullptr &&
         SetOutputDataObject(input->GetDataObjectType(), outputs->GetInformationObject(0), /*exact=*/true);
}

void vtkDMDReconstruction::Prepare(const double* time) {
  dmd::Host& host = Self->host;
  const Input input = Input::all(this, 0).front();
  const std::optional<double> step = time != nullptr ? input.stepAt(*time) : std::nullopt;
  Self->reconstruction.reset();
  host.shareNode();
  if (Self->readFrom != std::tuple{input.source(), input.version(), step}) {
    Self->readFrom.reset();
    Self->modes.reset();
    vtkDataObject* data = nullptr;
    dmd::agree(host.world(), [&] {
      data = input.pull(step, host.controller());
      if (data == nullptr) {
        dmd::fail(DMD_BAD_INPUT, "Could not read the input.");
      }
    });
    if (ModesInput::isEmpty(host, data)) {
      return; // the decomposition has said why
    }
    Self->modes.emplace(host, data);
    Self->readFrom = {input.source(), input.version(), step};
  }

  const ModesInput& modes = *Self->modes;
  const dmd_reconstruction_settings settings{this->Modes.data(),
                                             this->Modes.size(),
                                             {this->FrequencyBand[0], this->FrequencyBand[1]},
                                             static_cast<dmd_coefficients>(this->Coefficients),
                                             this->Run,
                                             this->ForecastSteps};
  dmd::agree(host.world(), [&] {
    dmd_reconstruction* created = nullptr;
    dmd::check(host.alone(),
               dmd_reconstruction_create(&host.alone(), modes.model(), &settings, modes.pieces().data(),
                                         modes.pieces().size(), &created));
    Self->reconstruction.reset(created);
  });
  for (const Input& initial : Input::all(this, 1)) {
    dmd::startFrom(host, initial, modes, Self->reconstruction.get());
  }
}

// The times are in the model, so the input has to be brought up to date already here.
int vtkDMDReconstruction::RequestInformation(vtkInformation*, vtkInformationVector**,
                                             vtkInformationVector* outputs) {
  Self->fault = nullptr;
  if (changesInTime(Input::all(this, 0).front())) {
    return 1;
  }
  vtkInformation* output = outputs->GetInformationObject(0);
  output->Remove(Pipeline::TIME_STEPS());
  output->Remove(Pipeline::TIME_RANGE());
  Self->host.run([&] {
    try {
      this->Prepare(nullptr);
    } catch (const std::exception&) {
      Self->fault = std::current_exception();
      return;
    }
    if (Self->reconstruction != nullptr && !dmd_model_has_channels(Self->modes->model())) {
      const std::vector<double> times = timesOf(Self->reconstruction.get());
      const double range[] = {times.front(), times.back()};
      output->Set(Pipeline::TIME_STEPS(), times.data(), static_cast<int>(times.size()));
      output->Set(Pipeline::TIME_RANGE(), range, 2);
    }
  });
  return 1;
}

int vtkDMDReconstruction::RequestData(vtkInformation*, vtkInformationVector**,
                                      vtkInformationVector* outputs) {
  vtkInformation* request = outputs->GetInformationObject(0);
  vtkDataObject* output = vtkDataObject::GetData(request);
  const bool timed = request->Has(Pipeline::UPDATE_TIME_STEP());
  const double asked = timed ? request->Get(Pipeline::UPDATE_TIME_STEP()) : 0;
  dmd::Host& host = Self->host;
  output->Initialize();
  const bool succeeded = host.run([&] {
    if (Self->fault) {
      std::rethrow_exception(Self->fault);
    }
    if (changesInTime(Input::all(this, 0).front())) {
      this->Prepare(timed ? &asked : nullptr);
    }
    const dmd_reconstruction* reconstruction = Self->reconstruction.get();
    if (reconstruction == nullptr) {
      return;
    }
    dmd::agree(host.world(), [&] {
      if (!dmd_model_has_channels(Self->modes->model())) {
        fillMesh(host.alone(), *Self->modes, reconstruction,
                 timed ? asked : dmd_reconstruction_time(reconstruction, 0), output);
      } else if (host.isRoot()) {
        fillTable(host.alone(), *Self->modes, reconstruction, vtkTable::SafeDownCast(output));
      }
    });
  });
  if (!succeeded) {
    output->Initialize();
  }
  // Returning 0 would make the executive add an error of its own.
  return 1;
}
