#ifndef DMDCharts_h
#define DMDCharts_h

#include <string>

class vtkSMProxy;

namespace dmd {

// The first look of a port's new representation in a line chart, from xml/DMDCharts.xml.
void styleChart(vtkSMProxy* chart, const std::string& port);

} // namespace dmd

#endif
