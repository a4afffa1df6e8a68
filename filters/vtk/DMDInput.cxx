#include "DMDInput.h"

#include "DMDCatalyst.h"

#include <vtkAlgorithm.h>
#include <vtkDataObject.h>
#include <vtkInformation.h>
#include <vtkInformationKeyLookup.h>
#include <vtkMultiProcessController.h>
#include <vtkObjectFactory.h>
#include <vtkPVCompositeDataPipeline.h>
#include <vtkTable.h>

#include <algorithm>
#include <cmath>

namespace dmd {
namespace {

using Pipeline = vtkStreamingDemandDrivenPipeline;

// ParaView replaces an executive that does not derive from its own.
class PullingExecutive : public vtkPVCompositeDataPipeline {
public:
  static PullingExecutive* New();
  vtkTypeMacro(PullingExecutive, vtkPVCompositeDataPipeline);

  std::function<bool()> InputsAreGone = [] { return false; };

private:
  using Superclass::ForwardUpstream;

  // An aborted input blocks its consumers until it has run again.
  bool Withholds(vtkInformation* request) {
    return (request->Has(REQUEST_DATA()) || request->Has(REQUEST_UPDATE_EXTENT()) ||
            request->Has(REQUEST_UPDATE_TIME()) || request->Has(REQUEST_TIME_DEPENDENT_INFORMATION())) &&
           !this->CheckAbortedInput(this->GetInputInformation());
  }

  int ForwardUpstream(vtkInformation* request) override {
    return this->Withholds(request) || this->InputsAreGone() ? 1 : this->Superclass::ForwardUpstream(request);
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
  if (algorithm->IsA("vtkConduitSource") || isCatalystChannel(algorithm) ||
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

void shunInputsWhile(vtkAlgorithm* filter, std::function<bool()> gone) {
  if (auto* executive = PullingExecutive::SafeDownCast(filter->GetExecutive())) {
    executive->InputsAreGone = std::move(gone);
  }
}

std::vector<Input> Input::all(vtkAlgorithm* filter, int ghostLevels) {
  auto* executive = PullingExecutive::SafeDownCast(filter->GetExecutive());
  const bool gone = executive != nullptr && executive->InputsAreGone();
  std::vector<Input> inputs;
  for (int port = 0; port < filter->GetNumberOfInputPorts(); ++port) {
    for (int index = 0; index < filter->GetNumberOfInputConnections(port); ++index) {
      Input& input = inputs.emplace_back();
      input.port_ = port;
      input.gone_ = gone;
      input.producer_ = filter->GetInputAlgorithm(port, index, input.producerPort_);
      // ParaView puts this after every source. It costs a copy of each block at each step, and is modified
      // when another consumer asks it to convert an array.
      if (input.producer_->IsA("vtkPVPostFilter")) {
        input.producer_ = input.producer_->GetInputAlgorithm(0, 0, input.producerPort_);
      }
      input.ghostLevels_ = port == 0 ? ghostLevels : 0;
      // A copy, since some readers list their steps anew as they go.
      const double* listed = input.information()->Get(Pipeline::TIME_STEPS());
      input.times_.assign(listed, listed + input.information()->Length(Pipeline::TIME_STEPS()));
    }
  }
  return inputs;
}

vtkInformation* Input::information() const {
  return producer_->GetOutputInformation(producerPort_);
}

dmd_input Input::describe(const Version& earlier) const {
  const bool same = std::get<0>(earlier) == producer_ && std::get<1>(earlier) == producerPort_;
  return {static_cast<size_t>(port_),
          times_.data(),
          times_.size(),
          vtkTable::GetData(information()) != nullptr,
          isLive(),
          !same                            ? DMD_REPLACED
          : !gone_ && earlier != version() ? DMD_MODIFIED
                                           : DMD_UNCHANGED};
}

bool Input::isLive() const {
  // ParaView 5.12 added this mark.
  vtkInformationKey* mark =
      vtkInformationKeyLookup::Find("NO_PRIOR_TEMPORAL_ACCESS", "vtkStreamingDemandDrivenPipeline");
  return (mark != nullptr && information()->Has(mark)) || followsSimulation(producer_);
}

vtkDataObject* Input::pull(double time, vtkMultiProcessController* controller) const {
  if (gone_) {
    return nullptr;
  }
  vtkInformation* request = information();
  request->Set(Pipeline::UPDATE_PIECE_NUMBER(), controller != nullptr ? controller->GetLocalProcessId() : 0);
  request->Set(Pipeline::UPDATE_NUMBER_OF_PIECES(),
               controller != nullptr ? controller->GetNumberOfProcesses() : 1);
  request->Set(Pipeline::UPDATE_NUMBER_OF_GHOST_LEVELS(), ghostLevels_);
  if (request->Has(Pipeline::WHOLE_EXTENT())) {
    request->Set(Pipeline::UPDATE_EXTENT(), request->Get(Pipeline::WHOLE_EXTENT()), 6);
  }
  if (!std::isnan(time)) {
    request->Set(Pipeline::UPDATE_TIME_STEP(), time);
  }
  return producer_->GetExecutive()->Update(producerPort_) ? vtkDataObject::GetData(information()) : nullptr;
}

Input::Version Input::version() const {
  auto* executive = vtkDemandDrivenPipeline::SafeDownCast(producer_->GetExecutive());
  executive->UpdatePipelineMTime();
  return {producer_, producerPort_, executive->GetPipelineMTime()};
}

std::vector<Input::Version> versions(const std::vector<Input>& inputs) {
  std::vector<Input::Version> result(inputs.size());
  std::transform(inputs.begin(), inputs.end(), result.begin(), std::mem_fn(&Input::version));
  return result;
}

} // namespace dmd
