#ifndef vtkKernelDMD_h
#define vtkKernelDMD_h

#include "vtkDMDAlgorithm.h"

// Dynamic mode decomposition in the feature space of a kernel.
class VTKDYNAMICMODESFILTERS_EXPORT vtkKernelDMD : public vtkDMDAlgorithm {
public:
  static vtkKernelDMD* New();
  vtkTypeMacro(vtkKernelDMD, vtkDMDAlgorithm);

  // A dmd_kernel.
  vtkSetMacro(Kernel, int);
  // A dmd_kernel_algorithm.
  vtkSetMacro(Algorithm, int);
  vtkSetMacro(Degree, int);
  vtkSetMacro(Bandwidth, double);
  vtkSetMacro(Cut, double);

private:
  dmd_status Fit(dmd_context* context, dmd_basis* basis, const dmd_settings& common,
                 dmd_model** model) override;
  void RecordSettings(vtkFieldData* record) const override;
  bool IsLogarithmic() const override;

  int Kernel = 0;
  int Algorithm = 0;
  int Degree = 2;
  double Bandwidth = 0;
  double Cut = 0;
};

#endif
