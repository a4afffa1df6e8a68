// The modes that noise drives, in what the lines leave.
#ifndef DMD_IDENTIFY_DRIVEN_H
#define DMD_IDENTIFY_DRIVEN_H

#include "identify/components.h"
#include "identify/smoother.h"

typedef struct dmd_driven {
  dmd_exponents exponents;
  dmd_matrix filtered; // states
  dmd_smoothed smoothed;
  dmd_matrix channels, shapes; // the former are about states shapes^T
  dmd_matrix covariance;       // of the rates, in the order of dmd_shift_exponents
  bool has_mean;
} dmd_driven;

dmd_driven dmd_find_driven(dmd_scope* scope, const dmd_record* record, dmd_driven_search search);

#endif
