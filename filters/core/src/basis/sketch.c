#include "basis/sketch.h"

#include "basis/axes.h"
#include "basis/fill.h"
#include "basis/patches.h"
#include "support/ranks.h"
#include "support/threads.h"
#include "support/vectorize.h"

#include <math.h>

// A row that lacked most of the compressed steps, and has nothing in the directions, has an unknown past.
static void mark_unknown_pasts(const dmd_sketch* sketch, size_t tile, dmd_matrix directions) {
  for (size_t i = 0; i < directions.rows && directions.columns > 0 && sketch->past.absences != NULL; i++) {
    const size_t absences = sketch->past.absences[tile * sketch->store.tile_rows + i];
    if (2 * absences > sketch->past.steps && dmd_norm(dmd_rows(directions, i, 1)) == 0) {
      for (size_t j = 0; j < directions.columns; j++) {
        DMD_AT(directions, i, j) = NAN;
      }
    }
  }
}

dmd_matrix dmd_sketch_load_gaps(const dmd_sketch* sketch, size_t tile, bool weighted, dmd_matrix buffer) {
  const dmd_matrix block = dmd_rows(buffer, 0, dmd_store_tile_rows(&sketch->store, tile));
  dmd_store_load(&sketch->store, tile, weighted, true, block);
  mark_unknown_pasts(sketch, tile, dmd_columns(block, 1, sketch->store.directions));
  return block;
}

static bool needs_filling(const dmd_sketch* sketch, size_t tile) {
  return sketch->solve.filling.rows > 0 && (sketch->store.holes[tile] || sketch->past.absences != NULL);
}

dmd_matrix dmd_sketch_load(dmd_scope* scope, const dmd_sketch* sketch, size_t tile, bool weighted,
                           dmd_matrix buffer) {
  const dmd_store* store = &sketch->store;
  const dmd_matrix block = dmd_rows(buffer, 0, dmd_store_tile_rows(store, tile));
  if (needs_filling(sketch, tile)) {
    dmd_sketch_load_gaps(sketch, tile, weighted, buffer);
    dmd_fill_gaps(scope, sketch->solve.filling, dmd_columns(block, 1, block.columns - 1),
                  store->reference + tile * store->tile_rows);
  } else {
    dmd_store_load(store, tile, weighted, false, block);
  }
  return block;
}

dmd_float_matrix dmd_sketch_load_floats(dmd_scope* scope, const dmd_sketch* sketch, size_t tile,
                                        bool weighted, dmd_float_matrix buffer) {
  const dmd_store* store = &sketch->store;
  buffer.rows = dmd_store_tile_rows(store, tile);
  const bool has_gaps = needs_filling(sketch, tile);
  if (store->directions == 0 && (has_gaps || (store->hidden == NULL && store->left_out == NULL))) {
    dmd_store_load_floats(store, tile, weighted, buffer);
    if (has_gaps) {
      dmd_patch_tile(scope, sketch, tile, weighted, buffer);
    }
    return buffer;
  }
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix block =
      dmd_sketch_load(scope, sketch, tile, weighted, dmd_store_buffer(scope, store, buffer.columns));
  for (size_t j = 0; j < block.columns; j++) {
    dmd_narrow(&DMD_AT(buffer, 0, j), sizeof(float), &DMD_AT(block, 0, j), block.rows);
  }
  dmd_scratch_rewind(scope, mark);
  return buffer;
}

typedef struct visiting {
  const dmd_sketch* sketch;
  size_t parts;
  dmd_tile_visitor* visit;
  const void* arguments;
} visiting;

static void visit_part(dmd_scope* scope, size_t part, void* arguments) {
  const visiting* self = arguments;
  const dmd_store* store = &self->sketch->store;
  const dmd_matrix buffer = dmd_store_buffer(scope, store, dmd_store_columns(store));
  const size_t end = dmd_part_start(store->tile_count, part + 1, self->parts);
  const dmd_mark mark = dmd_scratch_mark(scope);
  for (size_t tile = dmd_part_start(store->tile_count, part, self->parts); tile < end; tile++) {
    self->visit(scope, part, tile, dmd_sketch_load(scope, self->sketch, tile, true, buffer), self->arguments);
    dmd_scratch_rewind(scope, mark);
    dmd_progress(scope, (double)tile / (double)store->tile_count);
  }
}

