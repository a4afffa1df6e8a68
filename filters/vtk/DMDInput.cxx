#include "DMDInput.h"

#include <vtkAlgorithm.h>
#include <vtkDataObject.h>
#include <vtkInformation.h>
#include <vtkInformationKeyLookup.h>
#include <vtkMultiProcessController.h>
#include <vtkObjectFactory.h>
#include <vtkPVCompositeDataPipeline.h>

#include <algorithm>
#include <functional>

namespace dmd {
namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;

// ParaView replaces an executive that does not derive from its own.
class PullingExecutive : public vtkPVCompositeDataPipeline {
public:
  static PullingExecutive* New();
  vtkTypeMacro(PullingExecutive, vtkPVCompositeDataPipeline);

private:
  using Superclass::ForwardUpstream;

  // An aborted input blocks its consumers until it has run again.
  bool Withholds(vtkInformation* request) {
    return (request->Has(REQUEST_DATA()) || request->Has(REQUEST_UPDATE_EXTENT()) ||
            request->Has(REQUEST_UPDATE_TIME()) || request->Has(REQUEST_TIME_DEPENDENT_INFORMATION())) &&
           !this->CheckAbortedInput(this->GetInputInformation());
  }

  int ForwardUpstream(vtkInformation* request) override {
    return this->Withholds(request) ? 1 : this->Superclass::ForwardUpstream(request);
  }

  void CopyDefaultInformation(vtkInformation* request, int direction, vtkInformationVector** inputs,
                              vtkInformationVector* outputs) override {
    if (!this->Withholds(request)) {
      this->Superclass::CopyDefaultInformation(request, direction, inputs, outputs);
    }
  }
};

vtkStandardNewMacro(PullingExecutive);

// Catalyst's producers, or anything downstream of one.
bool followsSimulation(vtkAlgorithm* algorithm) {
  if (algorithm->IsA("vtkConduitSource") ||
      (algorithm->IsA("vtkPVTrivialProducer") &&
       algorithm->GetOutputInformation(0)->Has(Pipeline::TIME_STEPS()))) {
    return true;
  }
  for (int port = 0; port < algorithm->GetNumberOfInputPorts(); ++port) {
    for (int connection = 0; connection < algorithm->GetNumberOfInputConnections(port); ++connection) {
      vtkAlgorithm* producer = algorithm->GetInputAlgorithm(port, connection);
      if (producer != nullptr && followsSimulation(producer)) {
        return true;
      }
    }
  }
  return false;
}

} // namespace

vtkExecutive* newPullingExecutive() {
  return PullingExecutive::New();
}

std::vector<Input> Input::all(vtkAlgorithm* filter, int port, int ghostLevels) {
  std::vector<Input> inputs(filter->GetNumberOfInputConnections(port));
  for (size_t index = 0; index < inputs.size(); ++index) {
    Input& input = inputs[index];
    input.producer_ = filter->GetInputAlgorithm(port, static_cast<int>(index), input.port_);
    // ParaView puts this after every source. It costs a copy of each block at each step, and is modified when
    // another consumer asks it to convert an array.
    if (input.producer_->IsA("vtkPVPostFilter")) {
      input.producer_ = input.producer_->GetInputAlgorithm(0, 0, input.port_);
    }
    input.ghostLevels_ = ghostLevels;
  }
  return inputs;
}

vtkInformation* Input::information() const {
  return producer_->GetOutputInformation(port_);
}

vtkDataObject* Input::data() const {
  return vtkDataObject::GetData(information());
}

std::vector<double> Input::times() const {
  const double* listed = information()->Get(Pipeline::TIME_STEPS());
  return {listed, listed + information()->Length(Pipeline::TIME_STEPS())};
}

std::optional<double> Input::stepAt(std::optional<double> time) const {
  const double* begin = information()->Get(Pipeline::TIME_STEPS());
  const double* end = begin + information()->Length(Pipeline::TIME_STEPS());
  if (begin == end) {
    return time;
  }
  if (isLive()) {
    return end[-1];
  }
  const double wanted = time.value_or(*begin);
  const double* next = std::lower_bound(begin, end - 1, wanted);
  return next != begin && wanted - next[-1] < *next - wanted ? next[-1] : *next;
}

size_t Input::stepsBetween(double first, double last) const {
  const double* begin = information()->Get(Pipeline::TIME_STEPS());
  const double* end = begin + information()->Length(Pipeline::TIME_STEPS());
  const double* after = std::upper_bound(begin, end, first);
  return std::lower_bound(after, end, last) - after;
}

bool Input::isLive() const {
  // ParaView 5.12 added this mark.
  vtkInformationKey* mark =
      vtkInformationKeyLookup::Find("NO_PRIOR_TEMPORAL_ACCESS", "vtkStreamingDemandDrivenPipeline");
  return (mark != nullptr && information()->Has(mark)) || followsSimulation(producer_);
}

vtkDataObject* Input::pull(std::optional<double> time, vtkMultiProcessController* controller) const {
  vtkInformation* request = information();
  request->Set(Pipeline::UPDATE_PIECE_NUMBER(), controller != nullptr ? controller->GetLocalProcessId() : 0);
  request->Set(Pipeline::UPDATE_NUMBER_OF_PIECES(),
               controller != nullptr ? controller->GetNumberOfProcesses() : 1);
  request->Set(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS(), ghostLevels_);
  if (request->Has(Pipeline::WHOLE_EXTENT())) {
    request->Set(Pipeline::UPDATE_EXTENT(), request->Get(Pipeline::WHOLE_EXTENT()), 6);
  }
  if (time) {
    request->Set(Pipeline::UPDATE_TIME_STEP(), *time);
  }
  return producer_->GetExecutive()->Update(port_) ? data() : nullptr;
}

vtkMTimeType Input::version() const {
  auto* executive = vtkDemandDrivenPipeline::SafeDownCast(producer_->GetExecutive());
  executive->UpdatePipelineMTime();
  return executive->GetPipelineMTime();
}

std::vector<Input::Source> sources(const std::vector<Input>& inputs) {
  std::vector<Input::Source> result(inputs.size());
  std::transform(inputs.begin(), inputs.end(), result.begin(), std::mem_fn(&Input::source));
  return result;
}

std::vector<vtkMTimeType> versions(const std::vector<Input>& inputs) {
  std::vector<vtkMTimeType> result(inputs.size());
  std::transform(inputs.begin(), inputs.end(), result.begin(), std::mem_fn(&Input::version));
  return result;
}

} // namespace dmd
