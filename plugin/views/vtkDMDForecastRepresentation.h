#ifndef vtkDMDForecastRepresentation_h
#define vtkDMDForecastRepresentation_h

#include "vtkDynamicModesViewsModule.h"

#include <vtkXYChartRepresentation.h>

// A line chart that shades the 95% band about each curve whose table has its deviation.
class VTKDYNAMICMODESVIEWS_EXPORT vtkDMDForecastRepresentation : public vtkXYChartRepresentation {
public:
  static vtkDMDForecastRepresentation* New();
  vtkTypeMacro(vtkDMDForecastRepresentation, vtkXYChartRepresentation);

protected:
  vtkDMDForecastRepresentation();
  ~vtkDMDForecastRepresentation() override;

  bool AddToView(vtkView* view) override;
  bool RemoveFromView(vtkView* view) override;
  void PrepareForRendering() override;

private:
  class Bands;
  vtkSmartPointer<Bands> BandsItem;
};

#endif
