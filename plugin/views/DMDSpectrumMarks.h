#ifndef DMDSpectrumMarks_h
#define DMDSpectrumMarks_h

#include "DMDChartItem.h"
#include "DMDSpectrum.h"

#include <vtkVector.h>

#include <set>

namespace dmd {

// Painted over the chart of a spectrum: each mode's number and ellipse in its colour, a ring round the shown
// mode, and the caption of the one under the pointer, which a click shows.
class SpectrumMarks : public ChartItem {
public:
  static SpectrumMarks* New();

  vtkWeakPointer<vtkTable> Table;
  Spectrum Shown;
  ModeNotes Notes;

  // The chart's own curve of the ellipses, or nullptr if there are none or the user has unticked them.
  vtkPlot* EllipsePlot() const;

  bool Paint(vtkContext2D* painter) override;
  bool Hit(const vtkContextMouseEvent& mouse) override;
  bool MouseMoveEvent(const vtkContextMouseEvent& mouse) override;
  bool MouseLeaveEvent(const vtkContextMouseEvent& mouse) override;
  bool MouseButtonPressEvent(const vtkContextMouseEvent& mouse) override;
  bool MouseButtonReleaseEvent(const vtkContextMouseEvent& mouse) override;
  bool MouseWheelEvent(const vtkContextMouseEvent& mouse, int delta) override;

private:
  vtkVector2f Locate(const Place& place) const;
  const Spectrum::Eigenvalue* Nearest(const vtkVector2f& pixel) const;
  std::set<int> Prominent() const;
  void PaintEllipses(vtkContext2D* painter) const;
  void PaintNumbers(vtkContext2D* painter) const;
  void PaintLegend(vtkContext2D* painter) const;
  void PaintTooltip(vtkContext2D* painter) const;

  vtkVector2f Pointer{NAN, NAN};
};

} // namespace dmd

#endif
