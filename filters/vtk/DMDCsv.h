// ParaView's CSV reader turns empty cells into 0, and drops the fields for which the first line has no name.
// The table shows neither, so the file's lines are checked against it.
#ifndef DMDCsv_h
#define DMDCsv_h

#include <vtkSmartPointer.h>
#include <vtkTable.h>

class vtkAlgorithm;

namespace dmd {

// The table with NaN in its empty cells, if it comes from that reader; otherwise the table itself. Throws,
// naming the cause, if the reader has lost or misread part of the file. Does not communicate.
vtkSmartPointer<vtkTable> checkedTable(vtkTable* table, vtkAlgorithm* producer);

} // namespace dmd

#endif
