// The checkpoint format, described once for writing and reading. A change to it needs a new version, and the
// old versions must still be read.
#include "basis/basis.h"
#include "support/archive.h"
#include "support/ranks.h"

#include <errno.h>
#include <math.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

typedef struct checkpoint {
  dmd_basis* basis;
  const char* path;
  dmd_archive archive;
} checkpoint;

static void same_number(dmd_archive* archive, size_t present, const char* what) {
  size_t stored = present;
  dmd_archive_size(archive, &stored, SIZE_MAX);
  DMD_REQUIRE(
      archive->scope, stored == present, DMD_BAD_FILE,
      "%s does not match this run: %s was %zu and is now %zu. Restore that, or use another CheckpointFile.",
      archive->description, what, stored, present);
}

static void same_name(dmd_archive* archive, const char* present) {
  size_t length = strlen(present);
  dmd_archive_size(archive, &length, INT32_MAX);
  const char* stored = dmd_archive_items(archive, &archive->scope->scratch, (char*)present, length, 1);
  DMD_REQUIRE(archive->scope, length == strlen(present) && memcmp(stored, present, length) == 0, DMD_BAD_FILE,
              "%s does not match this run: it holds array '%.*s', not '%s'. Select that, or use another "
              "CheckpointFile.",
              archive->description, (int)length, stored, present);
}

static void flag(dmd_archive* archive, bool* value) {
  size_t number = *value;
  dmd_archive_size(archive, &number, 1);
  *value = number > 0;
}

static void* optional_items(dmd_archive* archive, dmd_arena* arena, void* items, size_t count, size_t size) {
  bool present = items != NULL;
  flag(archive, &present);
  return present ? dmd_archive_items(archive, arena, items, count, size) : NULL;
}

static void stamp(dmd_archive* archive, dmd_stamp* value) {
  dmd_archive_bytes(archive, &value->time, sizeof value->time);
  dmd_archive_size(archive, &value->run, SIZE_MAX);
  dmd_archive_size(archive, &value->ordinal, SIZE_MAX);
}

static void describe_steps(dmd_archive* archive, dmd_basis* basis) {
  dmd_archive_size(archive, &basis->appended, SIZE_MAX / 2);
  dmd_archive_size(archive, &basis->step_count, basis->appended);
  dmd_archive_size(archive, &basis->empty_array, basis->layout.array_count - 1);
  dmd_archive_size(archive, &basis->stamp_count, dmd_min(basis->step_count, archive->remaining));
  flag(archive, &basis->had_gaps);
  stamp(archive, &basis->last);
  while (basis->stamp_room < basis->stamp_count) {
    basis->stamps =
        dmd_arena_grow(archive->scope, &basis->memory, basis->stamps, &basis->stamp_room, sizeof(dmd_stamp));
  }
  for (size_t j = 0; j < basis->stamp_count; j++) {
    const dmd_stamp* now = &basis->stamps[j];
    stamp(archive, &basis->stamps[j]);
    dmd_archive_expect(archive, fabs(now->time) < 1e150 &&
                                    (j == 0 || now->run != now[-1].run || now->time > now[-1].time));
  }
}

// Returns the number of directions.
static size_t describe_history(dmd_archive* archive, dmd_history* history) {
  size_t count = history->count;
  size_t directions = 0;
  dmd_archive_size(archive, &count, DMD_MAX_STEPS);
  for (size_t link = 0; link < count; link++) {
    const dmd_mark mark = dmd_scratch_mark(archive->scope);
    dmd_matrix rotation = archive->reading ? (dmd_matrix){0} : history->rotations[link];
    dmd_archive_size(archive, &rotation.rows, DMD_MAX_DIRECTIONS);
    dmd_archive_size(archive, &rotation.columns, DMD_MAX_STEPS);
    dmd_archive_expect(archive, rotation.rows > 0 && rotation.columns > directions);
    double* values = dmd_archive_items(archive, &archive->scope->scratch, rotation.data,
                                       rotation.rows * rotation.columns, sizeof(double));
    if (archive->reading) {
      dmd_history_append(archive->scope, history, dmd_matrix_view(values, rotation.rows, rotation.columns));
    }
    directions = rotation.rows;
    dmd_scratch_rewind(archive->scope, mark);
  }
  return directions;
}

