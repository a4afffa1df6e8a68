// Hands the flow to ParaView Catalyst as the channel "wake": image data with the cell array U.
#ifndef ADAPTOR_H
#define ADAPTOR_H

#ifdef __cplusplus
extern "C" {
#endif

#include "lattice.h"

typedef struct adaptor adaptor;

// All are collective. adaptor_create returns NULL, and adaptor_process false, if the script fails.
adaptor* adaptor_create(const lattice* flow, const char* script);
bool adaptor_process(adaptor* catalyst, const lattice* flow, int snapshot);
void adaptor_destroy(adaptor* catalyst);

#ifdef __cplusplus
}
#endif

#endif
