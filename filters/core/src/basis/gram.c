#include "basis/gram.h"

#include "basis/axes.h"
#include "support/ranks.h"
#include "support/threads.h"
#include "support/vectorize.h"

#include <cblas.h>
#include <string.h>

static size_t result_rows(const dmd_gram_pass* pass) {
  return pass->transform.rows > 0 ? pass->transform.columns : pass->columns;
}

static dmd_gram_pass plan(dmd_scope* scope, dmd_arena* arena, const dmd_sketch* sketch, dmd_gram_pass pass) {
  pass.sketch = sketch;
  pass.columns = dmd_store_columns(&sketch->store);
  const size_t rows = result_rows(&pass);
  const size_t columns = rows - pass.first;
  pass.part_count = columns > 0 ? dmd_sketch_parts_for(sketch, pass.columns * columns * pass.tile_stride) : 0;
  pass.parts = dmd_arena_allocate(scope, arena, pass.part_count, sizeof *pass.parts);
  // In one piece, which gets huge pages.
  double* sums = dmd_arena_reserve(scope, arena, pass.part_count * rows * columns, sizeof(double));
  for (size_t part = 0; part < pass.part_count; part++) {
    pass.parts[part] = dmd_matrix_view(sums + part * rows * columns, rows, columns);
  }
  return pass;
}

dmd_gram_pass dmd_gram_plan(dmd_scope* scope, dmd_arena* arena, const dmd_sketch* sketch) {
  return plan(scope, arena, sketch,
              (dmd_gram_pass){.first = sketch->gram_columns,
                              .tile_stride = 1,
                              .single = sketch->route == DMD_ROUTE_SINGLE});
}

DMD_VECTORIZED static void add_floats(double* restrict sums, const float* restrict values, size_t count) {
  for (size_t i = 0; i < count; i++) {
    sums[i] += values[i];
  }
}

// BLAS has no product of floats with doubles.
DMD_VECTORIZED static double exact_product(const double* a, const float* b, size_t count) {
  enum { LANES = 16 };
  double sums[LANES] = {0};
  for (; count >= LANES; count -= LANES, a += LANES, b += LANES) {
    for (size_t i = 0; i < LANES; i++) {
      sums[i] += a[i] * b[i];
    }
  }
  double sum = 0;
  for (size_t i = 0; i < count; i++) {
    sum += a[i] * b[i];
  }
  for (size_t i = 0; i < LANES / 4; i++) {
    sum += (sums[i] + sums[i + 4]) + (sums[i + 8] + sums[i + 12]);
  }
  return sum;
}

// Every snapshot holds the reference, so errors in its products would add up to a false mean.
static void add_products_with_reference(dmd_matrix sums, dmd_float_matrix block, size_t first) {
  double reference[DMD_TILE_ROWS];
  for (size_t i = 0; i < block.rows; i++) {
    reference[i] = block.data[i];
  }
  for (size_t j = 0; j < sums.columns; j++) {
    DMD_AT(sums, 0, j) += exact_product(reference, &DMD_AT(block, 0, first + j), block.rows);
  }
}

// The sum over groups of tiles is in double, so their rounding errors average out as the data's own noise
// does.
static void sum_in_single(dmd_scope* scope, size_t part, const dmd_gram_pass* self) {
  enum { GROUP = 4 };
  const dmd_store* store = &self->sketch->store;
  const dmd_matrix sums = self->parts[part];
  const size_t first = dmd_max(self->first, 1);
  const int old = (int)first - 1;
  const int fresh = (int)dmd_round_up(self->columns - first, DMD_BLAS_BLOCK);
  const int size = old + fresh;
  dmd_float_matrix buffer = dmd_store_float_buffer(scope, store, 1 + (size_t)size);
  memset(&DMD_AT(buffer, 0, self->columns), 0,
         (buffer.columns - self->columns) * buffer.stride * sizeof(float));
  buffer.columns = self->columns;
  float* products = dmd_arena_reserve(scope, &scope->scratch, (size_t)size * (size_t)fresh, sizeof(float));
  const size_t start = dmd_part_start(store->tile_count, part, self->part_count);
  const size_t end = dmd_part_start(store->tile_count, part + 1, self->part_count);
  for (size_t tile = start; tile < end; tile++) {
    const dmd_float_matrix block = dmd_sketch_load_floats(scope, self->sketch, tile, true, buffer);
    add_products_with_reference(sums, block, self->first);
    const size_t place = (tile - start) % GROUP;
    const float kept = place > 0 ? 1 : 0;
    cblas_sgemm(CblasColMajor, CblasTrans, CblasNoTrans, old, fresh, (int)block.rows, 1, &DMD_AT(block, 0, 1),
                (int)block.stride, &DMD_AT(block, 0, first), (int)block.stride, kept, products, size);
    cblas_ssyrk(CblasColMajor, CblasUpper, CblasTrans, fresh, (int)block.rows, 1, &DMD_AT(block, 0, first),
                (int)block.stride, kept, products + old, size);
    for (size_t j = first; j < self->columns && (place + 1 == GROUP || tile + 1 == end); j++) {
      add_floats(&DMD_AT(sums, 1, j - self->first), products + (j - first) * (size_t)size, j);
    }
  }
}

