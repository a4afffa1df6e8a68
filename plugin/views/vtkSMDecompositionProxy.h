#ifndef vtkSMDecompositionProxy_h
#define vtkSMDecompositionProxy_h

#include "vtkDynamicModesViewsModule.h"

#include <vtkSMSourceProxy.h>
#include <vtkSmartPointer.h>

namespace dmd {
class Browser;
class FirstViews;
} // namespace dmd

// Gives a decomposition's ports their first look, in the GUI and in pvpython alike: the mesh coloured by the
// shown mode on a map centred on zero, phases on a cyclic map, and the spectrum as points and curves.
class VTKDYNAMICMODESVIEWS_EXPORT vtkSMDecompositionProxy : public vtkSMSourceProxy {
public:
  static vtkSMDecompositionProxy* New();
  vtkTypeMacro(vtkSMDecompositionProxy, vtkSMSourceProxy);

protected:
  vtkSMDecompositionProxy();
  ~vtkSMDecompositionProxy() override;

  void AddConsumer(vtkSMProperty* property, vtkSMProxy* consumer) override;
  void PostUpdateData(bool usingCache) override;

private:
  void OnRegistration(vtkObject* caller, unsigned long event, void* information);
  void StyleModes(vtkSMProxy* representation);
  void StyleColorMaps(vtkSMProxy* newMap);

  bool Observing = false;
  vtkSmartPointer<dmd::Browser> Browser;
  vtkSmartPointer<dmd::FirstViews> Views;
};

#endif
