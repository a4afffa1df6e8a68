// The times of a table's rows.
#ifndef DMDTimeColumn_h
#define DMDTimeColumn_h

#include <vtkTable.h>

#include <string>
#include <vector>

namespace dmd {

// Whether most cells look like dates, in any spelling, or like times of day.
bool holdsDates(vtkAbstractArray* column);
bool holdsClockTimes(vtkAbstractArray* column);

// Whether the numbers rise in even steps, but for rounding and for a few skipped steps or restarts.
bool countsSteps(vtkAbstractArray* column);

bool alwaysRises(vtkAbstractArray* column);

// The column that most likely holds the time, apart from those in `taken`; nullptr if there is none.
vtkAbstractArray* findTimeColumn(vtkTable* table, const std::vector<std::string>& taken);

// Numbers as they are, and dates in days since 1970 with any column of times of day added. NaN where the
// cell is empty. Throws on text that is not ISO 8601.
std::vector<double> rowTimes(vtkTable* table, vtkAbstractArray* column);

} // namespace dmd

#endif
