#include "analysis/filters.h"

#include "analysis/properties.h"
#include "dmd.h"

#include <string.h>

static int whole(const dmd_method_call* call, const char* name) {
  return (int)dmd_number(call->properties, name);
}

static dmd_status fit_linear(const dmd_method_call* call, dmd_model** model) {
  const dmd_linear_settings settings = {.common = call->common,
                                        .method = (dmd_method)whole(call, "Method"),
                                        .sparsity = dmd_number(call->properties, "Sparsity")};
  return dmd_fit_linear(call->context, call->basis, &settings, model);
}

static dmd_status fit_bayesian(const dmd_method_call* call, dmd_model** model) {
  const dmd_bayesian_settings settings = {.common = call->common,
                                          .model = (dmd_bayesian_model)whole(call, "Model"),
                                          .draws = whole(call, "Draws"),
                                          .seed = (uint64_t)(int64_t)dmd_number(call->properties, "Seed"),
                                          .prior = (dmd_mode_prior)whole(call, "ModePrior"),
                                          .chains = whole(call, "Chains"),
                                          .burn_in = whole(call, "BurnIn"),
                                          .prior_shape = dmd_number(call->properties, "PriorShape"),
                                          .prior_rate = dmd_number(call->properties, "PriorRate")};
  return dmd_fit_bayesian(call->context, call->basis, &settings, model);
}

static dmd_status fit_kernel(const dmd_method_call* call, dmd_model** model) {
  const dmd_kernel_settings settings = {.common = call->common,
                                        .kernel = (dmd_kernel)whole(call, "Kernel"),
                                        .algorithm = (dmd_kernel_algorithm)whole(call, "Algorithm"),
                                        .degree = whole(call, "Degree"),
                                        .bandwidth = dmd_number(call->properties, "Bandwidth"),
                                        .cut = dmd_number(call->properties, "Cut")};
  return dmd_fit_kernel(call->context, call->basis, &settings, model);
}

static dmd_status fit_pod(const dmd_method_call* call, dmd_model** model) {
  return dmd_fit_pod(call->context, call->basis, &call->common, model);
}

static dmd_status fit_spectral(const dmd_method_call* call, dmd_model** model) {
  const dmd_spectral_settings settings = {.common = call->common,
                                          .block_length = dmd_count(call->properties, "BlockLength"),
                                          .overlap = dmd_number(call->properties, "Overlap"),
                                          .credible_level = dmd_number(call->properties, "CredibleLevel"),
                                          .shown_frequency = dmd_number(call->properties, "ShownFrequency"),
                                          .shown_mode = dmd_count(call->properties, "ShownMode")};
  return dmd_fit_spectral(call->context, call->basis, &settings, model);
}

static dmd_status fit_windowed(const dmd_method_call* call, dmd_model** model) {
  const dmd_windowed_settings settings = {.common = call->common,
                                          .window_length = dmd_count(call->properties, "WindowLength"),
                                          .overlap = dmd_number(call->properties, "Overlap"),
                                          .credible_level = dmd_number(call->properties, "CredibleLevel")};
  return dmd_fit_windowed(call->context, call->basis, &settings, model);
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
