#include "vtkKernelDMD.h"

#include "DMDRecords.h"

#include <dmd/kernel.h>
#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkKernelDMD);

dmd_status vtkKernelDMD::Fit(dmd_context* context, dmd_basis* basis, const dmd_settings& common,
                             dmd_model** model) {
  const dmd_kernel_settings settings{common,
                                     static_cast<dmd_kernel>(this->Kernel),
                                     static_cast<dmd_kernel_algorithm>(this->Algorithm),
                                     this->Degree,
                                     this->Bandwidth,
                                     this->Cut};
  return dmd_fit_kernel(context, basis, &settings, model);
}

// The model's summary adds the bandwidth and the cut that were used.
void vtkKernelDMD::RecordSettings(vtkFieldData* record) const {
  dmd::recordChoice(record, "Kernel", this->Kernel, {"Gaussian", "Polynomial", "Logarithmic", "Linear"});
  dmd::recordChoice(record, "Algorithm", this->Algorithm, {"Optimal", "Williams"});
  dmd::recordNumbers(record, "Degree", {static_cast<double>(this->Degree)});
}

bool vtkKernelDMD::IsLogarithmic() const {
  return this->Kernel == DMD_KERNEL_LOGARITHMIC;
}
