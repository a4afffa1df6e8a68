#include "basis/compress.h"

#include "basis/outliers.h"
#include "basis/prepare.h"
#include "support/ranks.h"
#include "support/threads.h"
#include "support/triangular.h"

#include <math.h>
#include <string.h>

enum {
  // Up to here a Gram matrix of all the snapshots costs no more than compressing them.
  FIRST_CAPACITY = 1024,
  // Past here it is too slow, whatever the data, unless the rows are few enough to be gathered.
  MOST_COLUMNS = 3072,
  MOST_GATHERED_ROWS = DMD_MAX_DIRECTIONS,
  // What a solve needs beside the store, in copies of its factor.
  SOLVE_COPIES = 10,
  MOST_DIRECTIONS = 1024,
  LEAST_DIRECTIONS = 48,
  BATCH = 128
};

static size_t slots_per_direction(const dmd_store* store) {
  return store->direction_size / store->value_size;
}

// How many snapshots the store may hold beside its directions, and what forbids more.
static size_t room_for_snapshots(const dmd_sketch* sketch, const dmd_basis_settings* settings,
                                 dmd_limit* limit) {
  const dmd_store* store = &sketch->store;
  const double rows = (double)sketch->weighted_rows;
  const double entries = settings->memory_limit > 0
                             ? (double)settings->memory_limit / (SOLVE_COPIES * sizeof(double))
                             : INFINITY;
  const double affordable = fmax(FIRST_CAPACITY, fmax(sqrt(entries), entries / rows));
  const double quick = rows <= MOST_GATHERED_ROWS ? DMD_MAX_STEPS + 1 : MOST_COLUMNS;
  const size_t columns = dmd_max((size_t)fmin(affordable, quick), 2 * store->directions);
  const size_t slots = store->slot_limit - dmd_store_snapshot_slot(store, 0);
  *limit = slots < columns - store->directions || affordable < quick ? DMD_LIMIT_MEMORY : DMD_LIMIT_SIZE;
  return dmd_min(slots, columns - store->directions);
}

static size_t least_directions(size_t rank) {
  return dmd_max(LEAST_DIRECTIONS, dmd_min(rank, DMD_MAX_RANK) + DMD_SPARE_DIRECTIONS);
}

void dmd_compress_plan(dmd_sketch* sketch, const dmd_basis_settings* settings, size_t affordable_slots) {
  dmd_store* store = &sketch->store;
  sketch->route = settings->directions > 0 || settings->window_steps > 0 ? DMD_ROUTE_DOUBLE : DMD_ROUTE_OPEN;
  if (sketch->few_rows) {
    store->direction_size = store->value_size;
    store->slot_limit = DMD_MAX_STEPS + 1;
    sketch->capacity = settings->window_steps > 0 ? dmd_min(2 * settings->window_steps, store->slot_limit)
                                                  : store->slot_limit;
    return;
  }
  // Directions are doubles, unless memory is so short that having twice as many matters more.
  store->direction_size =
      affordable_slots >= 3 * (size_t)LEAST_DIRECTIONS ? sizeof(double) : store->value_size;
  store->slot_limit = sketch->weighted_rows <= MOST_GATHERED_ROWS
                          ? affordable_slots
                          : dmd_min(affordable_slots, 4 * (size_t)DMD_MAX_DIRECTIONS);
  dmd_limit limit = DMD_LIMIT_NONE;
  const size_t room = room_for_snapshots(sketch, settings, &limit);
  const size_t least_batch = dmd_max(2, store->slot_limit / 4);
  const size_t wished = settings->directions > 0 ? settings->directions
                                                 : dmd_max(dmd_min(MOST_DIRECTIONS, 3 * room / 4),
                                                           least_directions(settings->expected_rank));
  sketch->most_directions = dmd_min(wished, (store->slot_limit - least_batch) / slots_per_direction(store));
  sketch->capacity = dmd_min(settings->directions > 0 ? 2 * settings->directions : FIRST_CAPACITY, room);
  sketch->rank = settings->expected_rank;
  sketch->final_steps = settings->expected_steps <= sketch->capacity ? settings->expected_steps : 0;
  sketch->verbatim = settings->verbatim && settings->directions == 0 && settings->window_steps == 0 &&
                     settings->expected_steps > 0 && settings->expected_steps <= affordable_slots;
  if (sketch->verbatim) {
    store->slot_limit = dmd_max(store->slot_limit, settings->expected_steps);
    sketch->capacity = dmd_max(sketch->capacity, settings->expected_steps);
  }
}

