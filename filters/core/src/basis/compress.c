#include "basis/compress.h"

#include "basis/gaps.h"
#include "basis/spectrum.h"
#include "support/decompose.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

enum {
  // Up to here a Gram matrix of all the snapshots is the cheapest way, and it loses nothing.
  FIRST_CAPACITY = 320,
  // Past here it is too slow, whatever the data.
  MOST_SNAPSHOTS = 1536,
  MOST_DIRECTIONS = 256,
  LEAST_DIRECTIONS = 48,
  // Directions beyond those needed, in which a weak mode can gather strength.
  SPARE_DIRECTIONS = 16,
  BATCH = 128
};

static size_t slots_per_direction(const dmd_store* store) {
  return store->direction_size / store->value_size;
}

static size_t room_for_snapshots(const dmd_store* store) {
  return dmd_min(store->slot_limit - dmd_store_snapshot_slot(store, 0),
                 dmd_max(MOST_SNAPSHOTS, 2 * store->directions));
}

void dmd_compress_plan(dmd_sketch* sketch, const dmd_basis_settings* settings, size_t affordable_slots) {
  dmd_store* store = &sketch->store;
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
  store->slot_limit = dmd_min(affordable_slots, 4 * (size_t)DMD_MAX_DIRECTIONS);
  const size_t least_batch = dmd_max(2, store->slot_limit / 4);
  const size_t wished = settings->directions > 0
                            ? settings->directions
                            : dmd_max(MOST_DIRECTIONS, settings->expected_rank + SPARE_DIRECTIONS);
  sketch->most_directions = dmd_min(wished, (store->slot_limit - least_batch) / slots_per_direction(store));
  sketch->capacity = dmd_min(settings->directions > 0 ? 2 * settings->directions : FIRST_CAPACITY,
                             room_for_snapshots(store));
  sketch->verbatim = settings->verbatim && settings->directions == 0 && settings->window_steps == 0 &&
                     settings->expected_steps > 0 && settings->expected_steps <= affordable_slots;
  if (sketch->verbatim) {
    store->slot_limit = dmd_max(store->slot_limit, settings->expected_steps);
    sketch->capacity = dmd_max(sketch->capacity, settings->expected_steps);
  }
}

static size_t least_directions(size_t rank) {
  return dmd_max(LEAST_DIRECTIONS, dmd_min(rank, DMD_MAX_RANK) + SPARE_DIRECTIONS);
}

bool dmd_compress_serves_rank(const dmd_sketch* sketch, const dmd_basis_settings* settings, size_t rank) {
  return sketch->history.count == 0 || settings->directions > 0 ||
         least_directions(rank) == least_directions(settings->expected_rank);
}

typedef struct verdict {
  size_t signal;      // directions above the noise
  bool rest_is_noise; // white, or rounding
} verdict;

static double rounding_of(const dmd_spectrum* spectrum, const dmd_sketch* sketch) {
  return fmax(sketch->precision, 1e-13) * spectrum->values[0];
}

// Whether the values from `first` on are rounding, or as level as those of white noise, whose largest is
// about 1 + sqrt(aspect) times its median.
static bool is_noise_from(const dmd_spectrum* spectrum, const dmd_sketch* sketch, size_t first) {
  const size_t count = dmd_min(spectrum->resolved, sketch->distinct_rows);
  if (first >= count || spectrum->values[first] <= rounding_of(spectrum, sketch)) {
    return true;
  }
  const double aspect = (double)sketch->store.snapshots / (double)sketch->distinct_rows;
  return first + 1 < count &&
         spectrum->values[first] <= 1.1 * (1 + sqrt(aspect)) * spectrum->values[(first + count) / 2];
}

static verdict judge(const dmd_spectrum* spectrum, const dmd_sketch* sketch, size_t steps) {
  const size_t old = dmd_min(sketch->store.directions, sketch->distinct_rows - 1);
  const size_t fresh = dmd_min(sketch->store.snapshots, sketch->distinct_rows - old);
  const double* values = spectrum->values + old;
  const double root_rows = sqrt((double)sketch->distinct_rows);
  // Noise gathers in any direction that is kept, so the threshold grows with the steps seen.
  const double noise = dmd_white_noise_ceiling(values, sketch->distinct_rows - old, sketch->store.snapshots) *
                       (root_rows + sqrt((double)steps)) / (root_rows + sqrt((double)fresh));

  return (verdict){
      dmd_count_above(spectrum->values, spectrum->resolved, fmax(noise, rounding_of(spectrum, sketch))),
      is_noise_from(spectrum, sketch, old + fresh / 4)};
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
      double* dropped = self->sketch->dropped_by_row + tile * store->tile_rows;
      dmd_add_squares(dropped, 1, before);
      dmd_add_squares(dropped, -1, after);
    }
  }
}

static void rotate(dmd_scope* scope, dmd_basis* basis, rotation request) {
  dmd_sketch* sketch = request.sketch;
  dmd_store_reserve(scope, &basis->memory, &sketch->store,
                    request.vt.rows * slots_per_direction(&sketch->store));
  dmd_parallel_for(scope, dmd_sketch_part_count(sketch), rotate_part, &request);
  sketch->store.directions = request.vt.rows;
  sketch->store.snapshots = 0;
  sketch->gram_columns = 0;
  if (request.orthonormal) {
    dmd_gaps_settle(sketch, basis->step_count);
  }
}

