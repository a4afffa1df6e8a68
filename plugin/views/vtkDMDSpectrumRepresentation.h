#ifndef vtkDMDSpectrumRepresentation_h
#define vtkDMDSpectrumRepresentation_h

#include "vtkDynamicModesViewsModule.h"

#include <vtkXYChartRepresentation.h>

// A line chart of the Spectrum port that also titles the axes, keeps the unit circle round and numbers the
// modes.
class VTKDYNAMICMODESVIEWS_EXPORT vtkDMDSpectrumRepresentation : public vtkXYChartRepresentation {
public:
  static vtkDMDSpectrumRepresentation* New();
  vtkTypeMacro(vtkDMDSpectrumRepresentation, vtkXYChartRepresentation);

  void SetVisibility(bool visible) override;

protected:
  vtkDMDSpectrumRepresentation();
  ~vtkDMDSpectrumRepresentation() override;

  bool AddToView(vtkView* view) override;
  bool RemoveFromView(vtkView* view) override;
  void PrepareForRendering() override;

private:
  class Frame;
  class Numbers;
  vtkSmartPointer<Frame> FrameItem;
  vtkSmartPointer<Numbers> NumbersItem;
};

#endif
