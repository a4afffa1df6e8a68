#include "vtkDMDAlgorithm.h"

#include "DMDAnalysis.h"
#include "DMDCatalyst.h"

#include <vtkCompositeDataPipeline.h>
#include <vtkInformation.h>
#include <vtkInformationVector.h>
#include <vtkWeakPointer.h>

#include <algorithm>
#include <cmath>

namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;
using dmd::Input;

std::string toString(const char* text) {
  return text != nullptr ? text : "";
}

int count(const char* (*nameAt)(const char*, size_t), const char* filter) {
  int found = 0;
  while (nameAt(filter, found) != nullptr) {
    ++found;
  }
  return found;
}

} // namespace

struct vtkDMDAlgorithm::Internals {
  Internals(vtkAlgorithm* filter, const char* name) : name(name), analysis(filter, name) {}

  const char* name;
  dmd::Analysis analysis;
  bool timed = false; // whether the outputs depend on the time
  bool fedByCatalyst = false;

  // What the getters last returned.
  std::string lines;
  int modeRange[2] = {0, 0};

  // Updates of the other ports follow a failed one, and must neither try again nor repeat the error.
  using Attempt = std::tuple<vtkMTimeType, std::vector<Input::Version>, std::optional<double>>;
  std::optional<Attempt> failed;
};

vtkDMDAlgorithm::vtkDMDAlgorithm(const char* filter) : Self(std::make_unique<Internals>(this, filter)) {
  this->SetNumberOfInputPorts(count(dmd_filter_input, filter));
  this->SetNumberOfOutputPorts(count(dmd_filter_port, filter));
  this->SetExecutive(vtk::TakeSmartPointer(dmd::newPullingExecutive()));
}

vtkDMDAlgorithm::~vtkDMDAlgorithm() = default;

void vtkDMDAlgorithm::PrintSelf(ostream& stream, vtkIndent indent) {
  this->Superclass::PrintSelf(stream, indent);
  for (size_t row = 0; const dmd_property* property = dmd_filter_property(Self->name, row); ++row) {
    stream << indent << property->name << ":";
    for (int index = 0; index < this->GetNumberOfValues(property->name); ++index) {
      if (const char* text = this->GetText(property->name, index)) {
        stream << " " << text;
      } else {
        stream << " " << this->GetNumber(property->name, index);
      }
    }
    stream << "\n";
  }
}

void vtkDMDAlgorithm::SetNumber(const char* name, double value) {
  Self->analysis.set(name, std::vector{value});
  this->Modified();
}

void vtkDMDAlgorithm::SetRange(const char* name, double first, double last) {
  Self->analysis.set(name, std::vector{first, last});
  this->Modified();
}

void vtkDMDAlgorithm::SetText(const char* name, const char* text) {
  Self->analysis.set(name, std::vector{toString(text)});
  this->Modified();
}

void vtkDMDAlgorithm::ClearList(const char* name) {
  Self->analysis.list(name) = {};
  this->Modified();
}

void vtkDMDAlgorithm::AddNumber(const char* name, double value) {
  Self->analysis.list(name).numbers.push_back(value);
  this->Modified();
}

void vtkDMDAlgorithm::AddText(const char* name, const char* text) {
  Self->analysis.list(name).texts.push_back(toString(text));
  this->Modified();
}

int vtkDMDAlgorithm::GetNumberOfValues(const char* name) {
  return static_cast<int>(dmd_analysis_get(Self->analysis.core(), name).count);
}

double vtkDMDAlgorithm::GetNumber(const char* name, int index) {
  const dmd_setting setting = dmd_analysis_get(Self->analysis.core(), name);
  return setting.numbers != nullptr && static_cast<size_t>(index) < setting.count ? setting.numbers[index]
                                                                                  : NAN;
}

const char* vtkDMDAlgorithm::GetText(const char* name, int index) {
  const dmd_setting setting = dmd_analysis_get(Self->analysis.core(), name);
  return setting.texts != nullptr && static_cast<size_t>(index) < setting.count ? setting.texts[index]
                                                                                : nullptr;
}

const char* vtkDMDAlgorithm::GetRecordedLines(const char* name) {
  const dmd_data_array* array =
      Self->failed ? nullptr : dmd_data_find(dmd_analysis_output(Self->analysis.core(), 0), name);
  Self->lines.clear();
  for (size_t line = 0; array != nullptr && array->texts != nullptr && line < array->tuples; ++line) {
    Self->lines.append(line > 0 ? "\n" : "").append(array->texts[line]);
  }
  return Self->lines.c_str();
}

