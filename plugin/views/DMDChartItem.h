#ifndef DMDChartItem_h
#define DMDChartItem_h

#include <vtkAxis.h>
#include <vtkChartXY.h>
#include <vtkContextItem.h>
#include <vtkContextMapper2D.h>
#include <vtkContextScene.h>
#include <vtkDataArray.h>
#include <vtkPlot.h>
#include <vtkTable.h>
#include <vtkWeakPointer.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace dmd {

// The column that a plot takes for x (0) or y (1); nullptr if that is no column of numbers.
inline vtkDataArray* columnOf(vtkPlot* plot, int axis) {
  return plot->GetInput() != nullptr ? plot->GetData()->GetInputArrayToProcess(axis, plot->GetInput())
                                     : nullptr;
}

// Something that is painted in a chart's scene, by its axes: 0 is the bottom one, and 1 the left.
class ChartItem : public vtkContextItem {
public:
  vtkWeakPointer<vtkChartXY> Chart;

  void Leave() {
    if (this->Chart != nullptr) {
      this->Chart->GetScene()->RemoveItem(this);
    }
    this->Chart = nullptr;
  }

protected:
  // Those that are visible.
  std::vector<vtkPlot*> PlotsOf(vtkTable* table) const {
    std::vector<vtkPlot*> plots;
    for (vtkIdType index = 0; this->Chart != nullptr && index < this->Chart->GetNumberOfPlots(); ++index) {
      vtkPlot* plot = this->Chart->GetPlot(index);
      if (plot->GetVisible() && table != nullptr && plot->GetInput() == table) {
        plots.push_back(plot);
      }
    }
    return plots;
  }

  vtkAxis* Axis(size_t index) const {
    return this->Chart->GetAxis(index == 0 ? vtkAxis::BOTTOM : vtkAxis::LEFT);
  }

  // NaN outside the axis's range, unless `clamped` to it.
  float Pixel(size_t index, double value, bool clamped = false) const {
    vtkAxis* axis = this->Axis(index);
    const double scaled = axis->GetLogScaleActive() ? std::log10(value) : value;
    const double share = (scaled - axis->GetMinimum()) / (axis->GetMaximum() - axis->GetMinimum());
    const float start = axis->GetPoint1()[index];
    return clamped || (share >= 0 && share <= 1)
               ? start + static_cast<float>(std::clamp(share, 0.0, 1.0)) * (axis->GetPoint2()[index] - start)
               : NAN;
  }
};

// A scene paints its items in the order in which they were added. A server has no chart.
inline void surround(vtkChartXY* chart, ChartItem* before, ChartItem* after) {
  before->Chart = after->Chart = chart;
  if (chart != nullptr) {
    vtkContextScene* scene = chart->GetScene();
    scene->RemoveItem(chart);
    scene->AddItem(before);
    scene->AddItem(chart);
    scene->AddItem(after);
  }
}

} // namespace dmd

#endif
