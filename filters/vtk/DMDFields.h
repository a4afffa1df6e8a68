// Output arrays on a layout's geometry.
#ifndef DMDFields_h
#define DMDFields_h

#include "DMDLayout.h"

#include <vtkDoubleArray.h>

namespace dmd {

// Uninitialised. Throws when memory runs out.
vtkSmartPointer<vtkDoubleArray> newArray(const std::string& name, size_t tuples, int components);

dmd_type coreType(vtkAbstractArray* array);

// The array's values with a tuple's components together: in place for ordinary arrays, otherwise in a copy
// that replaces `array`.
dmd_values contiguous(vtkSmartPointer<vtkDataArray>& array);

// For each piece and each field, an array named QUANTITY_FIELD. The layout must outlive it.
class Fields {
public:
  // Allocates without filling, and does not communicate.
  Fields(const Layout& layout, std::vector<std::string> names);

  // [piece * field count + field], as dmd_model_lift takes them.
  double* const* data() const { return data_.data(); }

  // Makes `output`, which has the type of the layout's geometry, that geometry with the arrays. The fields of
  // the shown mode (from 1; 0 = none) also get plain names, a magnitude and a phase.
  void scatter(vtkDataObject* output, size_t shownMode) const;

private:
  const Layout& layout_;
  std::vector<std::string> names_;
  std::vector<vtkSmartPointer<vtkDoubleArray>> arrays_;
  std::vector<double*> data_;
};

} // namespace dmd

#endif