bool dmd_compress_serves_rank(const dmd_sketch* sketch, const dmd_basis_settings* settings, size_t rank) {
  const bool never_tried = sketch->history.count == 0 && sketch->capacity <= FIRST_CAPACITY;
  return never_tried || sketch->few_rows || sketch->verbatim || settings->directions > 0 ||
         least_directions(rank) == least_directions(settings->expected_rank);
}

typedef struct rotation {
  dmd_sketch* sketch;
  dmd_matrix vt; // new directions x (directions + snapshots)
  bool orthonormal;
} rotation;

static void rotate_part(dmd_scope* scope, size_t part, void* arguments) {
  const rotation* self = arguments;
  const dmd_store* store = &self->sketch->store;
  const size_t parts = dmd_sketch_part_count(self->sketch);
  const dmd_matrix buffer = dmd_store_buffer(scope, store, dmd_store_columns(store));
  const dmd_matrix result = dmd_store_buffer(scope, store, self->vt.rows);
  const size_t end = dmd_part_start(store->tile_count, part + 1, parts);
  for (size_t tile = dmd_part_start(store->tile_count, part, parts); tile < end; tile++) {
    const dmd_matrix before =
        dmd_columns(dmd_sketch_load(scope, self->sketch, tile, false, buffer), 1, self->vt.columns);
    const dmd_matrix after = dmd_rows(result, 0, before.rows);
    dmd_gemm(1, before, 'N', self->vt, 'T', 0, after);
    dmd_store_put_directions(store, tile, after);
    if (self->orthonormal) {
      double* dropped = self->sketch->past.dropped_by_row + tile * store->tile_rows;
      dmd_add_squares(dropped, 1, before);
      dmd_add_squares(dropped, -1, after);
    }
  }
}

static void rotate(dmd_scope* scope, rotation request) {
  dmd_sketch* sketch = request.sketch;
  dmd_store_reserve(scope, &sketch->memory, &sketch->store,
                    request.vt.rows * slots_per_direction(&sketch->store));
  dmd_parallel_for(scope, dmd_sketch_part_count(sketch), rotate_part, &request);
  sketch->store.directions = request.vt.rows;
  sketch->store.snapshots = 0;
  sketch->gram_columns = 0;
}

// Weights the directions by their strength within the window, so that the past fades out of the basis.
static void forget_before_window(dmd_scope* scope, dmd_sketch* sketch, size_t window) {
  const dmd_matrix recent =
      dmd_history_expand(scope, &sketch->history, dmd_identity(scope, sketch->store.directions), window);
  const dmd_svd svd = dmd_singular_decomposition(scope, recent);
  dmd_ranks_broadcast(scope, svd.vt.data, svd.vt.rows * svd.vt.columns * sizeof(double));
  rotate(scope, (rotation){sketch, dmd_product(scope, svd.vt, 'N', recent, 'T'), false});
  dmd_arena_release(&sketch->history.memory);
  sketch->history = (dmd_history){0};
  dmd_history_append(scope, &sketch->history, svd.vt);
}

typedef struct choice {
  size_t kept; // 0 = store more snapshots first
  bool loses_structure;
  size_t signal;
} choice;

