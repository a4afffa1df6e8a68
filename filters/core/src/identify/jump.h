// A level that moves at one step and stays, as after a sensor is moved or a solver restarted. Slow modes
// draw it, each at a rate that seems to hold.
#ifndef DMD_IDENTIFY_JUMP_H
#define DMD_IDENTIFY_JUMP_H

#include "identify/clock.h"

typedef struct dmd_jump {
  size_t step;       // the first at the new level
  double deviations; // 0 if the series has no two levels
} dmd_jump;

// The means of `data`, which has a column for each step, over the blocks in which levels are sought.
dmd_matrix dmd_block_means(dmd_scope* scope, dmd_matrix data);

// In the data's part along a column `shape`. The record is one run.
dmd_jump dmd_find_jump(dmd_scope* scope, const dmd_clock* clock, dmd_matrix data, dmd_matrix block_means,
                       dmd_matrix shape);

#endif
