// A model with its fields and tables: all that a filter's ports are made from.
#ifndef DMDSolution_h
#define DMDSolution_h

#include "DMDFields.h"
#include "DMDSeries.h"
#include "dmd/model.h"

#include <vtkFieldData.h>
#include <vtkTable.h>

namespace dmd {

using Model = std::unique_ptr<dmd_model, decltype(&dmd_model_destroy)>;

class Solution {
public:
  // Collective. Lifts the model that was last fitted to the series, which must outlive the solution.
  // `record` holds the settings, and with the model becomes the field data of the Modes port.
  Solution(Host& host, const Series& series, Model model, vtkFieldData* record, bool draws);

  const dmd_model* model() const { return model_.get(); }
  vtkDataObject* geometry() const { return series_.layout()->geometry(); }

  // Fills the ports, the first of which has the type of the geometry. Does not communicate.
  void show(const std::vector<vtkDataObject*>& ports, const dmd_view& view, size_t shownMode) const;

private:
  Host& host_;
  const Series& series_;
  Model model_;
  std::optional<Fields> fields_;
  vtkSmartPointer<vtkFieldData> record_;
  std::vector<vtkSmartPointer<vtkTable>> lastTables_; // of the ports after Spectrum, which no view changes
};

} // namespace dmd

#endif
