// Replacing stored snapshots by their leading directions: an incremental SVD, a batch at a time.
#ifndef DMD_BASIS_COMPRESS_H
#define DMD_BASIS_COMPRESS_H

#include "basis/gaps.h"

// Directions beyond those needed, in which a weak mode can gather strength.
enum { DMD_SPARE_DIRECTIONS = 16 };

// Sets the sketch's limits, given the slots that the memory limit allows.
void dmd_compress_plan(dmd_sketch* sketch, const dmd_basis_settings* settings, size_t affordable_slots);

// Collective. Makes room in a sketch that has reached its capacity: compresses it if that loses only noise or
// if a limit forces it, and otherwise raises the capacity. `broken` is true while a failure would lose steps.
void dmd_compress(dmd_scope* scope, dmd_sketch* sketch, const dmd_basis_settings* settings,
                  dmd_recent_steps steps, bool* broken);

// Whether the compressions so far would have kept the same directions for this expected rank.
bool dmd_compress_serves_rank(const dmd_sketch* sketch, const dmd_basis_settings* settings, size_t rank);

#endif
