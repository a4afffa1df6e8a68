#include "vtkBayesianDMD.h"

#include "DMDRecords.h"

#include <dmd/bayesian.h>
#include <vtkObjectFactory.h>

vtkStandardNewMacro(vtkBayesianDMD);

vtkBayesianDMD::vtkBayesianDMD() : vtkDMDAlgorithm(/*draws=*/true) {
  this->View.credible_level = 0.95;
}

void vtkBayesianDMD::SetCredibleLevel(double level) {
  this->SetViewSetting(this->View.credible_level, level);
}

dmd_status vtkBayesianDMD::Fit(dmd_context* context, dmd_basis* basis, const dmd_settings& common,
                               dmd_model** model) {
  const dmd_bayesian_settings settings{common,
                                       static_cast<dmd_bayesian_model>(this->Model),
                                       this->Draws,
                                       static_cast<uint64_t>(this->Seed),
                                       static_cast<dmd_mode_prior>(this->ModePrior),
                                       this->Chains,
                                       this->BurnIn,
                                       this->PriorShape,
                                       this->PriorRate};
  return dmd_fit_bayesian(context, basis, &settings, model);
}

void vtkBayesianDMD::RecordSettings(vtkFieldData* record) const {
  dmd::recordChoice(record, "Model", this->Model, {"State Space", "Paired"});
  dmd::recordNumbers(record, "CredibleLevel", {this->View.credible_level});
  dmd::recordNumbers(record, "Draws", {static_cast<double>(this->Draws)});
  dmd::recordNumbers(record, "Seed", {static_cast<double>(this->Seed)});
  if (this->Model == DMD_MODEL_PAIRED) {
    dmd::recordChoice(record, "ModePrior", this->ModePrior, {"Per Mode", "Per Point", "Sparse"});
    dmd::recordNumbers(record, "PriorShape", {this->PriorShape});
    dmd::recordNumbers(record, "PriorRate", {this->PriorRate});
  }
}
