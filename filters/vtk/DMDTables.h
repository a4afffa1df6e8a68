// Tables as the core should see them.
#ifndef DMDTables_h
#define DMDTables_h

#include "dmd/context.h"

#include <vtkSmartPointer.h>
#include <vtkTable.h>

class vtkAlgorithm;
class vtkMultiProcessController;

namespace dmd {

// ParaView's CSV reader turns empty cells into 0, takes a title for the names, and drops the fields for which
// that has no name. So for a table that comes straight from it, the file's own table, as text; for any other,
// the table itself. Does not communicate.
vtkSmartPointer<vtkTable> readTable(vtkTable* table, vtkAlgorithm* producer, dmd_context& context);

// Collective. The rows of all ranks, on every rank. The controller may be nullptr.
vtkSmartPointer<vtkTable> wholeTable(vtkMultiProcessController* controller, vtkTable* table);

} // namespace dmd

#endif
