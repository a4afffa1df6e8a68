// The checkpoint format, described once for writing and reading. A change to it needs a new version, and the
// old versions must still be read.
#ifndef DMD_BASIS_CHECKPOINT_FORMAT_H
#define DMD_BASIS_CHECKPOINT_FORMAT_H

#include "basis/basis.h"
#include "support/archive.h"

void dmd_checkpoint_describe(dmd_archive* archive, dmd_basis* basis);

typedef struct dmd_checkpoint_head {
  uint32_t version;
  uint64_t run; // from version 2 on
} dmd_checkpoint_head;

// Whether the file begins as a checkpoint does.
bool dmd_checkpoint_peek(FILE* file, dmd_checkpoint_head* head);

#endif
