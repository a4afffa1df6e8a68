#ifndef DMDBrowser_h
#define DMDBrowser_h

#include <vtkObject.h>
#include <vtkSmartPointer.h>
#include <vtkWeakPointer.h>

#include <functional>
#include <map>
#include <string>

class vtkRenderer;
class vtkSMSourceProxy;
class vtkSMViewProxy;
class vtkTextActor;

namespace dmd {

// Says in the views which of a decomposition's modes is shown, and shows another as soon as the user moves
// the panel's slider or clicks on it in the chart or the table.
class Browser : public vtkObject {
public:
  static Browser* New();
  vtkTypeMacro(Browser, vtkObject);

  // The filter has a ShownMode. A click makes the chart the active view, where whatever is shown next would
  // land, so `leaveChart` follows it.
  void Start(vtkSMSourceProxy* filter, std::function<void()> leaveChart);

protected:
  ~Browser() override;

private:
  void OnRegistration(vtkObject*, unsigned long, void* information);
  void OnSlider();
  void OnSelection(vtkObject*, unsigned long, void* port);
  void OnRender(vtkObject* caller, unsigned long, void*);

  void Watch(vtkSMViewProxy* view);
  void Show(int mode);
  void Annotate(vtkSMViewProxy* view, const std::string& caption);

  vtkWeakPointer<vtkSMSourceProxy> Filter;
  std::function<void()> LeaveChart;
  std::map<vtkSMViewProxy*, std::pair<vtkWeakPointer<vtkRenderer>, vtkSmartPointer<vtkTextActor>>> Texts;
};

} // namespace dmd

#endif