void dmd_sketch_visit(dmd_scope* scope, const dmd_sketch* sketch, size_t parts, dmd_tile_visitor* visit,
                      const void* arguments) {
  dmd_parallel_for(scope, parts, visit_part, &(visiting){sketch, parts, visit, arguments});
}

typedef struct summing {
  dmd_tile_term* add;
  const void* arguments;
  dmd_matrix parts; // a column of sums for each
} summing;

static void add_term(dmd_scope* scope, size_t part, size_t tile, dmd_matrix block, const void* arguments) {
  const summing* self = arguments;
  self->add(scope, tile, block, &DMD_AT(self->parts, 0, part), self->arguments);
}

double* dmd_sketch_sum(dmd_scope* scope, const dmd_sketch* sketch, size_t count, dmd_tile_term* add,
                       const void* arguments) {
  double* sums = DMD_NEW(scope, double, count);
  const dmd_mark mark = dmd_scratch_mark(scope);
  const summing self = {add, arguments, dmd_zeros(scope, count, dmd_sketch_parts_for(sketch, count))};
  dmd_sketch_visit(scope, sketch, self.parts.columns, add_term, &self);
  for (size_t part = 0; part < self.parts.columns; part++) {
    dmd_add(dmd_matrix_view(sums, count, 1), 1, dmd_columns(self.parts, part, 1));
  }
  dmd_scratch_rewind(scope, mark);
  dmd_ranks_sum(scope, sums, count);
  return sums;
}

DMD_VECTORIZED static void add_signed_rows(dmd_scope* scope, size_t tile, dmd_matrix block,
                                           double* restrict sums, const void* arguments) {
  (void)scope;
  const double* signs = (const double*)arguments + tile;
  for (size_t j = 0; j < block.columns; j++, sums += DMD_TILE_ROWS) {
    for (size_t i = 0; i < block.rows; i++) {
      sums[i] += signs[i] * DMD_AT(block, i, j);
    }
  }
}

dmd_matrix dmd_sketch_signed_sum(dmd_scope* scope, const dmd_sketch* sketch) {
  const size_t columns = dmd_store_columns(&sketch->store);
  // A sign for each row, since the rows of a smooth field's tile all say the same.
  const dmd_matrix signs = dmd_random_signs(scope, sketch->store.tile_count + DMD_TILE_ROWS, 1);
  return dmd_matrix_view(dmd_sketch_sum(scope, sketch, DMD_TILE_ROWS * columns, add_signed_rows, signs.data),
                         DMD_TILE_ROWS, columns);
}

// The rows that are chosen, from all ranks in turn.
static dmd_matrix gather(dmd_scope* scope, const dmd_sketch* sketch, const bool* chosen, bool filled) {
  const dmd_store* store = &sketch->store;
  const dmd_ranks* ranks = &scope->context->ranks;
  const size_t rank_count = dmd_max((size_t)ranks->size, 1);
  double* counts = DMD_NEW(scope, double, rank_count);
  for (size_t i = 0; i < store->rows; i++) {
    counts[ranks->rank] += chosen[i];
  }
  dmd_ranks_sum(scope, counts, rank_count);
  size_t row = 0;
  size_t total = 0;
  for (size_t rank = 0; rank < rank_count; total += (size_t)counts[rank++]) {
    row = rank == (size_t)ranks->rank ? total : row;
  }
  const dmd_matrix rows = dmd_zeros(scope, total, dmd_store_columns(store));
  const dmd_mark mark = dmd_scratch_mark(scope);
  const dmd_matrix buffer = dmd_store_buffer(scope, store, rows.columns);
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    size_t kept[DMD_TILE_ROWS] = {0};
    size_t count = 0;
    for (size_t i = 0; i < dmd_store_tile_rows(store, tile); i++) {
      kept[count] = i;
      count += chosen[tile * store->tile_rows + i];
    }
    if (count == 0) {
      continue;
    }
    const dmd_matrix block = filled ? dmd_sketch_load(scope, sketch, tile, true, buffer)
                                    : dmd_sketch_load_gaps(sketch, tile, false, buffer);
    for (size_t j = 0; j < rows.columns; j++) {
      for (size_t i = 0; i < count; i++) {
        DMD_AT(rows, row + i, j) = DMD_AT(block, kept[i], j);
      }
    }
    row += count;
  }
  dmd_scratch_rewind(scope, mark);
  dmd_ranks_sum(scope, rows.data, rows.rows * rows.columns);
  return rows;
}

