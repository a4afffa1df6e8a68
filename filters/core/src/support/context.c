#include "dmd/context.h"

#include <stdlib.h>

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

void dmd_free(void* memory) {
  free(memory);
}

const char* dmd_version(void) {
  return DMD_VERSION;
}
