// Copying a snapshot into a store, and noticing whether it lacks data in new places.
#ifndef DMD_BASIS_INTAKE_H
#define DMD_BASIS_INTAKE_H

#include "basis/sketch.h"

typedef struct dmd_intake {
  const dmd_basis_settings* settings;
  const dmd_sketch* sketch;
  size_t step; // for messages
  double time;
  bool has_data;     // somewhere in the fit
  bool mask_changed; // the places without data are not just those that never had any
  dmd_range range;   // so far, but for the known markers
} dmd_intake;

// Writes a piece to the slot after the last snapshot, and leaves the sketch as it was.
void dmd_intake_piece(dmd_scope* scope, dmd_intake* intake, const dmd_values* values, size_t first_row,
                      size_t rows);

#endif
