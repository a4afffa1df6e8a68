#include "DMDSlice.h"

#include "DMDProxies.h"

#include <vtkBoundingBox.h>
#include <vtkNew.h>
#include <vtkPVArrayInformation.h>
#include <vtkPVDataInformation.h>
#include <vtkSMParaViewPipelineControllerWithRendering.h>
#include <vtkSMProperty.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxySelectionModel.h>
#include <vtkSMRepresentationProxy.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMSourceProxy.h>
#include <vtkSMTransferFunctionManager.h>
#include <vtkSMViewProxy.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

namespace dmd {
namespace {

using Controller = vtkSMParaViewPipelineControllerWithRendering;

vtkSmartPointer<vtkSMSourceProxy> filterOn(vtkSMSourceProxy* input, Controller* controller,
                                           const char* name) {
  auto filter = vtk::TakeSmartPointer(
      vtkSMSourceProxy::SafeDownCast(input->GetSessionProxyManager()->NewProxy("filters", name)));
  controller->PreInitializeProxy(filter);
  vtkSMPropertyHelper(filter, "Input").Set(input, 0);
  controller->PostInitializeProxy(filter);
  return filter;
}

double largest(vtkSMSourceProxy* source, const vtkSMPropertyHelper& color) {
  vtkPVArrayInformation* array = source->GetDataInformation(0)->GetArrayInformation(
      color.GetInputArrayNameToProcess(), color.GetInputArrayAssociation());
  return array != nullptr ? reach(array, -1) : 0;
}

bool isHidden(vtkSMSourceProxy* modes, const vtkSMPropertyHelper& color, double time) {
  vtkPVDataInformation* data = modes->GetDataInformation(0);
  if (!data->DataSetTypeIsA("vtkDataSet") || vtkBoundingBox(data->GetBounds()).ComputeInnerDimension() < 3) {
    return false;
  }
  const auto outside = filterOn(modes, vtkNew<Controller>(), "DataSetSurfaceFilter");
  outside->UpdatePipeline(time);
  return largest(outside, color) < largest(modes, color) / 2;
}

bool hasSlice(vtkSMProxy* modes) {
  const std::vector<vtkSMProxy*> all = consumers(modes);
  return std::any_of(all.begin(), all.end(),
                     [](vtkSMProxy* each) { return std::string(each->GetXMLName()) == "Cut"; });
}

std::array<double, 3> axisTowardsCamera(vtkSMProxy* view) {
  std::array<double, 3> distances{};
  for (unsigned int axis = 0; axis < 3; ++axis) {
    distances[axis] = std::abs(vtkSMPropertyHelper(view, "CameraPosition").GetAsDouble(axis) -
                               vtkSMPropertyHelper(view, "CameraFocalPoint").GetAsDouble(axis));
  }
  std::array<double, 3> normal{};
  normal[std::max_element(distances.begin(), distances.end()) - distances.begin()] = 1;
  return normal;
}

} // namespace

void sliceHiddenMode(vtkSMProxy* representation) {
  auto* modes = vtkSMSourceProxy::SafeDownCast(inputOf(representation));
  vtkSMViewProxy* view = activeView(modes);
  const vtkSMPropertyHelper color(representation, "ColorArrayName");
  if (view == nullptr || !view->IsA("vtkSMRenderViewProxy") || !isInGui(modes) || hasSlice(modes) ||
      !isHidden(modes, color, vtkSMPropertyHelper(view, "ViewTime").GetAsDouble())) {
    return;
  }
  vtkNew<Controller> controller;
  const auto slice = filterOn(modes, controller, "Cut");
  double middle[3];
  vtkBoundingBox(modes->GetDataInformation(0)->GetBounds()).GetCenter(middle);
  vtkSMProxy* plane = vtkSMPropertyHelper(slice, "CutFunction").GetAsProxy();
  vtkSMPropertyHelper(plane, "Normal").Set(axisTowardsCamera(view).data(), 3);
  vtkSMPropertyHelper(plane, "Origin").Set(middle, 3);
  plane->UpdateVTKObjects();

  // Registering makes it the active source, and the modes' slider should stay in the panel.
  vtkSMProxySelectionModel* selection = modes->GetSessionProxyManager()->GetSelectionModel("ActiveSources");
  vtkSMProxy* active = selection->GetCurrentProxy();
  controller->RegisterPipelineProxy(slice);
  selection->SetCurrentProxy(active, vtkSMProxySelectionModel::CLEAR_AND_SELECT);

  vtkSMProxy* shown = controller->Show(slice, 0, view);
  vtkSMPropertyHelper(shown, "ColorArrayName")
      .SetInputArrayToProcess(color.GetInputArrayAssociation(), color.GetInputArrayNameToProcess());
  vtkSMPropertyHelper(shown, "LookupTable")
      .Set(vtkNew<vtkSMTransferFunctionManager>()->GetColorTransferFunction(
          color.GetInputArrayNameToProcess(), modes->GetSessionProxyManager()));
  shown->UpdateVTKObjects();
  vtkSMRepresentationProxy::SetRepresentationType(representation, "Outline");
}

} // namespace dmd
