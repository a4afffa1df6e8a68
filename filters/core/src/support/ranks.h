// Talking to the other ranks, inside dmd_run_collective. On one rank these do nothing.
//
// Each exchange first asks whether any rank has failed. A rank that fails answers that question on its way
// out of dmd_run_collective, so the others fail with it and none is left waiting.
#ifndef DMD_SUPPORT_RANKS_H
#define DMD_SUPPORT_RANKS_H

#include "support/scope.h"

// Fails here if any rank has failed.
void dmd_ranks_check(dmd_scope* scope);

void dmd_ranks_sum(dmd_scope* scope, double* values, size_t count);
void dmd_ranks_maximum(dmd_scope* scope, double* values, size_t count);

// Whether it holds on some rank.
bool dmd_ranks_any(dmd_scope* scope, bool condition);

// From rank 0.
void dmd_ranks_broadcast(dmd_scope* scope, void* bytes, size_t count);

// The bytes that one rank holds, on every rank, in scratch memory.
const void* dmd_bytes_of_rank(dmd_scope* scope, int rank, const void* bytes, size_t* size);

typedef struct dmd_node_share {
  int ranks;   // on the fullest node
  int threads; // for this rank, so that those which have the same cores do not compete for them
} dmd_node_share;

dmd_node_share dmd_share_node(dmd_scope* scope);

#endif
