// VTK's arrays as the core's, and back.
#ifndef DMDArrays_h
#define DMDArrays_h

#include "DMDMesh.h"
#include "dmd/analysis.h"

#include <vtkDataArray.h>
#include <vtkDataObject.h>
#include <vtkSmartPointer.h>

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

class vtkAlgorithm;
class vtkFieldData;

namespace dmd {

dmd_type coreType(vtkAbstractArray* array);

// The array's values with a tuple's components together: in place for ordinary arrays, otherwise in a copy
// that replaces `array`.
dmd_values contiguous(vtkSmartPointer<vtkDataArray>& array);

// As much of a data object as a request needs. It shares the values, and keeps them alive.
class Loan {
public:
  Loan(vtkDataObject* object, vtkAlgorithm* producer, const dmd_request& request);
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;

  const dmd_data* data() const { return &data_; }

private:
  void addAll(vtkFieldData* arrays, dmd_association association, size_t block);
  void addChosen(vtkFieldData* arrays, dmd_association association, size_t block, const dmd_request& request,
                 vtkAlgorithm* producer);
  dmd_data_array& add(vtkFieldData* arrays, int index, dmd_association association, size_t block);
  const char* const* keep(std::vector<std::string> texts);

  vtkSmartPointer<vtkDataObject> object_;
  dmd_data data_{};
  std::optional<Meshes> meshes_;
  std::vector<dmd_data_block> blocks_;
  std::vector<dmd_data_array> arrays_;
  std::vector<vtkSmartPointer<vtkAbstractArray>> owners_;
  std::deque<std::vector<std::string>> texts_;
  std::deque<std::vector<const char*>> pointers_;
  std::map<std::string, std::vector<double>> fills_;
};

// The VTK arrays that show a port's, by values and name.
using Wrappers = std::map<std::pair<const void*, std::string>, vtkSmartPointer<vtkAbstractArray>>;

// Adds a port's arrays to an object that has its blocks. They share the values. Earlier wrappers are used
// again, since they know their ranges.
Wrappers attach(const dmd_data& port, vtkDataObject* output, const Wrappers& earlier);

} // namespace dmd

#endif
