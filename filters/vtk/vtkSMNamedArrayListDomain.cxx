#include "vtkSMNamedArrayListDomain.h"

#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkSMNamedArrayListDomain);

vtkPVDataInformation* vtkSMNamedArrayListDomain::GetInputDataInformation(const char* function,
                                                                         unsigned int index) {
  vtkPVDataInformation* preferred = this->Superclass::GetInputDataInformation("Preferred", index);
  return preferred != nullptr ? preferred : this->Superclass::GetInputDataInformation(function, index);
}
