#include "vtkDynamicModeDecomposition.h"

#include "DMDRecords.h"

#include <dmd/linear.h>
#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkDynamicModeDecomposition);

dmd_status vtkDynamicModeDecomposition::Fit(dmd_context* context, dmd_basis* basis,
                                            const dmd_settings& common, dmd_model** model) {
  const dmd_linear_settings settings{common, static_cast<dmd_method>(this->Method), this->Sparsity};
  return dmd_fit_linear(context, basis, &settings, model);
}

void vtkDynamicModeDecomposition::RecordSettings(vtkFieldData* record) const {
  dmd::recordChoice(record, "Method", this->Method,
                    {"Automatic", "Exact", "Total Least Squares", "Optimal Low Rank", "Optimized"});
  dmd::recordNumbers(record, "Sparsity", {this->Sparsity});
}
