// Which misfits are outliers, and which belong to the data's own sharp features and heavy tails.
#ifndef DMD_BASIS_OUTLIER_RULE_H
#define DMD_BASIS_OUTLIER_RULE_H

#include "basis/misfits.h"

// No real feature is this many fluctuations off and alone.
enum { DMD_BLATANT_SIZE = 100 };

typedef struct dmd_outlier_rule {
  double least_deviations, least_size;
  size_t largest_cluster;
  bool peaks_only;
} dmd_outlier_rule;

// Collective. From the misfits of a sample of `all_rows` rows.
dmd_outlier_rule dmd_choose_outlier_rule(dmd_scope* scope, const dmd_expectation* expectation,
                                         dmd_matrix sample, size_t all_rows);

static inline bool dmd_is_outlier(const dmd_outlier_rule* rule, const dmd_misfit* misfit) {
  return misfit->deviations >= rule->least_deviations && misfit->size >= rule->least_size &&
         misfit->cluster <= rule->largest_cluster && (misfit->peak || !rule->peaks_only);
}

#endif
