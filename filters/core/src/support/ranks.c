#include "support/ranks.h"

dmd_status dmd_context_agree(dmd_context* context, dmd_status status) {
  const dmd_ranks* ranks = &context->ranks;
  if (ranks->size <= 1) {
    return status;
  }
  // One number carries the worst status and the first rank that has it.
  double worst = (double)status * ranks->size + (ranks->size - 1 - ranks->rank);
  ranks->maximum(ranks->user, &worst, 1);
  const dmd_status agreed = (dmd_status)((long)worst / ranks->size);
  if (agreed != DMD_OK) {
    const int root = ranks->size - 1 - (int)((long)worst % ranks->size);
    ranks->broadcast(ranks->user, context->message, DMD_MESSAGE_SIZE, root);
  }
  return agreed;
}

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
