#ifndef DMDFirstViews_h
#define DMDFirstViews_h

#include <vtkObject.h>
#include <vtkSmartPointer.h>
#include <vtkWeakPointer.h>

class vtkPVXMLElement;
class vtkSMProxy;
class vtkSMSourceProxy;
class vtkSMViewProxy;

namespace dmd {

// Arranges the views that the GUI opens for a filter's ports.
//
// A mesh stays the active view, beside its chart. There each table port gets an eye, which opens and closes a
// view of its own. A table's decomposition opens its eigenvalues in place of an empty 3-D view, and its
// reconstruction a plot.
class FirstViews : public vtkObject {
public:
  static FirstViews* New();
  vtkTypeMacro(FirstViews, vtkObject);

  // After each update of the filter. Returns the hints that it should take in place of its own, or nullptr.
  vtkSmartPointer<vtkPVXMLElement> Prepare(vtkSMSourceProxy* filter);

  // The view that was active when the ports were first shown.
  vtkSMViewProxy* GetHome() const;

private:
  bool HasNoWidget(vtkObject* view, unsigned long, void*);
  void OnRegistration(vtkObject*, unsigned long, void* information);
  void OnFirstChart(vtkObject* view, unsigned long, void*);
  void WatchEye(vtkSMProxy* representation);
  void OnEye(vtkObject* visibility, unsigned long, void*);
  void Open(unsigned int port);

  vtkWeakPointer<vtkSMSourceProxy> Filter;
  vtkWeakPointer<vtkSMViewProxy> Home;
  vtkWeakPointer<vtkSMViewProxy> Chart;
  bool AwaitsChart = false;
  unsigned long ChartTag = 0;
};

} // namespace dmd

#endif
