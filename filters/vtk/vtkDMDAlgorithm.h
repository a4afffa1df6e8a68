#ifndef vtkDMDAlgorithm_h
#define vtkDMDAlgorithm_h

#include "vtkDynamicModesFiltersModule.h"

#include <dmd/model.h>
#include <vtkDataObjectAlgorithm.h>

#include <memory>
#include <string>
#include <vector>

// The base of the decomposition filters. It reads each time step once into a basis, has the subclass fit a
// model to it, and fills the ports. docs/reference.md describes the properties and the ports.
//
// A change costs only what depends on it: the input and the choice of data cost a read, the view settings
// cost new tables, and every other Modified() costs a fit.
class VTKDYNAMICMODESFILTERS_EXPORT vtkDMDAlgorithm : public vtkDataObjectAlgorithm {
public:
  vtkTypeMacro(vtkDMDAlgorithm, vtkDataObjectAlgorithm);
  vtkDMDAlgorithm(const vtkDMDAlgorithm&) = delete;
  void operator=(const vtkDMDAlgorithm&) = delete;

  enum Port { ModesPort, EigenvaluesPort, SpectrumPort, DynamicsPort, SingularValuesPort, DrawsPort };

  void Modified() override;

protected:
  // `draws` adds the Draws port.
  explicit vtkDMDAlgorithm(bool draws = false);
  ~vtkDMDAlgorithm() override;

  // Calls the core's fit with the subclass's own settings beside the common ones.
  virtual dmd_status Fit(dmd_context* context, dmd_basis* basis, const dmd_settings& common,
                         dmd_model** model) = 0;

  // Whether the basis must hold log(1 + x). A change reads the input again.
  virtual bool IsLogarithmic() const { return false; }

  // For the setter of something that changes how the model is shown, but not the model.
  template <typename Value> void SetViewSetting(Value& setting, Value value) {
    if (setting != value) {
      setting = value;
      this->Superclass::Modified();
    }
  }

  dmd_view View{};
};

#endif
