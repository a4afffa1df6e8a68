// Weighted inner products of a store's columns, summed tile by tile.
#ifndef DMD_BASIS_GRAM_H
#define DMD_BASIS_GRAM_H

#include "basis/sketch.h"

typedef struct dmd_gram_pass {
  const dmd_sketch* sketch;
  size_t first, columns;      // the products of columns [0, columns) with [first, columns)
  dmd_matrix transform;       // if it has rows: the products of the columns of A transform instead
  const dmd_reduced* reduced; // or NULL: takes the leading ones of those columns
  size_t tile_stride;         // above 1 for a sample of the tiles
  bool single;                // each tile's products are taken in single precision
  size_t part_count;
  dmd_matrix* parts;
} dmd_gram_pass;

// A pass over the columns that the sketch's Gram matrix lacks.
dmd_gram_pass dmd_gram_plan(dmd_scope* scope, dmd_arena* arena, const dmd_sketch* sketch);
void dmd_gram_sum_part(dmd_scope* scope, size_t part, void* pass);
void dmd_gram_collect(dmd_scope* scope, dmd_sketch* sketch, const dmd_gram_pass* pass);

// The rest is collective, and returns the upper triangle summed over the ranks.

// Brings the sketch's Gram matrix up to date.
dmd_matrix dmd_gram_complete(dmd_scope* scope, dmd_sketch* sketch);

// In double precision, and leaves the sketch as it is. The transform may be empty, and `reduced` NULL.
dmd_matrix dmd_gram_of(dmd_scope* scope, const dmd_sketch* sketch, size_t tile_stride, dmd_matrix transform,
                       const dmd_reduced* reduced);

#endif
