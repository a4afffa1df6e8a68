#ifndef vtkDMDReconstruction_h
#define vtkDMDReconstruction_h

#include "vtkDynamicModesFiltersModule.h"

#include <vtkDataObjectAlgorithm.h>

#include <memory>
#include <vector>

// Turns the Modes output of a decomposition back into a time series, or for a table into its rows. Port 1
// takes an optional initial condition. docs/reconstruction.md describes the properties.
class VTKDYNAMICMODESFILTERS_EXPORT vtkDMDReconstruction : public vtkDataObjectAlgorithm {
public:
  static vtkDMDReconstruction* New();
  vtkTypeMacro(vtkDMDReconstruction, vtkDataObjectAlgorithm);
  vtkDMDReconstruction(const vtkDMDReconstruction&) = delete;
  void operator=(const vtkDMDReconstruction&) = delete;

  void AddMode(int mode);
  void ClearModes();
  vtkSetVector2Macro(FrequencyBand, double);
  vtkSetMacro(Coefficients, int);
  vtkSetMacro(Run, int);
  vtkSetMacro(ForecastSteps, int);

protected:
  vtkDMDReconstruction();
  ~vtkDMDReconstruction() override;

private:
  vtkExecutive* CreateDefaultExecutive() override;
  int FillInputPortInformation(int port, vtkInformation* information) override;
  int RequestDataObject(vtkInformation*, vtkInformationVector** inputs,
                        vtkInformationVector* outputs) override;
  int RequestInformation(vtkInformation*, vtkInformationVector**, vtkInformationVector* outputs) override;
  int RequestData(vtkInformation*, vtkInformationVector**, vtkInformationVector* outputs) override;

  // Collective. Reads the model, unless it is the one already held, and applies the settings.
  void Prepare(const double* time);

  struct Internals;
  std::unique_ptr<Internals> Self;
  std::vector<int> Modes;
  double FrequencyBand[2] = {0, 0};
  int Coefficients = 0;
  int Run = 1;
  int ForecastSteps = 0;
};

#endif
