#ifndef DMDCharts_h
#define DMDCharts_h

#include <string>

class vtkPVXMLElement;
class vtkSMProxy;

namespace dmd {

// The first look of a port's new representation in a line chart, from xml/DMDCharts.xml.
void styleChart(vtkSMProxy* chart, const std::string& port);

// The same from a Chart element, as in xml/DMDCharts.xml.
void styleChart(vtkSMProxy* chart, vtkPVXMLElement* style);

} // namespace dmd

#endif
