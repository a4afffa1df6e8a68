// Finding one's way among ParaView's proxies.
#ifndef DMDProxies_h
#define DMDProxies_h

#include <vector>

class vtkPVArrayInformation;
class vtkSMProxy;
class vtkSMViewProxy;

namespace dmd {

// Of the proxy's session.
std::vector<vtkSMViewProxy*> views(vtkSMProxy* proxy);

// Whether the session has a window that a user can click in.
bool isInGui(vtkSMProxy* proxy);

// The view's visible representations of data.
std::vector<vtkSMProxy*> shownIn(vtkSMProxy* view);

// The filters and representations that have it as an input.
std::vector<vtkSMProxy*> consumers(vtkSMProxy* proxy);

// Of a filter or representation; nullptr for others.
vtkSMProxy* inputOf(vtkSMProxy* proxy);

// The largest size of a component's finite values, or with -1 of the magnitude.
double reach(vtkPVArrayInformation* array, int component);

// Either may be nullptr.
vtkSMViewProxy* activeView(vtkSMProxy* proxy);
void activate(vtkSMViewProxy* view);

// Whether a state file, Undo or Redo is putting the proxy's session back as it was.
bool isRestoring(vtkSMProxy* proxy);

// The proxy of a RegisterEvent if it is of this group, and for the second not being restored; else nullptr.
vtkSMProxy* registered(void* eventData, const char* group);
vtkSMProxy* newlyRegistered(void* eventData, const char* group);

} // namespace dmd

#endif
