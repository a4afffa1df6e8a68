#ifndef DMDCellSizes_h
#define DMDCellSizes_h

#include <vtkDataObject.h>

#include <vector>

namespace dmd {

// 0 for a block without cells.
int highestCellDimension(vtkDataObject* block);

// The length, area or volume of each cell of that dimension, even if it is inside out; 0 for other cells.
std::vector<double> cellSizes(vtkDataObject* block, int dimension);

} // namespace dmd

#endif