dmd_matrix dmd_sketch_gather(dmd_scope* scope, const dmd_sketch* sketch) {
  bool* chosen = DMD_NEW(scope, bool, sketch->store.rows);
  for (size_t i = 0; i < sketch->store.rows; i++) {
    chosen[i] = sketch->store.root_weights[i] > 0;
  }
  return gather(scope, sketch, chosen, true);
}

dmd_matrix dmd_sketch_sample(dmd_scope* scope, const dmd_sketch* sketch, double share) {
  enum { STRIP = 8, PLACES = 1 << 30 };
  const dmd_store* store = &sketch->store;
  bool* chosen = DMD_NEW(scope, bool, store->rows);
  for (size_t i = 0, place = sketch->first_row; i<store->rows; place += store->root_weights[i++]> 0) {
    chosen[i] = (double)dmd_sample_place(place / (STRIP * sketch->components), 0, PLACES) < share * PLACES &&
                store->root_weights[i] > 0 && !isnan(store->reference[i]) &&
                (sketch->repeated == NULL || !sketch->repeated[i]);
  }
  const dmd_matrix rows = gather(scope, sketch, chosen, false);
  return dmd_columns(rows, 1, rows.columns - 1);
}

dmd_matrix dmd_sketch_constant(dmd_scope* scope, const dmd_sketch* sketch) {
  const dmd_matrix ones = dmd_zeros(scope, sketch->history.steps + sketch->store.snapshots, 1);
  for (size_t j = 0; j < ones.rows; j++) {
    ones.data[j] = 1;
  }
  const dmd_matrix constant = dmd_history_contract(scope, &sketch->history, sketch->store.snapshots, ones);
  dmd_scale(constant, 1 / dmd_norm(constant));
  return dmd_matrix_view(constant.data, 1, constant.rows);
}

double dmd_sketch_dropped_energy(const dmd_sketch* sketch, size_t steps) {
  const dmd_past* past = &sketch->past;
  const size_t compressed = dmd_min(steps - dmd_min(steps, sketch->store.snapshots), sketch->history.steps);
  if (past->dropped_by_step == NULL) {
    return past->dropped_energy * (double)compressed / (double)dmd_max(past->steps, 1);
  }
  double energy = 0;
  for (size_t j = sketch->history.steps - compressed; j < sketch->history.steps; j++) {
    energy += past->dropped_by_step[j];
  }
  return energy;
}

void dmd_sketch_forget_solve(dmd_sketch* sketch) {
  dmd_store* store = &sketch->store;
  if (sketch->solve.memory.newest == NULL) {
    return;
  }
  if (store->hidden != NULL || store->left_out != NULL) {
    sketch->survey.outdated = true;
  }
  if (sketch->survey.outdated || sketch->solve.filling.rows > 0) {
    sketch->gram_columns = 0;
  }
  store->hidden = NULL;
  store->left_out = NULL;
  dmd_arena_release(&sketch->solve.memory);
  sketch->solve = (dmd_solve){0};
}

void dmd_sketch_release(dmd_sketch* sketch) {
  dmd_arena_release(&sketch->solve.memory);
  dmd_arena_release(&sketch->history.memory);
  dmd_arena_release(&sketch->memory);
}

size_t dmd_sketch_part_count(const dmd_sketch* sketch) {
  enum { LEAST_TILES = 8, MOST_PARTS = 128 };
  return dmd_min(MOST_PARTS, sketch->store.tile_count / LEAST_TILES + 1);
}

size_t dmd_sketch_parts_for(const dmd_sketch* sketch, size_t sums) {
  const size_t affordable = sketch->store.rows * dmd_store_columns(&sketch->store) / (64 * dmd_max(sums, 1));
  // An even number, so that two cores get equal shares.
  return dmd_min(dmd_sketch_part_count(sketch), dmd_max(2, affordable - affordable % 2));
}
