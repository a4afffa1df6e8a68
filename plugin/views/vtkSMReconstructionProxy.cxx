#include "vtkSMReconstructionProxy.h"

#include "DMDCharts.h"
#include "DMDFirstViews.h"
#include "DMDProxies.h"

#include <vtkCommand.h>
#include <vtkDataObject.h>
#include <vtkObjectFactory.h>
#include <vtkPVArrayInformation.h>
#include <vtkPVDataInformation.h>
#include <vtkPVXMLElement.h>
#include <vtkSMProperty.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMRepresentationProxy.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMTransferFunctionManager.h>
#include <vtkSMTransferFunctionProxy.h>
#include <vtkSMViewProxy.h>

vtkStandardNewMacro(vtkSMReconstructionProxy);

vtkSMReconstructionProxy::vtkSMReconstructionProxy() : Views(vtkSmartPointer<dmd::FirstViews>::New()) {}

vtkSMReconstructionProxy::~vtkSMReconstructionProxy() = default;

void vtkSMReconstructionProxy::AddConsumer(vtkSMProperty* property, vtkSMProxy* consumer) {
  this->Superclass::AddConsumer(property, consumer);
  // Registration comes after ParaView has set a new representation's defaults, which would undo ours.
  if (!this->Observing) {
    this->Observing = true;
    this->GetSessionProxyManager()->AddObserver(vtkCommand::RegisterEvent, this,
                                                &vtkSMReconstructionProxy::OnRegistration);
  }
}

void vtkSMReconstructionProxy::PostUpdateData(bool usingCache) {
  this->Superclass::PostUpdateData(usingCache);
  if (const auto hints = this->Views->Prepare(this)) {
    this->SetHints(hints);
  }
}

void vtkSMReconstructionProxy::OnRegistration(vtkObject*, unsigned long, void* information) {
  vtkSMProxy* representation = dmd::newlyRegistered(information, "representations");
  if (dmd::inputOf(representation) != this) {
    return;
  }
  if (representation->GetProperty("SeriesLineStyle") != nullptr) {
    this->StyleForecast(representation);
  } else if (representation->GetProperty("ColorArrayName") != nullptr) {
    this->StyleMesh(representation);
  }
}

void vtkSMReconstructionProxy::StyleMesh(vtkSMProxy* representation) {
  vtkSMViewProxy* view = dmd::activeView(this);
  vtkSMProxy* modes = view != nullptr
                          ? view->FindRepresentation(vtkSMSourceProxy::SafeDownCast(dmd::inputOf(this)), 0)
                          : nullptr;
  if (modes == nullptr || modes->GetProperty("ColorArrayName") == nullptr) {
    return;
  }
  const vtkSMPropertyHelper colored(modes, "ColorArrayName");
  vtkSMProxy* modeMap = vtkSMPropertyHelper(modes, "LookupTable").GetAsProxy();
  if (modeMap == nullptr || colored.GetInputArrayNameToProcess() == nullptr) {
    return;
  }
  // The array whose name the field's begins with: "U" for "U_mode01_real".
  std::string name = colored.GetInputArrayNameToProcess();
  vtkPVArrayInformation* array = nullptr;
  while (array == nullptr && name.find('_') != std::string::npos) {
    name.erase(name.rfind('_'));
    array =
        this->GetDataInformation(0)->GetArrayInformation(name.c_str(), colored.GetInputArrayAssociation());
  }
  if (array == nullptr) {
    return;
  }
  vtkSMRepresentationProxy::SetRepresentationType(representation,
                                                  vtkSMPropertyHelper(modes, "Representation").GetAsString());
  vtkSMPropertyHelper(representation, "ColorArrayName")
      .SetInputArrayToProcess(colored.GetInputArrayAssociation(), name.c_str());
  vtkSMProxy* map = vtkNew<vtkSMTransferFunctionManager>()->GetColorTransferFunction(
      name.c_str(), this->GetSessionProxyManager());
  for (const char* property : {"VectorMode", "VectorComponent"}) {
    map->GetProperty(property)->Copy(modeMap->GetProperty(property));
  }
  map->UpdateVTKObjects();
  const bool byComponent = std::string(vtkSMPropertyHelper(map, "VectorMode").GetAsString()) == "Component";
  const int component = array->GetNumberOfComponents() == 1 ? 0
                        : byComponent ? vtkSMPropertyHelper(map, "VectorComponent").GetAsInt()
                                      : -1;
  // The range that the map has is that of the input's own array, often of another component.
  const double* range = array->GetComponentFiniteRange(component);
  if (range[0] < range[1] && vtkSMPropertyHelper(map, "AutomaticRescaleRangeMode").GetAsInt() !=
                                 vtkSMTransferFunctionManager::NEVER) {
    vtkSMTransferFunctionProxy::RescaleTransferFunction(map, range[0], range[1], false);
  }
}

// Channels seldom share a unit, so only the first is drawn.
void vtkSMReconstructionProxy::StyleForecast(vtkSMProxy* chart) {
  const auto recorded = [this](const char* name) -> std::string {
    vtkPVArrayInformation* array =
        this->GetDataInformation(0)->GetArrayInformation(name, vtkDataObject::FIELD);
    return array != nullptr && array->GetNumberOfStringValues() > 0 ? array->GetStringValue(0) : "";
  };
  const std::string channel = recorded("Columns");
  if (channel.empty()) {
    return;
  }
  const bool banded = this->GetDataInformation(0)->GetArrayInformation((channel + "_stddev").c_str(),
                                                                       vtkDataObject::ROW) != nullptr;
  vtkNew<vtkPVXMLElement> style;
  vtkNew<vtkPVXMLElement> curve;
  style->AddAttribute("x", recorded("TimeColumn").c_str());
  style->AddAttribute("title", "");
  curve->AddAttribute("column", channel.c_str());
  curve->AddAttribute("label", (banded ? channel + ", with its 95% band" : channel).c_str());
  curve->AddAttribute("color", "0.13 0.33 0.65");
  style->AddNestedElement(curve);
  dmd::styleChart(chart, style);
}
