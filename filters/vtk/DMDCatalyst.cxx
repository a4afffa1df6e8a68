#include "DMDCatalyst.h"

#ifdef DMD_HAVE_CATALYST

#include <vtkCPPythonScriptV2Helper.h>
#include <vtkObjectFactory.h>
#include <vtkSMExtractWriterProxy.h>
#include <vtkSMExtractsController.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxyManager.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSmartPointer.h>

namespace dmd {
namespace {

// Catalyst hands a step to a script only if one of its extractors is due. This is the writer of one that is
// always due, and writes nothing.
class StepWriter : public vtkSMExtractWriterProxy {
public:
  static StepWriter* New();
  vtkTypeMacro(StepWriter, vtkSMExtractWriterProxy);

  bool Write(vtkSMExtractsController* controller) override {
    this->Step(controller->GetTime());
    return true;
  }
  bool CanExtract(vtkSMProxy*) override { return false; }
  bool IsExtracting(vtkSMProxy*) override { return false; }
  void SetInput(vtkSMProxy*) override {}
  vtkSMProxy* GetInput() override { return nullptr; }

  std::function<void(double)> Step;
};

vtkStandardNewMacro(StepWriter);

} // namespace

bool callAtEveryCatalystStep(std::function<void(double)> step) {
  vtkCPPythonScriptV2Helper* script = vtkCPPythonScriptV2Helper::GetActiveInstance();
  if (script == nullptr) {
    return false;
  }
  vtkSMSessionProxyManager* proxies = vtkSMProxyManager::GetProxyManager()->GetActiveSessionProxyManager();
  vtkNew<StepWriter> writer;
  writer->SetSession(proxies->GetSession());
  writer->Step = std::move(step);
  // An extractor without a trigger is due at every step.
  const auto extractor = vtk::TakeSmartPointer(proxies->NewProxy("extractors", "Extractor"));
  vtkSMPropertyHelper(extractor, "Writer").Set(writer);
  script->RegisterExtractor(extractor);
  return true;
}

} // namespace dmd

#else

bool dmd::callAtEveryCatalystStep(std::function<void(double)>) {
  return false;
}

#endif
