#include "DMDSpectrumMarks.h"

#include <vtkBrush.h>
#include <vtkContext2D.h>
#include <vtkContextMouseEvent.h>
#include <vtkContextScene.h>
#include <vtkObjectFactory.h>
#include <vtkPen.h>
#include <vtkPlot.h>
#include <vtkTextProperty.h>
#include <vtkVariant.h>

namespace dmd {
namespace {

// In pixels.
constexpr float ringRadius = 8;
constexpr float reach = 10;
constexpr float numberDistance = 17;

vtkColor4ub colorOf(int mode) {
  static const vtkColor4ub colors[] = {{178, 23, 43},  {33, 84, 166}, {20, 125, 70},  {205, 110, 0},
                                       {120, 60, 160}, {0, 135, 150}, {190, 60, 140}, {110, 85, 40}};
  return colors[static_cast<size_t>(mode - 1) % std::size(colors)];
}

bool isInside(const vtkVector2f& pixel) {
  return std::isfinite(pixel[0] + pixel[1]);
}

} // namespace

vtkStandardNewMacro(SpectrumMarks);

vtkVector2f SpectrumMarks::Locate(const Place& place) const {
  return {this->Pixel(0, place[0]), this->Pixel(1, place[1])};
}

const Spectrum::Eigenvalue* SpectrumMarks::Nearest(const vtkVector2f& pixel) const {
  const Spectrum::Eigenvalue* nearest = nullptr;
  float least = reach;
  for (const Spectrum::Eigenvalue& eigenvalue : this->Shown.eigenvalues) {
    const vtkVector2f at = this->Locate(eigenvalue.place);
    const float distance = std::hypot(at[0] - pixel[0], at[1] - pixel[1]);
    // Of points that coincide, the stronger.
    if (distance < least - 1) {
      nearest = &eigenvalue;
      least = distance;
    }
  }
  return nearest;
}

vtkPlot* SpectrumMarks::EllipsePlot() const {
  for (vtkPlot* plot : this->PlotsOf(this->Table)) {
    if (!this->Shown.ellipses.empty() && columnOf(plot, 1) == this->Table->GetColumnByName("Ellipses")) {
      return plot;
    }
  }
  return nullptr;
}

// More than a few ellipses in full colour make a tangle.
std::set<int> SpectrumMarks::Prominent() const {
  const Spectrum::Eigenvalue* pointed = this->Nearest(this->Pointer);
  return {1, 2, 3, 4, this->Notes.shown, pointed != nullptr ? pointed->mode : 0};
}

bool SpectrumMarks::Paint(vtkContext2D* painter) {
  if (this->Chart != nullptr && !this->Shown.eigenvalues.empty()) {
    painter->ApplyTextProp(this->Axis(0)->GetLabelProperties());
    painter->GetPen()->SetLineType(vtkPen::SOLID_LINE);
    if (this->EllipsePlot() != nullptr) {
      this->PaintEllipses(painter);
    }
    this->PaintNumbers(painter);
    this->PaintLegend(painter);
    this->PaintTooltip(painter);
  }
  return true;
}

void SpectrumMarks::PaintEllipses(vtkContext2D* painter) const {
  const std::set<int> prominent = this->Prominent();
  // The strongest come last, and so lie on top.
  for (auto each = this->Shown.ellipses.rbegin(); each != this->Shown.ellipses.rend(); ++each) {
    const auto& [outline, mode] = *each;
    std::vector<float> segments;
    for (size_t k = 1; k < outline.size(); ++k) {
      const vtkVector2f from = this->Locate(outline[k - 1]);
      const vtkVector2f to = this->Locate(outline[k]);
      if (isInside(from) && isInside(to)) {
        segments.insert(segments.end(), {from[0], from[1], to[0], to[1]});
      }
    }
    if (!segments.empty()) {
      painter->GetPen()->SetColor(colorOf(mode));
      painter->GetPen()->SetOpacity(prominent.count(mode) > 0 ? 255 : 70);
      painter->GetPen()->SetWidth(mode == this->Notes.shown ? 3 : 2);
      painter->DrawLines(segments.data(), static_cast<int>(segments.size() / 2));
    }
  }
}

// Where numbers would overlap, the shown mode keeps its own, and then the stronger.
void SpectrumMarks::PaintNumbers(vtkContext2D* painter) const {
  std::vector<Spectrum::Eigenvalue> order = this->Shown.eigenvalues;
  std::stable_partition(order.begin(), order.end(),
                        [&](const auto& each) { return each.mode == this->Notes.shown; });
  const bool colored = this->EllipsePlot() != nullptr;
  vtkTextProperty* font = painter->GetTextProp();
  font->SetJustificationToCentered();
  font->SetVerticalJustificationToCentered();
  for (auto each = order.rbegin(); colored && each != order.rend(); ++each) {
    const vtkVector2f at = this->Locate(each->place);
    if (isInside(at)) {
      painter->GetPen()->SetColor(colorOf(each->mode));
      painter->GetPen()->SetWidth(1);
      painter->GetBrush()->SetColor(colorOf(each->mode));
      painter->DrawEllipse(at[0], at[1], 4, 4);
    }
  }
  std::vector<vtkVector2f> taken;
  for (const auto& [place, mode] : order) {
    const vtkVector2f at = this->Locate(place);
    if (!isInside(at)) {
      continue;
    }
    if (colored) {
      const vtkColor4ub color = colorOf(mode);
      font->SetColor(color[0] / 255.0, color[1] / 255.0, color[2] / 255.0);
    }
    if (mode == this->Notes.shown) {
      painter->GetPen()->SetColorF(this->Axis(0)->GetLabelProperties()->GetColor());
      painter->GetPen()->SetWidth(2);
      painter->GetBrush()->SetOpacity(0);
      painter->DrawEllipse(at[0], at[1], ringRadius, ringRadius);
    }
    // Outwards from the circle, where neighbours on it are not in the way.
    const auto angle = static_cast<float>(this->Shown.discrete ? std::atan2(place[1], place[0]) : M_PI / 2);
    const vtkVector2f pixel(at[0] + numberDistance * std::cos(angle),
                            at[1] + numberDistance * std::sin(angle));
    const auto overlaps = [&pixel](const vtkVector2f& other) {
      return std::abs(other[0] - pixel[0]) < 15 && std::abs(other[1] - pixel[1]) < 11;
    };
    if (std::none_of(taken.begin(), taken.end(), overlaps)) {
      taken.push_back(pixel);
      font->SetBold(mode == this->Notes.shown);
      painter->DrawString(pixel[0], pixel[1], std::to_string(mode).c_str());
    }
  }
  painter->ApplyTextProp(this->Axis(0)->GetLabelProperties());
}

void SpectrumMarks::PaintLegend(vtkContext2D* painter) const {
  const auto shown = static_cast<size_t>(this->Notes.shown);
  std::string text = shown > 0 ? this->Notes.captions[shown - 1] : "";
  if (this->EllipsePlot() != nullptr && this->Notes.level > 0) {
    text += "\nEllipses hold " + vtkVariant(100 * this->Notes.level).ToString() + "% of the probability";
  }
  painter->GetTextProp()->SetJustificationToLeft();
  painter->GetTextProp()->SetVerticalJustificationToTop();
  painter->GetTextProp()->SetLineSpacing(1.2);
  painter->DrawString(this->Axis(0)->GetPoint1()[0] + reach, this->Axis(1)->GetPoint2()[1], text.c_str());
}

void SpectrumMarks::PaintTooltip(vtkContext2D* painter) const {
  const Spectrum::Eigenvalue* eigenvalue = this->Nearest(this->Pointer);
  if (eigenvalue == nullptr || static_cast<size_t>(eigenvalue->mode) > this->Notes.captions.size()) {
    return;
  }
  const char* text = this->Notes.captions[eigenvalue->mode - 1].c_str();
  constexpr float padding = 6;
  float bounds[4];
  painter->ComputeStringBounds(text, bounds);
  const float width = bounds[2] + 2 * padding;
  const float height = bounds[3] + 2 * padding;
  const float left =
      std::max(0.0F, std::min(this->Pointer[0], static_cast<float>(this->Scene->GetSceneWidth()) - width));
  const float top = std::max(this->Pointer[1] - 2 * reach, height);
  painter->GetPen()->SetColor(90, 90, 90, 255);
  painter->GetPen()->SetWidth(1);
  painter->GetBrush()->SetColor(255, 255, 235, 255);
  painter->DrawRect(left, top - height, width, height);
  painter->GetTextProp()->SetColor(0, 0, 0);
  painter->DrawString(left + padding, top - padding, text);
}

// Elsewhere, and while the user draws a selection, the chart gets the events.
bool SpectrumMarks::Hit(const vtkContextMouseEvent& mouse) {
  return this->Visible && this->Chart != nullptr && !this->Notes.captions.empty() &&
         this->Chart->GetActionToButton(vtkChart::PAN) == vtkContextMouseEvent::LEFT_BUTTON &&
         this->Nearest(mouse.GetScenePos()) != nullptr;
}

bool SpectrumMarks::MouseMoveEvent(const vtkContextMouseEvent& mouse) {
  this->Pointer = mouse.GetScenePos();
  this->Scene->SetDirty(true);
  return true;
}

bool SpectrumMarks::MouseLeaveEvent(const vtkContextMouseEvent&) {
  this->Pointer = {NAN, NAN};
  this->Scene->SetDirty(true);
  return true;
}

bool SpectrumMarks::MouseButtonPressEvent(const vtkContextMouseEvent&) {
  return true;
}

bool SpectrumMarks::MouseButtonReleaseEvent(const vtkContextMouseEvent& mouse) {
  const Spectrum::Eigenvalue* eigenvalue = this->Nearest(mouse.GetScenePos());
  if (eigenvalue != nullptr && mouse.GetButton() == vtkContextMouseEvent::LEFT_BUTTON) {
    // A copy, because showing a mode renews the notes.
    std::function(this->Notes.onClick)(eigenvalue->mode);
  }
  return true;
}

bool SpectrumMarks::MouseWheelEvent(const vtkContextMouseEvent& mouse, int delta) {
  return this->Chart->MouseWheelEvent(mouse, delta);
}

} // namespace dmd
