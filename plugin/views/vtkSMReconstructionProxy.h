#ifndef vtkSMReconstructionProxy_h
#define vtkSMReconstructionProxy_h

#include "vtkDynamicModesViewsModule.h"

#include <vtkSMSourceProxy.h>
#include <vtkSmartPointer.h>

namespace dmd {
class FirstViews;
}

// Gives a reconstruction its first look: a mesh coloured by the array and component whose mode the user was
// viewing, and a table as a plot of its first channel with its band.
class VTKDYNAMICMODESVIEWS_EXPORT vtkSMReconstructionProxy : public vtkSMSourceProxy {
public:
  static vtkSMReconstructionProxy* New();
  vtkTypeMacro(vtkSMReconstructionProxy, vtkSMSourceProxy);

protected:
  vtkSMReconstructionProxy();
  ~vtkSMReconstructionProxy() override;

  void AddConsumer(vtkSMProperty* property, vtkSMProxy* consumer) override;
  void PostUpdateData(bool usingCache) override;

private:
  void OnRegistration(vtkObject* caller, unsigned long event, void* information);
  void StyleMesh(vtkSMProxy* representation);
  void StyleForecast(vtkSMProxy* chart);

  bool Observing = false;
  vtkSmartPointer<dmd::FirstViews> Views;
};

#endif
