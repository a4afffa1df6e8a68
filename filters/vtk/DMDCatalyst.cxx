#include "DMDCatalyst.h"

#ifdef DMD_HAVE_CATALYST

#include <vtkAlgorithm.h>
#include <vtkCPPythonScriptV2Helper.h>
#include <vtkInSituInitializationHelper.h>
#include <vtkObjectFactory.h>
#include <vtkSMExtractTriggerProxy.h>
#include <vtkSMExtractWriterProxy.h>
#include <vtkSMExtractsController.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMProxyManager.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMSourceProxy.h>
#include <vtkSmartPointer.h>
#include <vtkWeakPointer.h>

namespace dmd {
namespace {

// Catalyst hands a step to a script only if one of its extractors is due. This is the writer of one that is
// always due, and writes nothing.
class StepWriter : public vtkSMExtractWriterProxy {
public:
  static StepWriter* New();
  vtkTypeMacro(StepWriter, vtkSMExtractWriterProxy);

  bool Write(vtkSMExtractsController* controller) override {
    this->Controller = controller;
    this->Step(controller->GetTime());
    return true;
  }
  bool CanExtract(vtkSMProxy*) override { return false; }
  bool IsExtracting(vtkSMProxy*) override { return false; }
  void SetInput(vtkSMProxy*) override {}
  vtkSMProxy* GetInput() override { return nullptr; }

  std::function<void(double)> Step;
  vtkWeakPointer<vtkSMExtractsController> Controller; // knows the latest step, even one that was skipped
};

vtkStandardNewMacro(StepWriter);

} // namespace

bool isCatalystChannel(vtkAlgorithm* algorithm) {
  if (!vtkInSituInitializationHelper::IsInitialized()) {
    return false;
  }
  // Each is registered under its channel's name.
  vtkNew<vtkSMProxyIterator> sources;
  sources->SetSessionProxyManager(vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager());
  sources->SetModeToOneGroup();
  for (sources->Begin("sources"); !sources->IsAtEnd(); sources->Next()) {
    vtkSMSourceProxy* channel = vtkInSituInitializationHelper::GetProducer(sources->GetKey());
    if (channel != nullptr && channel->GetClientSideObject() == algorithm) {
      return true;
    }
  }
  return false;
}

std::function<bool()> callAtEveryCatalystStep(std::function<void(double)> step) {
  vtkCPPythonScriptV2Helper* script = vtkCPPythonScriptV2Helper::GetActiveInstance();
  if (script == nullptr) {
    return {};
  }
  vtkSMSessionProxyManager* proxies = vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager();
  vtkNew<StepWriter> writer;
  writer->SetSession(proxies->GetSession());
  writer->Step = std::move(step);
  // An extractor without a trigger is due at every step.
  const auto extractor = vtk::TakeSmartPointer(proxies->NewProxy("extractors", "Extractor"));
  vtkSMPropertyHelper(extractor, "Writer").Set(writer);
  script->RegisterExtractor(extractor);
  return [script = vtkWeakPointer<vtkCPPythonScriptV2Helper>(script),
          writer = vtkWeakPointer<StepWriter>(writer)] {
    if (script == nullptr || script->GetOptions() == nullptr || writer == nullptr ||
        writer->Controller == nullptr) {
      return false;
    }
    auto* trigger = vtkSMExtractTriggerProxy::SafeDownCast(
        vtkSMPropertyHelper(script->GetOptions(), "GlobalTrigger").GetAsProxy());
    return trigger != nullptr && !trigger->IsActivated(writer->Controller);
  };
}

} // namespace dmd

#else

bool dmd::isCatalystChannel(vtkAlgorithm*) {
  return false;
}

std::function<bool()> dmd::callAtEveryCatalystStep(std::function<void(double)>) {
  return {};
}

#endif
