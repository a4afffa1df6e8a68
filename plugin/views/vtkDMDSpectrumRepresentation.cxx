#include "vtkDMDSpectrumRepresentation.h"

#include <vtkAxis.h>
#include <vtkChartXY.h>
#include <vtkContext2D.h>
#include <vtkContextItem.h>
#include <vtkContextScene.h>
#include <vtkDataArray.h>
#include <vtkObjectFactory.h>
#include <vtkTable.h>
#include <vtkTextProperty.h>
#include <vtkWeakPointer.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

namespace {

struct Eigenvalue {
  std::array<double, 2> place;
  int mode;
};

struct Spectrum {
  std::vector<Eigenvalue> eigenvalues;
  bool discrete = false;
  std::array<double, 2> low{HUGE_VAL, HUGE_VAL};
  std::array<double, 2> high{-HUGE_VAL, -HUGE_VAL};
};

Spectrum spectrumOf(vtkTable* table) {
  const auto column = [table](const char* name) {
    return table != nullptr ? vtkDataArray::SafeDownCast(table->GetColumnByName(name)) : nullptr;
  };
  vtkDataArray* x = column("X");
  vtkDataArray* modes = column("Mode");
  vtkDataArray* points = column("Eigenvalues");
  vtkDataArray* circle = column("UnitCircle");
  Spectrum spectrum;
  for (vtkDataArray* y : {points, circle, column("Ellipses")}) {
    for (vtkIdType row = 0; x != nullptr && y != nullptr && modes != nullptr && row < x->GetNumberOfTuples();
         ++row) {
      const std::array<double, 2> place{x->GetTuple1(row), y->GetTuple1(row)};
      if (!std::isfinite(place[0] + place[1])) {
        continue;
      }
      for (size_t axis = 0; axis < 2; ++axis) {
        spectrum.low[axis] = std::min(spectrum.low[axis], place[axis]);
        spectrum.high[axis] = std::max(spectrum.high[axis], place[axis]);
      }
      // In the continuous plane the circle is the line of zero growth.
      spectrum.discrete = spectrum.discrete || (y == circle && place[1] != 0);
      if (y == points) {
        spectrum.eigenvalues.push_back({place, static_cast<int>(modes->GetTuple1(row))});
      }
    }
  }
  return spectrum;
}

class SpectrumItem : public vtkContextItem {
public:
  Spectrum Shown;
  vtkWeakPointer<vtkChartXY> Chart;

protected:
  bool HasSpectrum() const { return this->Chart != nullptr && !this->Shown.eigenvalues.empty(); }
  vtkAxis* Axis(size_t axis) const {
    return this->Chart->GetAxis(axis == 0 ? vtkAxis::BOTTOM : vtkAxis::LEFT);
  }
};

} // namespace

// Painted before the chart, to set up those axes that the user has not.
class vtkDMDSpectrumRepresentation::Frame : public SpectrumItem {
public:
  static Frame* New();

  bool Paint(vtkContext2D*) override {
    if (!this->HasSpectrum()) {
      return true;
    }
    const std::array<double, 2> halves = this->HalfRanges();
    const std::array<const char*, 2> titles = this->Shown.discrete ? std::array{"Real part", "Imaginary part"}
                                                                   : std::array{"Frequency", "Growth rate"};
    for (size_t index = 0; index < 2; ++index) {
      vtkAxis* axis = this->Axis(index);
      if (axis->GetTitle().empty() || axis->GetTitle() == this->Titles[index]) {
        axis->SetTitle(this->Titles[index] = titles[index]);
      }
      if (axis->GetBehavior() == vtkAxis::AUTO || this->HasOwnRange(index)) {
        const double middle = (this->Shown.low[index] + this->Shown.high[index]) / 2;
        axis->SetBehavior(vtkAxis::FIXED);
        axis->SetUnscaledRange(middle - halves[index], middle + halves[index]);
        axis->GetUnscaledRange(this->Ranges[index].data());
      }
    }
    return true;
  }

  void ReleaseAxes() {
    for (size_t index = 0; index < 2 && this->Chart != nullptr; ++index) {
      if (this->HasOwnRange(index)) {
        this->Axis(index)->SetBehavior(vtkAxis::AUTO);
      }
      if (this->Axis(index)->GetTitle() == this->Titles[index]) {
        this->Axis(index)->SetTitle("");
      }
    }
  }

private:
  bool HasOwnRange(size_t index) const {
    return this->Axis(index)->GetUnscaledMinimum() == this->Ranges[index][0] &&
           this->Axis(index)->GetUnscaledMaximum() == this->Ranges[index][1];
  }

