// Taking in a snapshot, and the work that goes on while the host reads the next.
#include "basis/basis.h"
#include "basis/compress.h"
#include "basis/intake.h"
#include "support/ranks.h"

#include <math.h>
#include <string.h>

// Snapshots whose inner products are taken together. Fewer would overlap more reading, but run further from
// peak.
enum { LARGEST_BATCH = 112 };

static void sum_in_background(dmd_scope* scope, size_t task, void* arguments) {
  dmd_gram_pass* pass = arguments;
  for (; task >= pass->part_count; pass++) {
    task -= pass->part_count;
  }
  dmd_gram_sum_part(scope, task, pass);
}

void dmd_basis_wait(dmd_scope* scope, dmd_basis* basis) {
  const dmd_gram_pass* passes = basis->passes;
  basis->passes = NULL;
  dmd_job_finish(scope, &basis->job);
  for (size_t a = 0; passes != NULL && a < basis->layout.array_count; a++) {
    dmd_gram_collect(scope, &basis->memory, &basis->sketches[a], &passes[a]);
  }
  dmd_arena_release(&basis->job_memory);
}

// Each batch reads all the stored snapshots, so none should be a small remainder.
static bool batch_is_ready(const dmd_basis* basis, const dmd_sketch* sketch) {
  const size_t stored = sketch->store.snapshots;
  const size_t expected = basis->settings.expected_steps;
  const size_t end = expected >= basis->appended
                         ? dmd_min(sketch->capacity, stored + expected - basis->appended)
                         : sketch->capacity;
  const size_t batches = (end + LARGEST_BATCH - 1) / LARGEST_BATCH;
  return !sketch->few_rows && !sketch->has_gaps &&
         (stored == end || stored % ((end + batches - 1) / batches) == 0);
}

static void start_background_sums(dmd_scope* scope, dmd_basis* basis) {
  const size_t arrays = basis->layout.array_count;
  bool ready = false;
  for (size_t a = 0; a < arrays; a++) {
    ready = ready || batch_is_ready(basis, &basis->sketches[a]);
  }
  if (!ready) {
    return;
  }
  dmd_basis_wait(scope, basis);
  dmd_gram_pass* passes = dmd_arena_allocate(scope, &basis->job_memory, arrays, sizeof *passes);
  size_t tasks = 0;
  for (size_t a = 0; a < arrays; a++) {
    if (batch_is_ready(basis, &basis->sketches[a])) {
      passes[a] = dmd_gram_plan(scope, &basis->job_memory, &basis->sketches[a]);
      tasks += passes[a].part_count;
    }
  }
  basis->passes = passes;
  dmd_job_start(scope, &basis->job, tasks, sum_in_background, passes);
}

static void check_stamp(dmd_scope* scope, const dmd_basis* basis, dmd_stamp stamp) {
  DMD_REQUIRE(scope, isfinite(stamp.time) && fabs(stamp.time) < 1e150, DMD_BAD_INPUT,
              "Step %zu has the time %g. Times must be finite.", stamp.ordinal, stamp.time);
  DMD_REQUIRE(scope, basis->appended == 0 || stamp.run != basis->last.run || stamp.time > basis->last.time,
              DMD_BAD_INPUT,
              "Step %zu has the time %.15g, which is not after %.15g. Times must rise within a run.",
              stamp.ordinal, stamp.time, basis->last.time);
  DMD_REQUIRE(scope, basis->stamp_count < DMD_MAX_STEPS, DMD_BAD_INPUT,
              "The series is past the limit of %d steps. Use TimeWindow, Stride or WindowSteps.",
              DMD_MAX_STEPS);
}