const char* vtkDMDAlgorithm::GetChosen() {
  return this->GetRecordedLines("Chosen");
}

const char* vtkDMDAlgorithm::GetCaption() {
  return this->GetRecordedLines("Caption");
}

const char* vtkDMDAlgorithm::GetCaptions() {
  return this->GetRecordedLines("Captions");
}

int* vtkDMDAlgorithm::GetModeRange() {
  const dmd_data_array* captions = dmd_data_find(dmd_analysis_output(Self->analysis.core(), 0), "Captions");
  Self->modeRange[1] = captions != nullptr ? static_cast<int>(captions->tuples) : 0;
  return Self->modeRange;
}

int vtkDMDAlgorithm::FillInputPortInformation(int port, vtkInformation* information) {
  // Without the composite type the executive would run the filter on each block.
  for (const char* type : {"vtkDataSet", "vtkHyperTreeGrid", "vtkTable", "vtkCompositeDataSet"}) {
    information->Append(INPUT_REQUIRED_DATA_TYPE(), type);
  }
  information->Set(port == 0 ? INPUT_IS_REPEATABLE() : INPUT_IS_OPTIONAL(), 1);
  return 1;
}

int vtkDMDAlgorithm::FillOutputPortInformation(int port, vtkInformation* information) {
  information->Set(vtkDataObject::DATA_TYPE_NAME(), port == 0 ? "vtkDataObject" : "vtkTable");
  return 1;
}

int vtkDMDAlgorithm::RequestDataObject(vtkInformation*, vtkInformationVector** inputs,
                                       vtkInformationVector* outputs) {
  vtkDataObject* input = vtkDataObject::GetData(inputs[0]);
  if (input == nullptr) {
    return 0;
  }
  dmd::setType(outputs->GetInformationObject(0), input);
  return 1;
}

int vtkDMDAlgorithm::RequestInformation(vtkInformation*, vtkInformationVector**,
                                        vtkInformationVector* outputs) {
  const std::vector<Input> inputs = Input::all(this);
  // Only a filter that keeps what it has seen needs every step.
  if (inputs.front().isLive() && !Self->fedByCatalyst && this->GetNumberOfValues("Accumulate") > 0) {
    this->FollowCatalyst();
  }
  const bool follows = Self->analysis.followsInput(inputs);
  // A reconstruction's times are in its model, so its input has to be brought up to date already here.
  Self->analysis.update(inputs, DMD_GOAL_TIMES, NAN);
  size_t count = 0;
  const double* times = dmd_analysis_times(Self->analysis.core(), &count);
  Self->timed = follows || count > 0;

  for (int port = 0; port < this->GetNumberOfOutputPorts(); ++port) {
    vtkInformation* output = outputs->GetInformationObject(port);
    if (count > 0) {
      const double range[] = {times[0], times[count - 1]};
      output->Set(Pipeline::TIME_STEPS(), times, static_cast<int>(count));
      output->Set(Pipeline::TIME_RANGE(), range, 2);
    } else if (!follows) {
      // Ports without time do not execute when the time slider moves.
      output->Remove(Pipeline::TIME_STEPS());
      output->Remove(Pipeline::TIME_RANGE());
    }
    output->Remove(Pipeline::TIME_DEPENDENT_INFORMATION());
    if (port != 0) {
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
  if (Self->timed && asking->Has(Pipeline::UPDATE_TIME_STEP())) {
    time = asking->Get(Pipeline::UPDATE_TIME_STEP());
  }
  const std::vector<Input> inputs =
      Input::all(this, outputs->GetInformationObject(0)->Get(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS()));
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
  if (!Self->analysis.update(inputs, DMD_GOAL_ALL, time.value_or(NAN))) {
    Self->failed = attempt();
    emptyPorts();
  }
  // Returning 0 would make the executive add an error of its own.
  return 1;
}

void vtkDMDAlgorithm::FollowCatalyst() {
  std::function<bool()> skipped =
      dmd::callAtEveryCatalystStep([filter = vtkWeakPointer<vtkDMDAlgorithm>(this)](double time) {
        if (filter != nullptr) {
          filter->UpdateInformation();
          filter->Self->analysis.update(Input::all(filter), DMD_GOAL_STEP, time);
          // The script may have updated the filter earlier in this step, without a solve.
          filter->Modified();
        }
      });
  if (skipped) {
    Self->fedByCatalyst = true;
    dmd::shunInputsWhile(this, std::move(skipped));
  }
}
