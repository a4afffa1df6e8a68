#include "analysis/filters.h"

#include "analysis/properties.h"
#include "dmd.h"

#include <string.h>

static int whole(const dmd_task* task, const char* name) {
  return (int)dmd_number(task->properties, name);
}

static dmd_status fit_linear(const dmd_task* task, dmd_model** model) {
  const dmd_linear_settings settings = {.common = task->common,
                                        .method = (dmd_method)whole(task, "Method"),
                                        .sparsity = dmd_number(task->properties, "Sparsity")};
  return dmd_fit_linear(task->context, task->basis, &settings, model);
}

static dmd_status fit_bayesian(const dmd_task* task, dmd_model** model) {
  const dmd_bayesian_settings settings = {.common = task->common,
                                          .model = (dmd_bayesian_model)whole(task, "Model"),
                                          .draws = whole(task, "Draws"),
                                          .seed = (uint64_t)(int64_t)dmd_number(task->properties, "Seed"),
                                          .prior = (dmd_mode_prior)whole(task, "ModePrior"),
                                          .chains = whole(task, "Chains"),
                                          .burn_in = whole(task, "BurnIn"),
                                          .prior_shape = dmd_number(task->properties, "PriorShape"),
                                          .prior_rate = dmd_number(task->properties, "PriorRate")};
  return dmd_fit_bayesian(task->context, task->basis, &settings, model);
}

static dmd_status fit_kernel(const dmd_task* task, dmd_model** model) {
  const dmd_kernel_settings settings = {.common = task->common,
                                        .kernel = (dmd_kernel)whole(task, "Kernel"),
                                        .algorithm = (dmd_kernel_algorithm)whole(task, "Algorithm"),
                                        .degree = whole(task, "Degree"),
                                        .bandwidth = dmd_number(task->properties, "Bandwidth"),
                                        .cut = dmd_number(task->properties, "Cut")};
  return dmd_fit_kernel(task->context, task->basis, &settings, model);
}

static dmd_status fit_pod(const dmd_task* task, dmd_model** model) {
  return dmd_fit_pod(task->context, task->basis, &task->common, model);
}

static dmd_status fit_spectral(const dmd_task* task, dmd_model** model) {
  const dmd_spectral_settings settings = {.common = task->common,
                                          .block_length = dmd_count(task->properties, "BlockLength"),
                                          .overlap = dmd_number(task->properties, "Overlap"),
                                          .credible_level = dmd_number(task->properties, "CredibleLevel"),
                                          .shown_frequency = dmd_number(task->properties, "ShownFrequency"),
                                          .shown_mode = dmd_count(task->properties, "ShownMode")};
  return dmd_fit_spectral(task->context, task->basis, &settings, model);
}

static dmd_status fit_windowed(const dmd_task* task, dmd_model** model) {
  const dmd_windowed_settings settings = {.common = task->common,
                                          .window_length = dmd_count(task->properties, "WindowLength"),
                                          .overlap = dmd_number(task->properties, "Overlap"),
                                          .credible_level = dmd_number(task->properties, "CredibleLevel")};
  return dmd_fit_windowed(task->context, task->basis, &settings, model);
}

#define DYNAMIC_GROUPS (DMD_GROUP_SERIES | DMD_GROUP_DYNAMICS)
#define DYNAMIC_PORTS "Modes", "Eigenvalues", "Spectrum", "Dynamics", "Singular Values"

static const dmd_filter table[] = {
    {.name = "DynamicModeDecomposition",
     .groups = DYNAMIC_GROUPS | DMD_GROUP_LINEAR,
     .inputs = {"Input", "Control"},
     .ports = {DYNAMIC_PORTS, "Power Spectrum"},
     .fit = fit_linear},
    {.name = "BayesianDMD",
     .groups = DYNAMIC_GROUPS | DMD_GROUP_BAYESIAN,
     .inputs = {"Input", "Control"},
     .ports = {DYNAMIC_PORTS, "Draws", "Power Spectrum"},
     .fit = fit_bayesian},
    {.name = "KernelDMD",
     .groups = DYNAMIC_GROUPS | DMD_GROUP_KERNEL,
     .inputs = {"Input"},
     .ports = {DYNAMIC_PORTS, "Power Spectrum"},
     .fit = fit_kernel},
    {.name = "ProperOrthogonalDecomposition",
     .groups = DMD_GROUP_SERIES | DMD_GROUP_POD,
     .inputs = {"Input"},
     .ports = {"Modes", "Energies", "Dynamics", "Singular Values"},
     .fit = fit_pod},
    {.name = "SpectralPOD",
     .groups = DMD_GROUP_SERIES | DMD_GROUP_SPECTRAL,
     .inputs = {"Input"},
     .ports = {"Modes", "Modal Power", "Power Spectrum"},
     .fit = fit_spectral,
     .verbatim = true,
     .fits_shown_mode = true},
    {.name = "WindowedDMD",
     .groups = DMD_GROUP_SERIES | DMD_GROUP_WINDOWED,
     .inputs = {"Input"},
     .ports = {"Modes", "Eigenvalues", "Tracks", "Windows"},
     .fit = fit_windowed,
     .shown_group = dmd_window_at,
     .timed = true,
     .leading_mode = dmd_window_leading_mode},
    {.name = "DMDReconstruction",
     .groups = DMD_GROUP_RECONSTRUCTION,
     .inputs = {"Input", "InitialCondition", "Control"},
     .ports = {"Output"}},
};

const char* dmd_filter_name(size_t index) {
  return index < sizeof table / sizeof *table ? table[index].name : NULL;
}

const dmd_filter* dmd_find_filter(const char* name) {
  for (size_t index = 0; dmd_filter_name(index) != NULL; index++) {
    if (strcmp(table[index].name, name) == 0) {
      return &table[index];
    }
  }
  return NULL;
}

const char* dmd_filter_port(const char* filter, size_t index) {
  const dmd_filter* found = dmd_find_filter(filter);
  return found != NULL && index < DMD_MOST_PORTS ? found->ports[index] : NULL;
}

const char* dmd_filter_input(const char* filter, size_t index) {
  const dmd_filter* found = dmd_find_filter(filter);
  return found != NULL && index < DMD_MOST_INPUTS ? found->inputs[index] : NULL;
}

const dmd_property* dmd_filter_property(const char* filter, size_t index) {
  const dmd_filter* found = dmd_find_filter(filter);
  return found != NULL ? dmd_group_property(found->groups, index) : NULL;
}
