// What a NetCDF file says about its data, and the reader does not pass on.
#ifndef DMDNetCDF_h
#define DMDNetCDF_h

#include <vtkSmartPointer.h>

#include <string>
#include <vector>

class vtkAlgorithm;
class vtkDataSet;
class vtkFieldData;

namespace dmd {

// The variable's _FillValue and missing_value, scaled as the reader scales the data. None behind other
// readers.
std::vector<double> declaredFills(vtkAlgorithm* producer, const std::string& name);

// time_units and time_calendar. The reader gives them only if the time has the name "time".
vtkSmartPointer<vtkFieldData> declaredTime(vtkAlgorithm* producer);

// Whether the reader has wrapped the data around the origin, and no filter has moved it since.
bool isOnGlobe(vtkDataSet* data, vtkAlgorithm* producer);

} // namespace dmd

#endif
