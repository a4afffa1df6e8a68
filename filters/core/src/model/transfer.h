// The pieces of a saved model. Each call writes its argument, or reads into the arena, and returns the value
// either way.
#ifndef DMD_MODEL_TRANSFER_H
#define DMD_MODEL_TRANSFER_H

#include "support/archive.h"
#include "support/matrix.h"

// A count of things that take at least a byte each, so that a damaged one allocates little.
void dmd_transfer_count(dmd_archive* archive, size_t* count, size_t most);
void dmd_transfer_flag(dmd_archive* archive, bool* flag);
void dmd_transfer_number(dmd_archive* archive, double* number);

// Memory for items that are transferred one by one.
void* dmd_transfer_room(dmd_archive* archive, dmd_arena* arena, void* items, size_t count, size_t size);

const char* dmd_transfer_text(dmd_archive* archive, dmd_arena* arena, const char* text);
const char** dmd_transfer_texts(dmd_archive* archive, dmd_arena* arena, const char** texts, size_t count);
size_t* dmd_transfer_sizes(dmd_archive* archive, dmd_arena* arena, size_t* sizes, size_t count);
dmd_matrix dmd_transfer_matrix(dmd_archive* archive, dmd_arena* arena, dmd_matrix a);
dmd_cmatrix dmd_transfer_cmatrix(dmd_archive* archive, dmd_arena* arena, dmd_cmatrix a);

#endif
