#include "support/ranks.h"

#include "support/blas.h"
#include "support/matrix.h"

void dmd_ranks_check(dmd_scope* scope) {
  const dmd_status status = dmd_context_agree(scope->context, DMD_OK);
  if (status != DMD_OK) {
    scope->failure_agreed = true;
    dmd_fail(scope, status, "%s", scope->context->message);
  }
}

static bool exchange_needed(dmd_scope* scope, size_t count) {
  if (scope->context->ranks.size <= 1 || count == 0) {
    return false;
  }
  dmd_ranks_check(scope);
  return true;
}

void dmd_ranks_sum(dmd_scope* scope, double* values, size_t count) {
  if (exchange_needed(scope, count)) {
    scope->context->ranks.sum(scope->context->ranks.user, values, count);
  }
}

void dmd_ranks_maximum(dmd_scope* scope, double* values, size_t count) {
  if (exchange_needed(scope, count)) {
    scope->context->ranks.maximum(scope->context->ranks.user, values, count);
  }
}

bool dmd_ranks_any(dmd_scope* scope, bool condition) {
  double flag = condition;
  dmd_ranks_maximum(scope, &flag, 1);
  return flag > 0;
}

void dmd_ranks_broadcast(dmd_scope* scope, void* bytes, size_t count) {
  if (exchange_needed(scope, count)) {
    scope->context->ranks.broadcast(scope->context->ranks.user, bytes, count, 0);
  }
}

const void* dmd_bytes_of_rank(dmd_scope* scope, int rank, const void* bytes, size_t* size) {
  const dmd_ranks* ranks = &scope->context->ranks;
  if (exchange_needed(scope, sizeof *size)) {
    ranks->broadcast(ranks->user, size, sizeof *size, rank);
  }
  void* copy = rank == ranks->rank ? dmd_arena_copy(scope, &scope->scratch, bytes, *size, 1)
                                   : dmd_allocate(scope, *size, 1);
  if (exchange_needed(scope, *size)) {
    ranks->broadcast(ranks->user, copy, *size, rank);
  }
  return copy;
}

dmd_node_share dmd_share_node(dmd_scope* scope) {
  const size_t size = dmd_max((size_t)scope->context->ranks.size, 1);
  const dmd_placement own = dmd_find_placement();
  double* nodes = DMD_NEW(scope, double, 2 * size);
  double* core_sets = nodes + size;
  nodes[scope->context->ranks.rank] = own.node;
  core_sets[scope->context->ranks.rank] = own.core_set;
  dmd_ranks_sum(scope, nodes, 2 * size);
  double neighbours = 0;
  size_t rivals = 0;
  for (size_t rank = 0; rank < size; rank++) {
    neighbours += nodes[rank] == own.node;
    rivals += nodes[rank] == own.node && core_sets[rank] == own.core_set;
  }
  dmd_ranks_maximum(scope, &neighbours, 1);
  const size_t cores = dmd_max((size_t)own.cores / dmd_max(rivals, 1), 1);
  return (dmd_node_share){(int)neighbours, (int)dmd_min(cores, (size_t)dmd_default_threads())};
}
