// What a NetCDF file says about its data, and the reader does not pass on.
#ifndef DMDNetCDF_h
#define DMDNetCDF_h

#include <string>
#include <vector>

class vtkAlgorithm;
class vtkDataSet;

namespace dmd {

// The variable's _FillValue and missing_value, scaled as the reader scales the data. None behind other
// readers.
std::vector<double> declaredFills(vtkAlgorithm* producer, const std::string& name);

// Whether the reader has wrapped the data around the origin, and no filter has moved it since.
bool isOnGlobe(vtkDataSet* data, vtkAlgorithm* producer);

} // namespace dmd

#endif
