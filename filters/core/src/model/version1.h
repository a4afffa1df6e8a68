#ifndef DMD_MODEL_VERSION1_H
#define DMD_MODEL_VERSION1_H

#include "model/model.h"
#include "support/archive.h"

// Reads what follows the series in a model of format version 1, into today's parts.
void dmd_read_version1(dmd_archive* archive, dmd_model* model);

#endif