// Weights the directions by their strength within the window, so that the past fades out of the basis.
static void forget_before_window(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch) {
  const dmd_matrix recent = dmd_history_expand(
      scope, &sketch->history, dmd_identity(scope, sketch->store.directions), basis->settings.window_steps);
  const dmd_svd svd = dmd_singular_decomposition(scope, recent);
  dmd_ranks_broadcast(scope, svd.vt.data, svd.vt.rows * svd.vt.columns * sizeof(double));
  rotate(scope, basis, (rotation){sketch, dmd_product(scope, svd.vt, 'N', recent, 'T'), false});
  dmd_arena_release(&sketch->history.memory);
  sketch->history = (dmd_history){0};
  dmd_history_append(scope, &sketch->history, svd.vt);
}

// Collective. Whether the past of some row may have to be filled later.
static bool has_open_rows(dmd_scope* scope, const dmd_sketch* sketch) {
  return dmd_ranks_any(scope,
                       sketch->has_gaps || memchr(sketch->unseen, 1, sketch->store.tile_count) != NULL);
}

// A row that starts late has its reference at another time than the others, so its past differs from their
// functions of time by a constant. That takes the place of the last of them.
static void keep_constant(dmd_scope* scope, const dmd_sketch* sketch, dmd_matrix vt) {
  const dmd_matrix others = dmd_rows(vt, 0, vt.rows - 1);
  const dmd_matrix constant = dmd_gaps_constant(scope, sketch);
  for (int pass = 0; pass < 2; pass++) {
    dmd_gemm(-1, dmd_product(scope, constant, 'N', others, 'T'), 'N', others, 'N', 1, constant);
  }
  if (dmd_norm(constant) > 1e-9) {
    dmd_scale(constant, 1 / dmd_norm(constant));
    dmd_assign(dmd_rows(vt, vt.rows - 1, 1), constant);
  }
}

static void keep_last_snapshots(dmd_store* store, size_t count) {
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    for (size_t j = 0; j < count; j++) {
      memcpy(dmd_store_slot(store, tile, j), dmd_store_slot(store, tile, store->snapshots - count + j),
             dmd_store_tile_rows(store, tile) * store->value_size);
    }
  }
  store->snapshots = count;
}

void dmd_compress(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch) {
  dmd_store* store = &sketch->store;
  const dmd_basis_settings* settings = &basis->settings;
  if (sketch->few_rows) {
    keep_last_snapshots(store, settings->window_steps);
    return;
  }
  dmd_gaps_learn(scope, basis, sketch);
  const size_t count = store->directions + store->snapshots;
  const dmd_matrix gram = dmd_gram_complete(scope, &basis->memory, sketch);
  dmd_spectrum spectrum = dmd_spectrum_of_gram(scope, dmd_block(gram, 1, count, 1, count));
  const size_t least = least_directions(settings->expected_rank);
  // Unless the input is too coarse for it, what the Gram matrix cannot see must be seen before it is dropped.
  if (dmd_spectrum_is_coarse(&spectrum, sketch, spectrum.resolved + 1 < count ? spectrum.resolved + 1 : 0)) {
    spectrum = dmd_spectrum_refine(scope, &spectrum, sketch, 1);
  }
  const verdict found = judge(&spectrum, sketch, store->snapshots + sketch->history.steps);
  const size_t needed = dmd_max(least, found.signal + SPARE_DIRECTIONS);
  const bool pays = found.rest_is_noise && needed <= dmd_min(sketch->most_directions, count / 2);
  if (!pays && settings->directions == 0 && store->snapshots < room_for_snapshots(store)) {
    sketch->capacity =
        dmd_min(room_for_snapshots(store), store->snapshots < FIRST_CAPACITY ? FIRST_CAPACITY : SIZE_MAX);
    return;
  }

  // Where memory is short, a direction of noise is better spent on a longer batch.
  const size_t frugal = dmd_max(found.signal, settings->expected_rank) + dmd_min(SPARE_DIRECTIONS, count / 8);
  const size_t wished = settings->directions > 0 || !found.rest_is_noise ? SIZE_MAX : pays ? needed : frugal;
  const size_t kept = dmd_min(dmd_min(wished, sketch->most_directions), count);
  if (sketch->dropped_by_row == NULL) {
    sketch->dropped_by_row = dmd_arena_allocate(scope, &basis->memory, store->rows, sizeof(double));
  }
  basis->broken = true;
  sketch->limited = sketch->limited || (!pays && !is_noise_from(&spectrum, sketch, kept));
  for (size_t i = kept; i < spectrum.resolved; i++) {
    sketch->dropped_energy += spectrum.values[i] * spectrum.values[i];
  }
  if (has_open_rows(scope, sketch) && found.signal < kept && kept < count) {
    keep_constant(scope, sketch, dmd_rows(spectrum.vt, 0, kept));
  }
  // The filling reads the history as it was.
  rotate(scope, basis, (rotation){sketch, dmd_rows(spectrum.vt, 0, kept), true});
  dmd_history_append(scope, &sketch->history, dmd_rows(spectrum.vt, 0, kept));
  if (settings->window_steps > 0 && sketch->history.steps > settings->window_steps) {
    forget_before_window(scope, basis, sketch);
  }
  const size_t batch = settings->directions > 0 ? settings->directions : dmd_max(BATCH, 2 * kept);
  // Rows that were left open are filled from the next batch alone. All ranks must end it at the same step.
  const size_t least_batch = dmd_ranks_any(scope, sketch->has_gaps) ? BATCH / 2 : 0;
  sketch->capacity = dmd_min(room_for_snapshots(store), dmd_max(batch, least_batch));
  basis->broken = false;
}
