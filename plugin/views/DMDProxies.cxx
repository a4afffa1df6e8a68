#include "DMDProxies.h"

#include <vtkNew.h>
#include <vtkPVArrayInformation.h>
#include <vtkRenderWindowInteractor.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMProxyManager.h>
#include <vtkSMProxyProperty.h>
#include <vtkSMProxySelectionModel.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMUndoStack.h>
#include <vtkSMUndoStackBuilder.h>
#include <vtkSMViewProxy.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace dmd {

std::vector<vtkSMViewProxy*> views(vtkSMProxy* proxy) {
  std::vector<vtkSMViewProxy*> found;
  vtkNew<vtkSMProxyIterator> each;
  each->SetSessionProxyManager(proxy->GetSessionProxyManager());
  each->SetModeToOneGroup();
  for (each->Begin("views"); !each->IsAtEnd(); each->Next()) {
    if (auto* view = vtkSMViewProxy::SafeDownCast(each->GetProxy())) {
      found.push_back(view);
    }
  }
  return found;
}

bool isInGui(vtkSMProxy* proxy) {
  const std::vector<vtkSMViewProxy*> all = views(proxy);
  return std::any_of(all.begin(), all.end(), [](vtkSMViewProxy* view) {
    return view->GetInteractor() != nullptr && view->GetInteractor()->IsA("QVTKInteractor");
  });
}

std::vector<vtkSMProxy*> shownIn(vtkSMProxy* view) {
  std::vector<vtkSMProxy*> shown;
  vtkSMPropertyHelper all(view, "Representations");
  for (unsigned int index = 0; index < all.GetNumberOfElements(); ++index) {
    vtkSMProxy* each = all.GetAsProxy(index);
    if (inputOf(each) != nullptr && vtkSMPropertyHelper(each, "Visibility", true).GetAsInt() != 0) {
      shown.push_back(each);
    }
  }
  return shown;
}

std::vector<vtkSMProxy*> consumers(vtkSMProxy* proxy) {
  std::vector<vtkSMProxy*> found;
  for (unsigned int index = 0; index < proxy->GetNumberOfConsumers(); ++index) {
    // One that has been deleted may still be counted.
    if (vtkSMProxy* consumer = proxy->GetConsumerProxy(index)) {
      found.push_back(consumer);
    }
  }
  return found;
}

vtkSMProxy* inputOf(vtkSMProxy* proxy) {
  auto* input = proxy != nullptr ? vtkSMProxyProperty::SafeDownCast(proxy->GetProperty("Input")) : nullptr;
  return input != nullptr && input->GetNumberOfProxies() > 0 ? input->GetProxy(0) : nullptr;
}

double reach(vtkPVArrayInformation* array, int component) {
  const double* range = array->GetComponentFiniteRange(component);
  return range[0] <= range[1] ? std::max(std::abs(range[0]), std::abs(range[1])) : 0;
}

vtkSMViewProxy* activeView(vtkSMProxy* proxy) {
  vtkSMProxySelectionModel* model = proxy->GetSessionProxyManager()->GetSelectionModel("ActiveView");
  return model != nullptr ? vtkSMViewProxy::SafeDownCast(model->GetCurrentProxy()) : nullptr;
}

void activate(vtkSMViewProxy* view) {
  if (auto* model =
          view != nullptr ? view->GetSessionProxyManager()->GetSelectionModel("ActiveView") : nullptr) {
    model->SetCurrentProxy(view, vtkSMProxySelectionModel::CLEAR_AND_SELECT);
  }
}

bool isRestoring(vtkSMProxy* proxy) {
  vtkSMUndoStackBuilder* builder = vtkSMProxyManager::GetProxyManager()->GetUndoStackBuilder();
  vtkSMUndoStack* stack = builder != nullptr ? builder->GetUndoStack() : nullptr;
  return proxy->GetSessionProxyManager()->GetInLoadXMLState() ||
         (stack != nullptr && (stack->GetInUndo() || stack->GetInRedo()));
}

vtkSMProxy* registered(void* eventData, const char* group) {
  const auto* event = static_cast<vtkSMProxyManager::RegisteredProxyInformation*>(eventData);
  return event->Type == vtkSMProxyManager::RegisteredProxyInformation::PROXY &&
                 std::strcmp(event->GroupName, group) == 0
             ? event->Proxy
             : nullptr;
}

vtkSMProxy* newlyRegistered(void* eventData, const char* group) {
  vtkSMProxy* proxy = registered(eventData, group);
  return proxy != nullptr && !isRestoring(proxy) ? proxy : nullptr;
}

} // namespace dmd
