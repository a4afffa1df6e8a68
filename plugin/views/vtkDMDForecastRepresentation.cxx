#include "vtkDMDForecastRepresentation.h"

#include "DMDChartItem.h"

#include <vtkBrush.h>
#include <vtkContext2D.h>
#include <vtkContextScene.h>
#include <vtkObjectFactory.h>
#include <vtkPen.h>

#include <string>
#include <vector>

class vtkDMDForecastRepresentation::Bands : public dmd::ChartItem {
public:
  static Bands* New();

  vtkWeakPointer<vtkTable> Table;

  bool Paint(vtkContext2D* painter) override {
    for (vtkIdType index = 0; this->Chart != nullptr && index < this->Chart->GetNumberOfPlots(); ++index) {
      vtkPlot* plot = this->Chart->GetPlot(index);
      if (plot->GetVisible() && this->Table != nullptr && plot->GetInput() == this->Table) {
        this->PaintBand(painter, plot);
      }
    }
    return true;
  }

private:
  void PaintBand(vtkContext2D* painter, vtkPlot* plot) const {
    constexpr double deviations = 1.96;
    vtkDataArray* x = plot->GetUseIndexForXSeries() ? nullptr : dmd::columnOf(plot, 0);
    vtkDataArray* y = dmd::columnOf(plot, 1);
    auto* spread = vtkDataArray::SafeDownCast(
        y != nullptr ? this->Table->GetColumnByName((std::string(y->GetName()) + "_stddev").c_str())
                     : nullptr);
    std::vector<float> strip;
    for (vtkIdType row = 0; spread != nullptr && row < y->GetNumberOfTuples(); ++row) {
      const float across = this->Pixel(0, x != nullptr ? x->GetTuple1(row) : static_cast<double>(row));
      const float low = this->Pixel(1, y->GetTuple1(row) - deviations * spread->GetTuple1(row), true);
      const float high = this->Pixel(1, y->GetTuple1(row) + deviations * spread->GetTuple1(row), true);
      if (std::isfinite(across + low + high)) {
        strip.insert(strip.end(), {across, low, across, high});
      }
    }
    if (strip.size() >= 8) {
      painter->GetPen()->SetLineType(vtkPen::NO_PEN);
      painter->GetBrush()->SetColor(plot->GetPen()->GetColorObject());
      painter->GetBrush()->SetOpacity(56);
      painter->DrawQuadStrip(strip.data(), static_cast<int>(strip.size() / 2));
    }
  }
};

vtkStandardNewMacro(vtkDMDForecastRepresentation);
vtkStandardNewMacro(vtkDMDForecastRepresentation::Bands);

vtkDMDForecastRepresentation::vtkDMDForecastRepresentation() : BandsItem(vtkSmartPointer<Bands>::New()) {}

vtkDMDForecastRepresentation::~vtkDMDForecastRepresentation() = default;

bool vtkDMDForecastRepresentation::AddToView(vtkView* view) {
  if (!this->Superclass::AddToView(view)) {
    return false;
  }
  if (vtkChartXY* chart = this->GetChart()) {
    this->BandsItem->Chart = chart;
    chart->GetScene()->AddItem(this->BandsItem);
  }
  return true;
}

bool vtkDMDForecastRepresentation::RemoveFromView(vtkView* view) {
  if (vtkChartXY* chart = this->BandsItem->Chart) {
    chart->GetScene()->RemoveItem(this->BandsItem);
    this->BandsItem->Chart = nullptr;
  }
  return this->Superclass::RemoveFromView(view);
}

void vtkDMDForecastRepresentation::PrepareForRendering() {
  this->Superclass::PrepareForRendering();
  this->BandsItem->Table = this->GetLocalOutput();
}
