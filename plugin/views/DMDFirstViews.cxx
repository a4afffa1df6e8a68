#include "DMDFirstViews.h"

#include "DMDProxies.h"

#include <vtkCommand.h>
#include <vtkNew.h>
#include <vtkObjectFactory.h>
#include <vtkPVDataInformation.h>
#include <vtkPVVersion.h>
#include <vtkPVXMLElement.h>
#include <vtkSMParaViewPipelineControllerWithRendering.h>
#include <vtkSMProperty.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMSourceProxy.h>
#include <vtkSMViewLayoutProxy.h>
#include <vtkSMViewProxy.h>
#include <vtkSpreadSheetView.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <string>

namespace dmd {
namespace {

using Controller = vtkSMParaViewPipelineControllerWithRendering;

// It draws nothing. A 3-D view has an eye only for what it has a representation of.
constexpr const char* eye = "DMDTableEye";

bool givesTable(vtkSMSourceProxy* filter) {
  return filter->GetDataInformation(0)->DataSetTypeIsA("vtkTable");
}

bool isShown(vtkSMProxy* filter) {
  const std::vector<vtkSMProxy*> all = consumers(filter);
  return std::any_of(all.begin(), all.end(),
                     [](vtkSMProxy* each) { return each->IsA("vtkSMRepresentationProxy"); });
}

vtkPVXMLElement* addHint(vtkPVXMLElement* hints, const char* name, unsigned int port, const char* type) {
  vtkNew<vtkPVXMLElement> hint;
  hint->SetName(name);
  hint->AddAttribute("port", port);
  hint->AddAttribute("type", type);
  hints->AddNestedElement(hint);
  return hint;
}

void close(vtkSMViewProxy* view) {
  vtkSMViewProxy* active = activeView(view);
  if (vtkSMViewLayoutProxy* layout = vtkSMViewLayoutProxy::FindLayout(view)) {
    layout->Collapse(layout->RemoveView(view));
  }
  const bool wasActive = active == view;
  vtkNew<Controller>()->UnRegisterProxy(view);
  activate(wasActive ? nullptr : active);
}

// A chart or spreadsheet that shows this port and nothing else, or nullptr.
vtkSMViewProxy* viewOfOnly(vtkSMProxy* filter, unsigned int port) {
  for (vtkSMViewProxy* view : views(filter)) {
    const std::vector<vtkSMProxy*> shown = shownIn(view);
    if (!view->IsA("vtkSMRenderViewProxy") && shown.size() == 1 && inputOf(shown[0]) == filter &&
        vtkSMPropertyHelper(shown[0], "Input").GetOutputPort() == port) {
      return view;
    }
  }
  return nullptr;
}

// Such as the one that ParaView starts with.
void closeEmptyViewsBeside(vtkSMViewProxy* active) {
  vtkSMViewLayoutProxy* layout = vtkSMViewLayoutProxy::FindLayout(active);
  for (vtkSMViewProxy* view : views(active)) {
    if (layout != nullptr && layout->ContainsView(view) && view != active &&
        std::string(view->GetXMLName()) == "RenderView" &&
        vtkSMPropertyHelper(view, "Representations").GetNumberOfElements() == 0) {
      close(view);
    }
  }
}

void orderColumns([[maybe_unused]] vtkSMProxy* representation, [[maybe_unused]] vtkSMViewProxy* view) {
#if PARAVIEW_VERSION_NUMBER >= PARAVIEW_VERSION_CHECK(5, 13, 0)
  std::istringstream order(
      representation->GetHints()->FindNestedElementByName("Columns")->GetAttribute("order"));
  std::vector<std::string> names{" Mode"}; // as vtkDMDTableRepresentation has it
  names.insert(names.end(), std::istream_iterator<std::string>(order), {});
  auto* sheet = vtkSpreadSheetView::SafeDownCast(view->GetClientSideObject());
  sheet->SetOrderedColumnList(names);
  sheet->OrderColumnsByList(true);
#endif
}

// Row ids count from 0, beside modes that count from 1. A new representation is not in its view yet.
void arrangeColumns(vtkSMProxy* representation) {
  for (vtkSMViewProxy* view : views(representation)) {
    if (view->GetProperty("HiddenColumnLabels") != nullptr &&
        (view == activeView(view) ||
         vtkSMPropertyHelper(view, "Representations").GetNumberOfElements() == 0)) {
      vtkSMPropertyHelper hidden(view, "HiddenColumnLabels");
      hidden.Set(hidden.GetNumberOfElements(), "Row ID");
      view->UpdateVTKObjects();
      orderColumns(representation, view);
    }
  }
}

} // namespace

vtkStandardNewMacro(FirstViews);

vtkSMViewProxy* FirstViews::GetHome() const {
  return this->Home;
}

vtkSmartPointer<vtkPVXMLElement> FirstViews::Prepare(vtkSMSourceProxy* filter) {
  if (this->Filter != nullptr || !isInGui(filter)) {
    return nullptr;
  }
  this->Filter = filter;
  this->Home = activeView(filter);
  // A filter from a state file has its views.
  this->AwaitsChart = !isShown(filter) && filter->GetNumberOfOutputPorts() > 1;
  filter->GetSessionProxyManager()->AddObserver(vtkCommand::RegisterEvent, this, &FirstViews::OnRegistration);

  for (vtkSMProxy* consumer : consumers(filter)) {
    this->WatchEye(consumer);
  }

  // The first hint for a port counts.
  auto hints = vtkSmartPointer<vtkPVXMLElement>::New();
  hints->SetName("Hints");
  if (givesTable(filter) && filter->GetNumberOfOutputPorts() == 1) {
    addHint(hints, "View", 0, "XYChartView");
  } else if (givesTable(filter) && filter->GetOutputPortIndex("Eigenvalues") == 1) {
    addHint(hints, "View", 0, "None");
    addHint(hints, "View", 1, "SpreadSheetView");
  }
  for (unsigned int port = 1; port < filter->GetNumberOfOutputPorts(); ++port) {
    if (std::string(vtkNew<Controller>()->GetPreferredViewType(filter, static_cast<int>(port))) == "None") {
      addHint(hints, "Representation", port, eye)->AddAttribute("view", "RenderView");
    }
  }
  for (unsigned int index = 0; index < filter->GetHints()->GetNumberOfNestedElements(); ++index) {
    hints->AddNestedElement(filter->GetHints()->GetNestedElement(index), /*setParent=*/0);
  }
  return hints;
}

// Undo deletes a spreadsheet's widget when it takes the view out of its layout, and ParaView crashes if a
// render is still due. Returning true keeps that render's events from the GUI.
bool FirstViews::HasNoWidget(vtkObject* view, unsigned long, void*) {
  return isRestoring(vtkSMProxy::SafeDownCast(view)) &&
         vtkSMViewLayoutProxy::FindLayout(vtkSMViewProxy::SafeDownCast(view)) == nullptr;
}

void FirstViews::OnRegistration(vtkObject*, unsigned long, void* information) {
  if (vtkSMProxy* any = registered(information, "views")) {
    for (const auto event : {vtkCommand::StartEvent, vtkCommand::EndEvent}) {
      any->AddObserver(event, this, &FirstViews::HasNoWidget, /*priority=*/1);
    }
  }
  auto* view = vtkSMViewProxy::SafeDownCast(newlyRegistered(information, "views"));
  if (view != nullptr && this->AwaitsChart && this->Filter != nullptr &&
      std::string(view->GetXMLName()) == "XYChartView") {
    // The GUI is about to make it the active view.
    this->Chart = view;
    this->Home = activeView(view);
    this->ChartTag = view->AddObserver(vtkCommand::StartEvent, this, &FirstViews::OnFirstChart);
    if (this->Home != nullptr && givesTable(this->Filter)) {
      closeEmptyViewsBeside(this->Home);
    }
  }
  this->WatchEye(registered(information, "representations"));
  vtkSMProxy* representation = newlyRegistered(information, "representations");
  if (representation == nullptr || inputOf(representation) != this->Filter) {
    return;
  }
  this->AwaitsChart &= representation->GetProperty("SeriesLineStyle") == nullptr;
  if (std::string(representation->GetXMLName()) == "DMDTableRepresentation") {
    arrangeColumns(representation);
  } else if (std::string(representation->GetXMLName()) == eye) {
    this->OnEye(representation->GetProperty("Visibility"), 0, nullptr);
  }
}

void FirstViews::OnFirstChart(vtkObject* view, unsigned long, void*) {
  view->RemoveObserver(this->ChartTag);
  activate(this->Home);
}

void FirstViews::WatchEye(vtkSMProxy* representation) {
  if (representation != nullptr && inputOf(representation) == this->Filter &&
      std::string(representation->GetXMLName()) == eye) {
    representation->GetProperty("Visibility")
        ->AddObserver(vtkCommand::ModifiedEvent, this, &FirstViews::OnEye);
  }
}

void FirstViews::OnEye(vtkObject* visibility, unsigned long, void*) {
  // Undo and a state file bring their own views.
  if (this->Filter == nullptr || isRestoring(this->Filter)) {
    return;
  }
  vtkSMProxy* representation = vtkSMProperty::SafeDownCast(visibility)->GetParent();
  const unsigned int port = vtkSMPropertyHelper(representation, "Input").GetOutputPort();
  vtkSMViewProxy* opened = viewOfOnly(this->Filter, port);
  const bool wanted = vtkSMPropertyHelper(representation, "Visibility").GetAsInt() != 0;
  if (wanted && opened == nullptr) {
    this->Open(port);
  } else if (!wanted && opened != nullptr) {
    close(opened);
  }
}

// Under the chart, or else under the active view.
void FirstViews::Open(unsigned int port) {
  vtkNew<Controller> controller;
  vtkSMViewProxy* active = activeView(this->Filter);
  vtkSMViewProxy* above = this->Chart != nullptr && vtkSMViewLayoutProxy::FindLayout(this->Chart) != nullptr
                              ? this->Chart.Get()
                              : active;
  vtkSMViewLayoutProxy* layout = above != nullptr ? vtkSMViewLayoutProxy::FindLayout(above) : nullptr;
  if (layout == nullptr) {
    return;
  }
  const char* type = controller->GetPipelineIcon(this->Filter, static_cast<int>(port));
  const auto view = vtk::TakeSmartPointer(
      vtkSMViewProxy::SafeDownCast(this->Filter->GetSessionProxyManager()->NewProxy("views", type)));
  this->AwaitsChart = false;
  controller->InitializeProxy(view);
  controller->RegisterViewProxy(view);
  layout->AssignView(layout->SplitVertical(layout->GetViewLocation(above), 0.6) + 1, view);
  controller->Show(this->Filter, static_cast<int>(port), view);
  view->StillRender();
  activate(active);
}

} // namespace dmd
