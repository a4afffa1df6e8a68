#include "DMDBrowser.h"

#include "DMDProxies.h"
#include "DMDSpectrum.h"
#include "vtkDMDSpectrumRepresentation.h"

#include <vtkCommand.h>
#include <vtkObjectFactory.h>
#include <vtkPVRenderView.h>
#include <vtkRenderer.h>
#include <vtkSMProperty.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMSourceProxy.h>
#include <vtkSMTransferFunctionProxy.h>
#include <vtkSMUncheckedPropertyHelper.h>
#include <vtkSMViewProxy.h>
#include <vtkTextActor.h>
#include <vtkTextProperty.h>
#include <vtksys/RegularExpression.hxx>
#include <vtksys/SystemTools.hxx>

#include <algorithm>

namespace dmd {
namespace {

// Each has a line break in place of its semicolon.
std::vector<std::string> captionsOf(vtkSMProxy* filter, const char* property) {
  const char* text = vtkSMPropertyHelper(filter, property).GetAsString();
  std::vector<std::string> captions = vtksys::SystemTools::SplitString(text != nullptr ? text : "", '\n');
  for (std::string& caption : captions) {
    vtksys::SystemTools::ReplaceString(caption, "; ", "\n");
  }
  return captions;
}

// Whether the representation is coloured by the filter's shown mode, straight or through other filters.
bool showsMode(vtkSMProxy* representation, vtkSMProxy* filter) {
  const char* array = representation->GetProperty("ColorArrayName") != nullptr
                          ? vtkSMPropertyHelper(representation, "ColorArrayName").GetInputArrayNameToProcess()
                          : nullptr;
  bool shown = array != nullptr &&
               vtksys::RegularExpression("_(real|imag|magnitude|phase|stddev)$").find(array) &&
               !vtksys::RegularExpression("_mode[0-9]+_[a-z]+$").find(array);
  vtkSMProxy* source = inputOf(representation);
  for (; source != nullptr && source != filter; source = inputOf(source)) {
    if (std::string(source->GetXMLName()) == "DMDReconstruction") {
      shown = source->HasAnnotation("DynamicModesFilm");
    }
  }
  return shown && source == filter;
}

// The visible colour legend of the shown mode, or nullptr.
vtkSMProxy* legendOf(vtkSMProxy* filter, vtkSMViewProxy* view) {
  for (vtkSMProxy* representation : shownIn(view)) {
    vtkSMProxy* legend = showsMode(representation, filter)
                             ? vtkSMTransferFunctionProxy::FindScalarBarRepresentation(
                                   vtkSMPropertyHelper(representation, "LookupTable").GetAsProxy(), view)
                             : nullptr;
    if (legend != nullptr && vtkSMPropertyHelper(legend, "Visibility").GetAsInt() != 0) {
      return legend;
    }
  }
  return nullptr;
}

// The one row that a selection holds, or -1.
vtkIdType selectedRow(vtkSMProxy* selection) {
  // ParaView wraps it in a filter that joins selections.
  selection = inputOf(selection) != nullptr ? inputOf(selection) : selection;
  if (selection == nullptr || std::string(selection->GetXMLName()) != "IDSelectionSource") {
    return -1;
  }
  const vtkSMPropertyHelper processAndRow(selection, "IDs");
  return processAndRow.GetNumberOfElements() == 2 ? processAndRow.GetAsIdType(1) : -1;
}

} // namespace

vtkStandardNewMacro(Browser);

Browser::~Browser() {
  for (const auto& [view, text] : this->Texts) {
    if (text.first != nullptr) {
      text.first->RemoveViewProp(text.second);
    }
  }
}

void Browser::Start(vtkSMSourceProxy* filter, std::function<void()> leaveChart) {
  this->LeaveChart = std::move(leaveChart);
  this->Filter = filter;
  filter->GetProperty("ShownMode")
      ->AddObserver(vtkCommand::UncheckedPropertyModifiedEvent, this, &Browser::OnSlider);
  filter->AddObserver(vtkCommand::SelectionChangedEvent, this, &Browser::OnSelection);
  filter->GetSessionProxyManager()->AddObserver(vtkCommand::RegisterEvent, this, &Browser::OnRegistration);
  for (vtkSMViewProxy* view : views(filter)) {
    this->Watch(view);
  }
}

void Browser::OnRegistration(vtkObject*, unsigned long, void* information) {
  if (auto* view = vtkSMViewProxy::SafeDownCast(registered(information, "views"))) {
    this->Watch(view);
  }
}

void Browser::Watch(vtkSMViewProxy* view) {
  // A render updates the data after it has started, and only if that is due.
  view->AddObserver(vtkCommand::StartEvent, this, &Browser::OnRender);
  view->AddObserver(vtkCommand::UpdateEvent, this, &Browser::OnRender);
}

// The panel sets the unchecked value, and Apply would make it the checked one.
void Browser::OnSlider() {
  if (this->Filter != nullptr && !isRestoring(this->Filter)) {
    this->Show(vtkSMUncheckedPropertyHelper(this->Filter, "ShownMode").GetAsInt());
  }
}

void Browser::OnSelection(vtkObject*, unsigned long, void* port) {
  // Only these filters have a row for each mode that can be shown.
  const bool byMode = this->Filter->GetProperty("Plane") != nullptr;
  if (byMode && port != nullptr &&
      *static_cast<unsigned int*>(port) == this->Filter->GetOutputPortIndex("Eigenvalues")) {
    vtkSMViewProxy* view = activeView(this->Filter);
    const vtkIdType row = selectedRow(this->Filter->GetSelectionInput(*static_cast<unsigned int*>(port)));
    if (row >= 0 && view != nullptr && isInGui(view)) {
      this->Show(static_cast<int>(row) + 1);
    }
  }
}

void Browser::Show(int mode) {
  const int count = vtkSMPropertyHelper(this->Filter, "ModeRange").GetAsInt(1);
  vtkSMPropertyHelper shown(this->Filter, "ShownMode");
  if (mode < 0 || mode > count || count == 0 || mode == shown.GetAsInt()) {
    return;
  }
  shown.Set(mode);
  this->Filter->UpdateVTKObjects();
  std::vector<vtkSMViewProxy*> stale = views(this->Filter);
  stale.erase(std::remove_if(stale.begin(), stale.end(),
                             [](vtkSMViewProxy* view) { return !view->GetNeedsUpdate(); }),
              stale.end());
  for (vtkSMViewProxy* view : stale) {
    view->StillRender();
  }
}

void Browser::OnRender(vtkObject* caller, unsigned long, void*) {
  auto* view = vtkSMViewProxy::SafeDownCast(caller);
  if (this->Filter == nullptr) {
    return;
  }
  const std::vector<std::string> shown = captionsOf(this->Filter, "Caption");
  this->Annotate(view, shown.empty() ? "" : shown.front());
  for (vtkSMProxy* representation : shownIn(view)) {
    auto* chart = vtkDMDSpectrumRepresentation::SafeDownCast(representation->GetClientSideObject());
    if (chart == nullptr || inputOf(representation) != this->Filter) {
      continue;
    }
    dmd::ModeNotes notes;
    notes.captions = captionsOf(this->Filter, "Captions");
    for (size_t index = 0; index < notes.captions.size() && !shown.empty(); ++index) {
      notes.shown = notes.captions[index] == shown.front() ? static_cast<int>(index) + 1 : notes.shown;
    }
    notes.level = vtkSMPropertyHelper(this->Filter, "CredibleLevel", true).GetAsDouble();
    notes.onClick = [self = vtkWeakPointer<Browser>(this)](int mode) {
      if (self != nullptr && self->Filter != nullptr) {
        self->Show(mode);
        self->LeaveChart();
      }
    };
    chart->SetNotes(notes);
  }
}

// The caption comes and goes with the colour legend, and takes its colour.
void Browser::Annotate(vtkSMViewProxy* view, const std::string& caption) {
  auto* scene = vtkPVRenderView::SafeDownCast(view->GetClientSideObject());
  if (scene == nullptr) {
    return;
  }
  auto& [renderer, text] = this->Texts[view];
  vtkSMProxy* legend = legendOf(this->Filter, view);
  if (renderer == nullptr) {
    renderer = scene->GetNonCompositedRenderer();
    text = vtkSmartPointer<vtkTextActor>::New();
    text->GetPositionCoordinate()->SetCoordinateSystemToNormalizedViewport();
    text->SetPosition(0.02, 0.98);
    text->GetTextProperty()->SetVerticalJustificationToTop();
    text->GetTextProperty()->SetLineSpacing(1.2);
    text->GetTextProperty()->SetBackgroundOpacity(0.5);
    renderer->AddViewProp(text);
  }
  text->SetVisibility(legend != nullptr && !caption.empty());
  if (legend != nullptr) {
    text->SetInput(caption.c_str());
    const std::vector<double> color = vtkSMPropertyHelper(legend, "TitleColor").GetDoubleArray();
    text->GetTextProperty()->SetColor(color.data());
    // The mesh may lie behind it, in any colour.
    text->GetTextProperty()->SetBackgroundColor(1 - color[0], 1 - color[1], 1 - color[2]);
    text->GetTextProperty()->SetFontSize(vtkSMPropertyHelper(legend, "TitleFontSize").GetAsInt());
  }
}

} // namespace dmd
