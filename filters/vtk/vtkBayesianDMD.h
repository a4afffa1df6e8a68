#ifndef vtkBayesianDMD_h
#define vtkBayesianDMD_h

#include "vtkDMDAlgorithm.h"

// Dynamic mode decomposition with a posterior for each eigenvalue and mode.
class VTKDYNAMICMODESFILTERS_EXPORT vtkBayesianDMD : public vtkDMDAlgorithm {
public:
  static vtkBayesianDMD* New();
  vtkTypeMacro(vtkBayesianDMD, vtkDMDAlgorithm);

  // A dmd_bayesian_model.
  vtkSetMacro(Model, int);
  vtkSetMacro(Draws, int);
  vtkSetMacro(Seed, int);

  // Shows the same draws at another level.
  void SetCredibleLevel(double level);

  // For the paired model. ModePrior is a dmd_mode_prior.
  vtkSetMacro(ModePrior, int);
  vtkSetMacro(Chains, int);
  vtkSetMacro(BurnIn, int);
  vtkSetMacro(PriorShape, double);
  vtkSetMacro(PriorRate, double);

private:
  vtkBayesianDMD();

  dmd_status Fit(dmd_context* context, dmd_basis* basis, const dmd_settings& common,
                 dmd_model** model) override;
  void RecordSettings(vtkFieldData* record) const override;

  int Model = 0;
  int Draws = 0;
  int Seed = 0;
  int ModePrior = 0;
  int Chains = 4;
  int BurnIn = 0;
  double PriorShape = 0;
  double PriorRate = 0;
};

#endif
