#include "vtkDMDAlgorithm.h"

vtkDMDAlgorithm::vtkDMDAlgorithm(bool draws) {
  this->SetNumberOfOutputPorts((draws ? DrawsPort : SingularValuesPort) + 1);
}

vtkDMDAlgorithm::~vtkDMDAlgorithm() = default;

void vtkDMDAlgorithm::Modified() {
  this->Superclass::Modified();
}