static choice choose(dmd_scope* scope, const dmd_sketch* sketch, const dmd_basis_settings* settings,
                     const dmd_batch* batch, bool has_room) {
  const size_t columns = batch->rows.columns;
  const size_t signal = dmd_count_signal(batch);
  const size_t ample = dmd_max(least_directions(settings->expected_rank), signal + DMD_SPARE_DIRECTIONS);
  // Where memory is short, a direction of noise is better spent on a longer batch.
  const size_t frugal = dmd_max(signal, settings->expected_rank) + dmd_min(DMD_SPARE_DIRECTIONS, columns / 8);
  const size_t wished = ample <= dmd_min(sketch->most_directions, columns / 2) ? ample
                        : has_room                                             ? SIZE_MAX
                                                                               : frugal;
  if (settings->directions == 0 && wished <= sketch->most_directions &&
      dmd_is_noise_from(scope, batch, wished)) {
    return (choice){dmd_max(wished, 1), false, signal};
  }
  if (settings->directions == 0 && has_room) {
    return (choice){0};
  }
  return (choice){sketch->most_directions, !dmd_is_noise_from(scope, batch, sketch->most_directions), signal};
}

// The leading functions of time. A row that starts late has its reference at another time than the others, so
// its past differs from them by a constant, which takes the place of one that is noise.
static dmd_matrix rotation_for(dmd_scope* scope, const dmd_sketch* sketch, const dmd_batch* batch,
                               choice chosen) {
  const bool any_holes = memchr(sketch->store.holes, 1, sketch->store.tile_count) != NULL;
  const bool with_constant =
      dmd_ranks_any(scope, any_holes || sketch->past.open) && chosen.signal < chosen.kept;
  size_t count =
      dmd_min(batch->rows.rows, chosen.kept - (with_constant && chosen.kept < batch->rows.columns));
  count = batch->norms[0] > 0 ? count : 0;
  const dmd_matrix vt = dmd_zeros(scope, count + 1, batch->rows.columns);
  dmd_assign(vt, dmd_rows(batch->rows, 0, count));
  for (size_t i = 0; i < count; i++) {
    dmd_scale(dmd_rows(vt, i, 1), 1 / batch->norms[i]);
  }
  if (count > 0) {
    dmd_orthonormalize_rows(scope, dmd_rows(vt, 0, count));
  }
  if ((with_constant && count < chosen.kept) || count == 0) {
    const dmd_matrix constant = dmd_sketch_constant(scope, sketch);
    for (int pass = 0; pass < 2; pass++) {
      dmd_remove_span(scope, constant, dmd_rows(vt, 0, count));
    }
    if (dmd_norm(constant) > 1e-9) {
      dmd_add(dmd_rows(vt, count++, 1), 1 / dmd_norm(constant), constant);
    }
  }
  return dmd_shared_copy(scope, &scope->scratch, dmd_rows(vt, 0, count));
}

// A window forgets what was dropped before it.
static void note_dropped(dmd_scope* scope, dmd_sketch* sketch, dmd_matrix dropped, size_t window) {
  dmd_past* past = &sketch->past;
  if (past->dropped_by_row == NULL) {
    past->dropped_by_row = dmd_arena_allocate(scope, &sketch->memory, sketch->store.rows, sizeof(double));
  }
  if (window > 0) {
    const size_t old = sketch->history.steps;
    const size_t steps = dmd_min(window, old + sketch->store.snapshots);
    const size_t forgotten = old + sketch->store.snapshots - steps;
    const dmd_matrix by_step = dmd_history_expand(scope, &sketch->history, dropped, steps);
    double* energies = dmd_arena_allocate(scope, &sketch->memory, steps, sizeof(double));
    for (size_t j = 0; j < steps; j++) {
      energies[j] = pow(dmd_norm(dmd_columns(by_step, j, 1)), 2);
      if (forgotten + j < old) {
        energies[j] += past->dropped_by_step != NULL ? past->dropped_by_step[forgotten + j]
                                                     : past->dropped_energy / (double)past->steps;
      }
    }
    const double staying = dmd_sketch_dropped_energy(sketch, steps);
    dmd_scale(dmd_matrix_view(past->dropped_by_row, sketch->store.rows, 1),
              past->dropped_energy > 0 ? staying / past->dropped_energy : 0);
    past->dropped_energy = staying;
    dmd_arena_free(&sketch->memory, past->dropped_by_step);
    past->dropped_by_step = energies;
  }
  past->dropped_energy += pow(dmd_norm(dropped), 2);
}