static void make_room(dmd_scope* scope, dmd_basis* basis) {
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    dmd_sketch* sketch = &basis->sketches[a];
    dmd_store* store = &sketch->store;
    if (store->snapshots >= sketch->capacity) {
      const dmd_mark mark = dmd_scratch_mark(scope);
      dmd_basis_wait(scope, basis);
      dmd_compress(scope, basis, sketch);
      dmd_basis_forget_solve(basis);
      dmd_scratch_rewind(scope, mark);
    }
    dmd_store_reserve(scope, &basis->memory, store, dmd_store_snapshot_slot(store, store->snapshots) + 1);
  }
  if (basis->stamp_count == basis->stamp_room) {
    const size_t needed = dmd_basis_window(basis);
    if (2 * needed <= basis->stamp_count && needed > 0) {
      memmove(basis->stamps, basis->stamps + basis->stamp_count - needed, needed * sizeof(dmd_stamp));
      basis->stamp_count = needed;
    } else {
      basis->stamps =
          dmd_arena_grow(scope, &basis->memory, basis->stamps, &basis->stamp_room, sizeof(dmd_stamp));
    }
  }
}

static void prepare_for_gaps(dmd_scope* scope, dmd_basis* basis, dmd_sketch* sketch) {
  dmd_basis_wait(scope, basis);
  if (sketch->absences == NULL) {
    sketch->absences = dmd_arena_allocate(scope, &basis->memory, sketch->store.rows, sizeof(uint32_t));
  }
}

typedef struct appending {
  dmd_basis* basis;
  const dmd_values* pieces;
  dmd_stamp stamp;
} appending;

static dmd_intake* take_pieces(dmd_scope* scope, const appending* request) {
  dmd_basis* basis = request->basis;
  const dmd_layout* layout = &basis->layout;
  dmd_intake* intakes = DMD_NEW(scope, dmd_intake, layout->array_count);
  for (size_t a = 0; a < layout->array_count; a++) {
    intakes[a] = (dmd_intake){.settings = &basis->settings,
                              .sketch = &basis->sketches[a],
                              .components = layout->arrays[a].components,
                              .step = request->stamp.ordinal,
                              .time = request->stamp.time};
  }
  for (size_t p = 0; p < layout->piece_count; p++) {
    dmd_intake* intake = &intakes[layout->pieces[p].array];
    dmd_intake_piece(scope, intake, &request->pieces[p], basis->piece_starts[p],
                     layout->pieces[p].tuples * intake->components);
  }
  for (size_t a = 0; a < layout->array_count; a++) {
    if (intakes[a].mask_changed && basis->step_count > 0) {
      prepare_for_gaps(scope, basis, &basis->sketches[a]);
    }
  }
  return intakes;
}

static void append(dmd_scope* scope, void* arguments) {
  const appending* request = arguments;
  dmd_basis* basis = request->basis;
  const size_t arrays = basis->layout.array_count;
  dmd_basis_require_intact(scope, basis);
  check_stamp(scope, basis, request->stamp);
  dmd_basis_forget_solve(basis);
  make_room(scope, basis);
  const dmd_intake* intakes = take_pieces(scope, request);
  double* has_data = DMD_NEW(scope, double, arrays);
  for (size_t a = 0; a < arrays; a++) {
    has_data[a] = intakes[a].has_data;
  }
  dmd_ranks_maximum(scope, has_data, arrays);

  basis->appended++;
  basis->last = request->stamp;
  // A snapshot without data is a lost step: there is nothing to fill it from.
  for (size_t a = 0; a < arrays; a++) {
    if (has_data[a] == 0) {
      basis->empty_array = a;
      return;
    }
  }
  for (size_t a = 0; a < arrays; a++) {
    dmd_sketch* sketch = &basis->sketches[a];
    if (intakes[a].mask_changed) {
      dmd_intake_note_mask(sketch, basis->step_count);
      sketch->has_gaps = basis->step_count > 0;
      basis->had_gaps = basis->had_gaps || sketch->has_gaps;
    }
    sketch->store.snapshots++;
  }
  basis->stamps[basis->stamp_count++] = request->stamp;
  basis->step_count++;
  start_background_sums(scope, basis);
}

dmd_status dmd_basis_append(dmd_context* context, dmd_basis* basis, const dmd_values* pieces, double time,
                            size_t run) {
  appending request = {basis, pieces, {time, run, basis->appended}};
  return dmd_run_collective(context, append, &request);
}