  std::array<double, 2> HalfRanges() const {
    constexpr double margin = 0.58;
    const double width = margin * (this->Shown.high[0] - this->Shown.low[0]);
    const double height = margin * (this->Shown.high[1] - this->Shown.low[1]);
    if (!this->Shown.discrete) {
      // Growth rates of rounding size would otherwise fill the chart.
      return {width, std::max(height, 0.01 * width)};
    }
    // What the axes' labels and titles take, in pixels. They are laid out only after this item is painted.
    constexpr std::array<double, 2> borders{77, 67};
    const double aspect = std::max(this->Scene->GetSceneWidth() - borders[0], 1.0) /
                          std::max(this->Scene->GetSceneHeight() - borders[1], 1.0);
    return {std::max(width, height * aspect), std::max(height, width / aspect)};
  }

  std::array<std::string, 2> Titles;
  std::array<std::array<double, 2>, 2> Ranges{};
};

// Painted after the chart. Where numbers would overlap, the stronger mode keeps its own.
class vtkDMDSpectrumRepresentation::Numbers : public SpectrumItem {
public:
  static Numbers* New();

  bool Paint(vtkContext2D* painter) override {
    if (!this->HasSpectrum()) {
      return true;
    }
    constexpr float distance = 14;
    vtkTextProperty* font = painter->GetTextProp();
    painter->ApplyTextProp(this->Axis(0)->GetLabelProperties());
    font->SetJustificationToCentered();
    font->SetVerticalJustificationToCentered();
    std::vector<std::array<float, 2>> taken;
    for (const auto& [place, mode] : this->Shown.eigenvalues) {
      // Outwards from the circle, where neighbours on it are not in the way.
      const double angle = this->Shown.discrete ? std::atan2(place[1], place[0]) : M_PI / 2;
      const std::array<float, 2> pixel{
          this->Pixel(0, place[0]) + distance * static_cast<float>(std::cos(angle)),
          this->Pixel(1, place[1]) + distance * static_cast<float>(std::sin(angle))};
      const auto overlaps = [&pixel](const std::array<float, 2>& other) {
        return std::abs(other[0] - pixel[0]) < 15 && std::abs(other[1] - pixel[1]) < 11;
      };
      if (std::isfinite(pixel[0] + pixel[1]) && std::none_of(taken.begin(), taken.end(), overlaps)) {
        taken.push_back(pixel);
        painter->DrawString(pixel[0], pixel[1], std::to_string(mode).c_str());
      }
    }
    return true;
  }

private:
  // NaN outside the axis's range.
  float Pixel(size_t index, double value) const {
    vtkAxis* axis = this->Axis(index);
    const double scaled = axis->GetLogScaleActive() ? std::log10(value) : value;
    const double share = (scaled - axis->GetMinimum()) / (axis->GetMaximum() - axis->GetMinimum());
    const float start = axis->GetPoint1()[index];
    return share >= 0 && share <= 1 ? start + static_cast<float>(share) * (axis->GetPoint2()[index] - start)
                                    : NAN;
  }
};

vtkStandardNewMacro(vtkDMDSpectrumRepresentation);
vtkStandardNewMacro(vtkDMDSpectrumRepresentation::Frame);
vtkStandardNewMacro(vtkDMDSpectrumRepresentation::Numbers);

vtkDMDSpectrumRepresentation::vtkDMDSpectrumRepresentation()
    : FrameItem(vtkSmartPointer<Frame>::New()), NumbersItem(vtkSmartPointer<Numbers>::New()) {}

vtkDMDSpectrumRepresentation::~vtkDMDSpectrumRepresentation() = default;

void vtkDMDSpectrumRepresentation::SetVisibility(bool visible) {
  this->Superclass::SetVisibility(visible);
  this->FrameItem->SetVisible(visible);
  this->NumbersItem->SetVisible(visible);
  if (!visible) {
    this->FrameItem->ReleaseAxes();
  }
}

bool vtkDMDSpectrumRepresentation::AddToView(vtkView* view) {
  if (!this->Superclass::AddToView(view)) {
    return false;
  }
  if (vtkChartXY* chart = this->GetChart()) {
    this->FrameItem->Chart = this->NumbersItem->Chart = chart;
    // A scene paints its items in the order in which they were added.
    vtkContextScene* scene = chart->GetScene();
    scene->RemoveItem(chart);
    scene->AddItem(this->FrameItem);
    scene->AddItem(chart);
    scene->AddItem(this->NumbersItem);
  }
  return true;
}

bool vtkDMDSpectrumRepresentation::RemoveFromView(vtkView* view) {
  if (vtkChartXY* chart = this->FrameItem->Chart) {
    this->FrameItem->ReleaseAxes();
    chart->GetScene()->RemoveItem(this->FrameItem);
    chart->GetScene()->RemoveItem(this->NumbersItem);
    this->FrameItem->Chart = this->NumbersItem->Chart = nullptr;
  }
  return this->Superclass::RemoveFromView(view);
}

void vtkDMDSpectrumRepresentation::PrepareForRendering() {
  this->Superclass::PrepareForRendering();
  this->FrameItem->Shown = this->NumbersItem->Shown = spectrumOf(this->GetLocalOutput());
}
