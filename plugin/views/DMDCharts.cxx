#include "DMDCharts.h"

#include <vtkNew.h>
#include <vtkPVArrayInformation.h>
#include <vtkPVDataInformation.h>
#include <vtkPVDataSetAttributesInformation.h>
#include <vtkPVXMLElement.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMSessionProxyManager.h>
#include <vtkSMSourceProxy.h>
#include <vtksys/SystemTools.hxx>

#include <algorithm>
#include <vector>

namespace dmd {
namespace {

using Texts = std::vector<std::string>;

void setTexts(vtkSMProxy* proxy, const char* property, const Texts& texts) {
  vtkSMPropertyHelper helper(proxy, property);
  helper.SetNumberOfElements(texts.size());
  for (unsigned int index = 0; index < texts.size(); ++index) {
    helper.Set(index, texts[index].c_str());
  }
}

void draw(vtkSMProxy* chart, vtkPVXMLElement* style) {
  vtkSMPropertyHelper input(chart, "Input");
  vtkPVDataSetAttributesInformation* columns = vtkSMSourceProxy::SafeDownCast(input.GetAsProxy())
                                                   ->GetDataInformation(input.GetOutputPort())
                                                   ->GetRowDataInformation();
  Texts drawn, shown, labels, colors, thicknesses, lines, markers, sizes;
  for (unsigned int index = 0; index < style->GetNumberOfNestedElements(); ++index) {
    vtkPVXMLElement* curve = style->GetNestedElement(index);
    const std::string column = curve->GetAttributeOrEmpty("column");
    const Texts color = vtksys::SystemTools::SplitString(curve->GetAttributeOrEmpty("color"), ' ');
    drawn.push_back(column);
    shown.insert(shown.end(), {column, "1"});
    labels.insert(labels.end(), {column, curve->GetAttributeOrEmpty("label")});
    colors.insert(colors.end(), {column, color[0], color[1], color[2]});
    thicknesses.insert(thicknesses.end(), {column, curve->GetAttributeOrDefault("thickness", "2")});
    lines.insert(lines.end(), {column, curve->GetAttributeOrDefault("line", "1")});
    markers.insert(markers.end(), {column, curve->GetAttributeOrDefault("marker", "0")});
    sizes.insert(sizes.end(), {column, "8"});
  }
  for (int index = 0; index < columns->GetNumberOfArrays(); ++index) {
    const std::string name = columns->GetArrayInformation(index)->GetName();
    if (std::find(drawn.begin(), drawn.end(), name) == drawn.end()) {
      shown.insert(shown.end(), {name, "0"});
    }
  }
  vtkSMPropertyHelper(chart, "UseIndexForXAxis").Set(0);
  vtkSMPropertyHelper(chart, "XArrayName").Set(style->GetAttribute("x"));
  setTexts(chart, "SeriesVisibility", shown);
  setTexts(chart, "SeriesLabel", labels);
  setTexts(chart, "SeriesColor", colors);
  setTexts(chart, "SeriesLineThickness", thicknesses);
  setTexts(chart, "SeriesLineStyle", lines);
  setTexts(chart, "SeriesMarkerStyle", markers);
  setTexts(chart, "SeriesMarkerSize", sizes);
}

// The representation is not in its view yet. If that was made for it, it is the newest chart, and is empty.
void setAxes(vtkSMProxy* chart, vtkPVXMLElement* style) {
  vtkNew<vtkSMProxyIterator> views;
  views->SetSessionProxyManager(chart->GetSessionProxyManager());
  vtkSMProxy* view = nullptr;
  for (views->Begin("views"); !views->IsAtEnd(); views->Next()) {
    view = !view || views->GetProxy()->GetGlobalID() > view->GetGlobalID() ? views->GetProxy() : view;
  }
  if (view && view->GetProperty("LeftAxisLogScale") &&
      vtkSMPropertyHelper(view, "Representations").GetNumberOfElements() == 0) {
    vtkSMPropertyHelper(view, "BottomAxisTitle").Set(style->GetAttribute("x"));
    vtkSMPropertyHelper(view, "LeftAxisTitle").Set(style->GetAttribute("title"));
    vtkSMPropertyHelper(view, "LeftAxisLogScale").Set(style->GetAttribute("logarithmic") != nullptr);
    vtkSMPropertyHelper(view, "LegendLocation").Set(style->GetAttributeOrDefault("legend", "TopRight"));
    view->UpdateVTKObjects();
  }
}

} // namespace

void styleChart(vtkSMProxy* chart, const std::string& port) {
  vtkSMSessionProxyManager* proxies = chart->GetSessionProxyManager();
  if (!proxies->HasDefinition("dmd_charts", port.c_str())) {
    return;
  }
  styleChart(chart, proxies->GetProxyHints("dmd_charts", port.c_str())->FindNestedElementByName("Chart"));
}

void styleChart(vtkSMProxy* chart, vtkPVXMLElement* style) {
  draw(chart, style);
  if (style->GetAttribute("title") != nullptr) {
    setAxes(chart, style);
  }
}

} // namespace dmd
