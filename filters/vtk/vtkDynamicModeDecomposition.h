#ifndef vtkDynamicModeDecomposition_h
#define vtkDynamicModeDecomposition_h

#include "vtkDMDAlgorithm.h"

// Linear dynamic mode decomposition.
class VTKDYNAMICMODESFILTERS_EXPORT vtkDynamicModeDecomposition : public vtkDMDAlgorithm {
public:
  static vtkDynamicModeDecomposition* New();
  vtkTypeMacro(vtkDynamicModeDecomposition, vtkDMDAlgorithm);

  // A dmd_method.
  vtkSetMacro(Method, int);
  vtkSetMacro(Sparsity, double);

private:
  dmd_status Fit(dmd_context* context, dmd_basis* basis, const dmd_settings& common,
                 dmd_model** model) override;
  void RecordSettings(vtkFieldData* record) const override;

  int Method = 0;
  double Sparsity = 0;
};

#endif