static dmd_matrix transform_tile(dmd_scope* scope, const dmd_gram_pass* self, size_t tile, dmd_matrix buffer,
                                 dmd_matrix result) {
  const dmd_store* store = &self->sketch->store;
  const dmd_matrix block = dmd_sketch_load(scope, self->sketch, tile, self->reduced == NULL, buffer);
  result.rows = block.rows;
  dmd_gemm(1, block, 'N', self->transform, 'N', 0, result);
  if (self->reduced != NULL) {
    for (size_t j = 0; j < self->reduced->functions.rows; j++) {
      dmd_narrow(dmd_reduced_shape(store, self->reduced, tile, j), store->value_size, &DMD_AT(result, 0, j),
                 result.rows);
    }
    dmd_scale_rows(result, store->root_weights + tile * store->tile_rows);
  }
  return result;
}

static void sum_in_double(dmd_scope* scope, size_t part, const dmd_gram_pass* self) {
  const dmd_store* store = &self->sketch->store;
  const dmd_matrix sums = self->parts[part];
  const dmd_matrix buffer = dmd_store_buffer(scope, store, self->columns);
  const dmd_matrix transformed = dmd_store_buffer(scope, store, self->transform.columns);
  const size_t tiles = (store->tile_count + self->tile_stride - 1) / self->tile_stride;
  const size_t end = dmd_part_start(tiles, part + 1, self->part_count);
  for (size_t index = dmd_part_start(tiles, part, self->part_count); index < end; index++) {
    const size_t tile = index * self->tile_stride;
    const dmd_matrix block = self->transform.rows > 0
                                 ? transform_tile(scope, self, tile, buffer, transformed)
                                 : dmd_sketch_load(scope, self->sketch, tile, true, buffer);
    const dmd_matrix fresh = dmd_columns(block, self->first, sums.columns);
    dmd_gemm(1, dmd_columns(block, 0, self->first), 'T', fresh, 'N', 1, dmd_rows(sums, 0, self->first));
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)fresh.columns, (int)fresh.rows, 1, fresh.data,
                (int)fresh.stride, 1, &DMD_AT(sums, self->first, 0), (int)sums.stride);
  }
}

void dmd_gram_sum_part(dmd_scope* scope, size_t part, void* pass) {
  const dmd_gram_pass* self = pass;
  // Fresh pages that are read before they are written fault twice, and stop the other cores.
  memset(self->parts[part].data, 0, self->parts[part].rows * self->parts[part].columns * sizeof(double));
  (self->single ? sum_in_single : sum_in_double)(scope, part, self);
}

static void add_parts(dmd_matrix gram, const dmd_gram_pass* pass) {
  for (size_t part = 0; part < pass->part_count; part++) {
    dmd_add(dmd_columns(gram, pass->first, gram.columns - pass->first), 1, pass->parts[part]);
  }
}

void dmd_gram_collect(dmd_scope* scope, dmd_sketch* sketch, const dmd_gram_pass* pass) {
  if (pass->part_count == 0) {
    return;
  }
  double* sums = dmd_arena_allocate(scope, &sketch->memory, pass->columns * pass->columns, sizeof(double));
  const dmd_matrix gram = dmd_matrix_view(sums, pass->columns, pass->columns);
  if (pass->first > 0) {
    dmd_assign(gram, sketch->gram);
  }
  add_parts(gram, pass);
  dmd_arena_free(&sketch->memory, sketch->gram.data);
  sketch->gram = gram;
  sketch->gram_columns = pass->columns;
}

dmd_matrix dmd_gram_complete(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_mark mark = dmd_scratch_mark(scope);
  dmd_gram_pass pass = dmd_gram_plan(scope, &scope->scratch, sketch);
  dmd_parallel_for(scope, pass.part_count, dmd_gram_sum_part, &pass);
  dmd_gram_collect(scope, sketch, &pass);
  dmd_scratch_rewind(scope, mark);
  const dmd_matrix gram = dmd_copy(scope, sketch->gram);
  dmd_ranks_sum(scope, gram.data, gram.rows * gram.columns);
  return gram;
}

dmd_matrix dmd_gram_of(dmd_scope* scope, const dmd_sketch* sketch, size_t tile_stride, dmd_matrix transform,
                       const dmd_reduced* reduced) {
  dmd_gram_pass pass =
      plan(scope, &scope->scratch, sketch,
           (dmd_gram_pass){.transform = transform, .reduced = reduced, .tile_stride = tile_stride});
  dmd_parallel_for(scope, pass.part_count, dmd_gram_sum_part, &pass);
  const dmd_matrix gram = dmd_zeros(scope, result_rows(&pass), result_rows(&pass));
  add_parts(gram, &pass);
  dmd_ranks_sum(scope, gram.data, gram.rows * gram.columns);
  return gram;
}
