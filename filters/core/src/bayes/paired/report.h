// From the sampler's k complex modes to the real eigenvalues and conjugate pairs that a model lists.
#ifndef DMD_BAYES_PAIRED_REPORT_H
#define DMD_BAYES_PAIRED_REPORT_H

#include "bayes/paired/setup.h"
#include "bayes/paired/tally.h"

typedef struct dmd_listed_mode {
  size_t label;
  bool paired;
  double weight; // 2 if it also stands for its conjugate, else 1
} dmd_listed_mode;

typedef struct dmd_listing {
  dmd_tally_summary summary;
  size_t count;
  dmd_listed_mode* modes;
  size_t survivor_count;   // of the k
  dmd_posterior posterior; // the draws and their diagnostics
} dmd_listing;

// Pairs the modes, leaves out those that Sparse has switched off, and diagnoses the rest.
dmd_listing dmd_list_modes(dmd_scope* scope, const dmd_paired_problem* problem, const dmd_chain* reference,
                           const dmd_tally* tallies, size_t chain_count);

// In the series' units, at all its steps. Collective with a per-point prior.
dmd_fit dmd_paired_report(dmd_scope* scope, const dmd_layout* layout, const dmd_series* series,
                          const dmd_paired_setup* setup, const dmd_listing* listing);

#endif
