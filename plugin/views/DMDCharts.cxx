#include "DMDCharts.h"

#include <vtkNew.h>
#include <vtkPVArrayInformation.h>
#include <vtkPVDataInformation.h>
#include <vtkPVDataSetAttributesInformation.h>
#include <vtkPen.h>
#include <vtkPlotPoints.h>
#include <vtkSMPropertyHelper.h>
#include <vtkSMProxyIterator.h>
#include <vtkSMSourceProxy.h>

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

struct Curve {
  std::string column;
  std::string label; // an empty one keeps it out of the legend
  Texts color;
  std::string thickness = "2";
  int line = vtkPen::SOLID_LINE;
  int marker = vtkPlotPoints::NONE;
};

const Texts red{"0.70", "0.09", "0.17"};
const Texts blue{"0.13", "0.33", "0.65"};
const Texts grey{"0.55", "0.55", "0.55"};

void draw(vtkSMProxy* chart, const char* x, const std::vector<Curve>& curves) {
  vtkSMPropertyHelper input(chart, "Input");
  vtkPVDataSetAttributesInformation* columns = vtkSMSourceProxy::SafeDownCast(input.GetAsProxy())
                                                   ->GetDataInformation(input.GetOutputPort())
                                                   ->GetRowDataInformation();
  Texts shown, labels, colors, thicknesses, lines, markers, sizes;
  for (int index = 0; index < columns->GetNumberOfArrays(); ++index) {
    const std::string name = columns->GetArrayInformation(index)->GetName();
    if (std::none_of(curves.begin(), curves.end(),
                     [&](const Curve& curve) { return curve.column == name; })) {
      shown.insert(shown.end(), {name, "0"});
    }
  }
  for (const Curve& curve : curves) {
    shown.insert(shown.end(), {curve.column, "1"});
    labels.insert(labels.end(), {curve.column, curve.label});
    colors.insert(colors.end(), {curve.column, curve.color[0], curve.color[1], curve.color[2]});
    thicknesses.insert(thicknesses.end(), {curve.column, curve.thickness});
    lines.insert(lines.end(), {curve.column, std::to_string(curve.line)});
    markers.insert(markers.end(), {curve.column, std::to_string(curve.marker)});
    sizes.insert(sizes.end(), {curve.column, "8"});
  }
  vtkSMPropertyHelper(chart, "UseIndexForXAxis").Set(0);
  vtkSMPropertyHelper(chart, "XArrayName").Set(x);
  setTexts(chart, "SeriesVisibility", shown);
  setTexts(chart, "SeriesLabel", labels);
  setTexts(chart, "SeriesColor", colors);
  setTexts(chart, "SeriesLineThickness", thicknesses);
  setTexts(chart, "SeriesLineStyle", lines);
  setTexts(chart, "SeriesMarkerStyle", markers);
  setTexts(chart, "SeriesMarkerSize", sizes);
}

// The representation is not in its view yet. If that was made for it, it is the newest chart, and is empty.
void setAxes(vtkSMProxy* chart, const char* x, const char* y, bool logarithmic) {
  vtkNew<vtkSMProxyIterator> views;
  views->SetSessionProxyManager(chart->GetSessionProxyManager());
  vtkSMProxy* view = nullptr;
  for (views->Begin("views"); !views->IsAtEnd(); views->Next()) {
    view = !view || views->GetProxy()->GetGlobalID() > view->GetGlobalID() ? views->GetProxy() : view;
  }
  if (view && view->GetProperty("LeftAxisLogScale") &&
      vtkSMPropertyHelper(view, "Representations").GetNumberOfElements() == 0) {
    vtkSMPropertyHelper(view, "BottomAxisTitle").Set(x);
    vtkSMPropertyHelper(view, "LeftAxisTitle").Set(y);
    vtkSMPropertyHelper(view, "LeftAxisLogScale").Set(logarithmic);
    view->UpdateVTKObjects();
  }
}

} // namespace

void styleChart(vtkSMProxy* chart, const std::string& port) {
  if (port == "Spectrum") {
    // A legend would hide part of the circle.
    draw(chart, "X",
         {{"Eigenvalues", "", red, "2", vtkPen::NO_PEN, vtkPlotPoints::CIRCLE},
          {"UnitCircle", "", grey, "1.5"},
          {"Ellipses", "", blue, "1.5"}});
  } else if (port == "Energies") {
    draw(chart, "Mode", {{"Energy", "", red, "1", vtkPen::SOLID_LINE, vtkPlotPoints::CIRCLE}});
    setAxes(chart, "Mode", "Share of the energy", true);
  } else if (port == "Power Spectrum") {
    draw(chart, "Frequency",
         {{"Power", "Data", {"0.2", "0.2", "0.2"}, "1"},
          {"ModelPower", "Model", red},
          {"mode01", "Mode 1", red},
          {"mode01_low", "", red, "1", vtkPen::DOT_LINE},
          {"mode01_high", "", red, "1", vtkPen::DOT_LINE},
          {"mode02", "Mode 2", blue},
          {"mode03", "Mode 3", grey}});
    setAxes(chart, "Frequency", "Power", true);
  } else if (port == "Tracks") {
    draw(chart, "Time",
         {{"track01_GrowthRate", "Growth rate", red, "2", vtkPen::SOLID_LINE, vtkPlotPoints::CIRCLE},
          {"track01_GrowthRateLow", "", red, "1", vtkPen::DOT_LINE},
          {"track01_GrowthRateHigh", "", red, "1", vtkPen::DOT_LINE},
          {"track01_Frequency", "Frequency", blue, "2", vtkPen::SOLID_LINE, vtkPlotPoints::CIRCLE},
          {"track01_FrequencyLow", "", blue, "1", vtkPen::DOT_LINE},
          {"track01_FrequencyHigh", "", blue, "1", vtkPen::DOT_LINE}});
    setAxes(chart, "Time", "Track 1", false);
  }
}

} // namespace dmd