static void describe_store(dmd_archive* archive, dmd_arena* memory, dmd_store* store) {
  dmd_archive_bytes(archive, store->reference, store->rows * sizeof(double));
  // A mesh that moves keeps the weights of its first step.
  dmd_archive_bytes(archive, store->root_weights, store->rows * sizeof(double));
  dmd_archive_size(archive, &store->snapshots, DMD_MAX_STEPS);
  const size_t slots = dmd_store_snapshot_slot(store, store->snapshots);
  DMD_REQUIRE(archive->scope, slots <= store->slot_limit && slots - store->snapshots < store->slot_limit,
              DMD_BAD_FILE, "%s holds more than MemoryLimit allows. Raise MemoryLimit.",
              archive->description);
  dmd_archive_expect(archive, !archive->reading || slots * store->rows <= archive->remaining);
  dmd_store_reserve(archive->scope, memory, store, slots);
  for (size_t tile = 0; tile < store->tile_count; tile++) {
    for (size_t slot = 0; slot < slots;) {
      const size_t size = slot < slots - store->snapshots ? store->direction_size : store->value_size;
      dmd_archive_bytes(archive, dmd_store_slot(store, tile, slot), dmd_store_tile_rows(store, tile) * size);
      slot += size / store->value_size;
    }
  }
}

static void describe_sketch(dmd_archive* archive, dmd_basis* basis, dmd_sketch* sketch) {
  dmd_store* store = &sketch->store;
  same_name(archive, sketch->name);
  same_number(archive, store->rows, "the number of values");
  same_number(archive, sketch->weighted_rows, "the number of values in the fit");
  same_number(archive, store->value_size, "the size of a value in bytes");
  same_number(archive, store->direction_size, "the bytes that MemoryLimit affords a direction's value");
  store->directions = describe_history(archive, &sketch->history);
  describe_store(archive, &basis->memory, store);
  size_t capacity = sketch->capacity;
  dmd_archive_size(archive, &capacity, DMD_MAX_STEPS + 1);
  if (!sketch->few_rows) {
    sketch->capacity = dmd_min(capacity, store->slot_limit - dmd_store_snapshot_slot(store, 0));
  }
  flag(archive, &sketch->limited);
  flag(archive, &sketch->has_gaps);
  dmd_archive_bytes(archive, &sketch->dropped_energy, sizeof(double));
  dmd_archive_bytes(archive, sketch->unseen, store->tile_count);
  sketch->dropped_by_row =
      optional_items(archive, &basis->memory, sketch->dropped_by_row, store->rows, sizeof(double));
  sketch->absences = optional_items(archive, &basis->memory, sketch->absences, store->rows, sizeof(uint32_t));

  size_t weighted_rows = 0;
  for (size_t i = 0; i < store->rows; i++) {
    weighted_rows += store->root_weights[i] > 0;
  }
  dmd_archive_expect(archive,
                     sketch->first_row + weighted_rows <= sketch->weighted_rows && sketch->capacity > 0 &&
                         sketch->history.steps + store->snapshots >= dmd_basis_window(basis) &&
                         (!sketch->few_rows || store->directions == 0) && sketch->dropped_energy >= 0);
}

static void describe(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  dmd_basis* basis = self->basis;
  dmd_archive* archive = &self->archive;
  const dmd_ranks* ranks = &scope->context->ranks;
  archive->scope = scope;
  dmd_archive_begin(archive, "DMDBASIS", FORMAT_VERSION);
  same_number(archive, ranks->size > 1 ? (size_t)ranks->size : 1, "the number of ranks");
  same_number(archive, (size_t)ranks->rank, "the rank");
  same_number(archive, basis->settings.directions, "Directions");
  same_number(archive, basis->settings.window_steps, "WindowSteps");
  same_number(archive, basis->settings.logarithmic, "the use of the Logarithmic kernel");
  same_number(archive, basis->layout.array_count, "the number of arrays");
  describe_steps(archive, basis);
  dmd_archive_expect(archive, basis->stamp_count >= dmd_min(basis->step_count, 3));
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    describe_sketch(archive, basis, &basis->sketches[a]);
  }
  dmd_archive_end(archive);
}

