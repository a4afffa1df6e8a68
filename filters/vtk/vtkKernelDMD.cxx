#include "vtkKernelDMD.h"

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

bool vtkKernelDMD::IsLogarithmic() const {
  return this->Kernel == DMD_KERNEL_LOGARITHMIC;
}
