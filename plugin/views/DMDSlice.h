#ifndef DMDSlice_h
#define DMDSlice_h

class vtkSMProxy;

namespace dmd {

// A volume shows only its outside, where walls hold a mode at 0. In the GUI, such a mode's new representation
// becomes an outline, around a Slice that faces the camera.
void sliceHiddenMode(vtkSMProxy* representation);

} // namespace dmd

#endif
