// Finds the points, or the cell centres, that lie in more than one block or on more than one rank.
#ifndef DMD_INPUT_SHARED_PLACES_H
#define DMD_INPUT_SHARED_PLACES_H

#include "input/flags.h"

// The elements of one block.
typedef struct dmd_weighed {
  const dmd_marked_block* block;
  double* weights;
  dmd_flags owned;
  unsigned char* repeated; // as in dmd_piece
} dmd_weighed;

// One block's copy of a place.
typedef struct dmd_place_copy {
  uint32_t place[3];
  uint32_t ghost;
  int32_t rank;
  uint32_t block; // in the list that its rank gave
  uint64_t element;
  double weight;
} dmd_place_copy;

// Collective. For each of this rank's places that another block may share, the copies of all ranks: ordered
// by place, rank, block and element. Ghosts of weight 0 are left out.
dmd_place_copy* dmd_shared_places(dmd_scope* scope, const dmd_weighed* blocks, size_t block_count,
                                  dmd_association association, size_t* count);

#endif