static const char* path_of(dmd_scope* scope, const char* path, int rank, const char* suffix) {
  return rank >= 0 ? dmd_format(scope, &scope->scratch, "%s.%d%s", path, rank, suffix)
                   : dmd_format(scope, &scope->scratch, "%s%s", path, suffix);
}

static const char* own_path(dmd_scope* scope, const char* path, const char* suffix) {
  const dmd_ranks* ranks = &scope->context->ranks;
  return path_of(scope, path, ranks->size > 1 ? ranks->rank : -1, suffix);
}

static void transfer(dmd_scope* scope, checkpoint* self, const char* path, bool reading) {
  const char* description = dmd_format(scope, &scope->scratch, "The checkpoint '%s'", path);
  FILE* file = dmd_open_file(path, reading ? "rb" : "wb");
  DMD_REQUIRE(scope, file != NULL, DMD_BAD_FILE, "%s cannot be opened: %s.", description, strerror(errno));
  self->archive = (dmd_archive){.file = file, .reading = reading, .description = description};
  const dmd_status status = dmd_run(scope->context, describe, self);
  const bool flushed = reading || dmd_flush_file(file);
  const bool closed = fclose(file) == 0;
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", scope->context->message);
  DMD_REQUIRE(scope, flushed && closed, DMD_BAD_FILE, "%s could not be written: %s.", description,
              strerror(errno));
}

static void move(dmd_scope* scope, const char* from, const char* to) {
  DMD_REQUIRE(scope, dmd_replace_file(from, to), DMD_BAD_FILE,
              "The checkpoint '%s' could not be written: %s.", to, strerror(errno));
}

// Several files cannot be replaced at once. So rank 0's replacement is the moment at which the checkpoint
// changes: before it, every rank has finished its new file, and after it, a restore completes the renaming if
// need be.
static void save(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  dmd_basis_require_intact(scope, self->basis);
  const char* unfinished = own_path(scope, self->path, ".new");
  const char* path = own_path(scope, self->path, "");
  for (int turn = 0; turn < 4; turn++) {
    if ((scope->context->ranks.rank == 0) == (turn % 2 == 0)) {
      turn < 2 ? transfer(scope, self, unfinished, false) : move(scope, unfinished, path);
    }
    dmd_ranks_check(scope);
  }
}

static void restore(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  dmd_basis* basis = self->basis;
  const dmd_ranks* ranks = &scope->context->ranks;
  DMD_REQUIRE(scope, basis->appended == 0, DMD_BAD_INPUT,
              "Only a new basis can be restored from a checkpoint.");
  const char* unfinished = own_path(scope, self->path, ".new");
  const char* path = own_path(scope, self->path, "");
  bool state[] = {dmd_file_exists(path), dmd_file_exists(unfinished)};
  dmd_ranks_broadcast(scope, state, sizeof state);
  if (dmd_file_exists(unfinished) && state[0] && !state[1]) {
    move(scope, unfinished, path);
  }
  if (!state[0]) {
    const char* other = path_of(scope, self->path, ranks->size > 1 ? -1 : 0, "");
    DMD_REQUIRE(scope, !dmd_file_exists(other), DMD_BAD_FILE,
                "The checkpoint '%s' does not match this run: it was written on another number of ranks. "
                "Restore that, or use another CheckpointFile.",
                other);
    return;
  }
  dmd_basis_wait(scope, basis);
  basis->broken = true;
  transfer(scope, self, path, true);
  double steps[] = {(double)basis->appended, -(double)basis->appended};
  dmd_ranks_maximum(scope, steps, 2);
  DMD_REQUIRE(scope, steps[0] == -steps[1], DMD_BAD_FILE,
              "The files of the checkpoint '%s' hold from %.0f to %.0f steps, so they are not from one run.",
              self->path, -steps[1], steps[0]);
  basis->broken = false;
}

dmd_status dmd_basis_save(dmd_context* context, dmd_basis* basis, const char* path) {
  return dmd_run_collective(context, save, &(checkpoint){.basis = basis, .path = path});
}

dmd_status dmd_basis_restore(dmd_context* context, dmd_basis* basis, const char* path) {
  return dmd_run_collective(context, restore, &(checkpoint){.basis = basis, .path = path});
}