static void settle(dmd_scope* scope, dmd_sketch* sketch, size_t snapshots) {
  dmd_past* past = &sketch->past;
  dmd_survey* survey = &sketch->survey;
  past->had_gaps = past->had_gaps || survey->has_gaps;
  past->markers = survey->markers;
  past->largest = fmax(past->largest, fmax(-survey->range.lowest, survey->range.highest));
  dmd_add_wild_values(&past->wild, &sketch->solve.wild);
  sketch->seems_wild = false;
  dmd_gaps_settle(scope, sketch, snapshots);
  dmd_sketch_forget_solve(sketch);
  survey->outdated = false;
}

void dmd_compress(dmd_scope* scope, dmd_sketch* sketch, const dmd_basis_settings* settings,
                  dmd_recent_steps steps, bool* broken) {
  dmd_store* store = &sketch->store;
  sketch->verbatim = sketch->sums_wait = false;
  sketch->final_steps = 0;
  steps.going_on = true;
  dmd_sketch_prepare(scope, sketch, steps, settings->keep_outliers);
  const dmd_matrix factor = dmd_columns(sketch->solve.factor, 1, sketch->solve.factor.columns - 1);
  const dmd_axes axes = dmd_principal_rows(scope, factor);
  const dmd_batch batch = dmd_sketch_batch(sketch, &axes);
  dmd_limit limit = DMD_LIMIT_NONE;
  const size_t room = room_for_snapshots(sketch, settings, &limit);
  const size_t snapshots = store->snapshots;
  choice chosen = choose(scope, sketch, settings, &batch, snapshots < room);
  dmd_ranks_broadcast(scope, &chosen, sizeof chosen);
  if (chosen.kept == 0) {
    sketch->capacity = snapshots < FIRST_CAPACITY ? dmd_min(room, FIRST_CAPACITY) : room;
    return;
  }

  const dmd_matrix vt = rotation_for(scope, sketch, &batch, chosen);
  const dmd_matrix dropped = dmd_copy(scope, factor);
  dmd_remove_span(scope, dropped, vt);
  *broken = true;
  note_dropped(scope, sketch, dropped, settings->window_steps);
  dmd_sketch_mark_steps(sketch, steps);
  // The filling reads the history as it was.
  rotate(scope, (rotation){sketch, vt, true});
  dmd_history_append(scope, &sketch->history, vt);
  settle(scope, sketch, snapshots);
  if (chosen.loses_structure) {
    sketch->past.limit = chosen.kept == settings->directions ? DMD_LIMIT_DIRECTIONS : limit;
    sketch->past.limited_steps = sketch->past.steps;
  }
  if (settings->window_steps > 0 && sketch->history.steps > settings->window_steps) {
    forget_before_window(scope, sketch, settings->window_steps);
  }
  const size_t next_batch = settings->directions > 0 ? settings->directions : dmd_max(BATCH, 2 * vt.rows);
  // Rows that were left open are filled from the next batch alone.
  sketch->capacity = dmd_min(room_for_snapshots(sketch, settings, &limit),
                             dmd_max(next_batch, sketch->past.open ? BATCH / 2 : 0));
  sketch->route = sketch->route == DMD_ROUTE_SINGLE ? DMD_ROUTE_SINGLE : DMD_ROUTE_DOUBLE;
  *broken = false;
}
