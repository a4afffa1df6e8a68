#ifndef vtkDMDAlgorithm_h
#define vtkDMDAlgorithm_h

#include "vtkDynamicModesFiltersModule.h"

#include <dmd/model.h>
#include <vtkDataObjectAlgorithm.h>

#include <memory>
#include <vector>

class vtkFieldData;

namespace dmd {
class Solution;
}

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

  // The choice of data.
  void AddPointArray(const char* name);
  void ClearPointArrays();
  void AddCellArray(const char* name);
  void ClearCellArrays();
  void AddColumn(const char* name);
  void ClearColumns();
  void SetTimeColumn(const char* name);
  void SetRunColumn(const char* name);
  void SetMaskArray(const char* name);
  void AddFillValue(double value);
  void ClearFillValues();
  void SetWeighting(int uniform);
  void SetTimeWindow(double first, double last);
  void SetStride(int stride);
  void SetMemoryLimit(double mebibytes);
  void SetDirections(int directions);

  // The fit.
  void SetRank(int rank);
  void SetDelays(int delays);
  void SetTimeStep(double step);
  void SetScaling(int unscaled);
  void SetSubtractMean(bool subtract);

  // The view.
  void SetShownMode(int mode);
  void SetPlane(int continuous);
  void SetReferenceLength(double length);
  void SetReferenceVelocity(double velocity);

  // In situ.
  void SetAccumulate(bool accumulate);
  void SetSolveEvery(int steps);
  void SetWindowSteps(int steps);
  void SetCheckpointFile(const char* path);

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

  // Adds the subclass's own settings to the field data (see DMDRecords.h). The model's summary, which holds
  // what was chosen automatically, replaces entries of the same name.
  virtual void RecordSettings(vtkFieldData* record) const;

  // For the setter of something that changes how the model is shown, but not the model.
  template <typename Value> void SetViewSetting(Value& setting, Value value) {
    if (setting != value) {
      setting = value;
      this->Superclass::Modified();
    }
  }

  dmd_view View{};

private:
  int FillInputPortInformation(int port, vtkInformation* information) override;
  int FillOutputPortInformation(int port, vtkInformation* information) override;
  int RequestDataObject(vtkInformation*, vtkInformationVector** inputs,
                        vtkInformationVector* outputs) override;
  int RequestInformation(vtkInformation*, vtkInformationVector**, vtkInformationVector* outputs) override;
  int RequestData(vtkInformation* request, vtkInformationVector**, vtkInformationVector* outputs) override;

  template <typename Value> void SetSetting(Value& setting, const Value& value);
  template <typename Value> void AddToList(std::vector<Value>& list, const Value& value);
  void TakeCatalystStep(double time);
  void FillPorts(vtkInformationVector* outputs, const dmd::Solution& solution);

  struct Internals;
  std::unique_ptr<Internals> Self;
};

#endif
