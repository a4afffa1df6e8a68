#include "basis/checkpoint_format.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { FORMAT_VERSION = 2 };
static const char TAG[] = "DMDBASIS";

static void same_number(dmd_archive* archive, size_t present, const char* what) {
  size_t stored = present;
  dmd_archive_size(archive, &stored, SIZE_MAX);
  DMD_REQUIRE(
      archive->scope, stored == present, DMD_BAD_FILE,
      "%s does not match this run: %s was %zu and is now %zu. Restore that, or use another CheckpointFile.",
      archive->description, what, stored, present);
}

static const char* stored_text(dmd_archive* archive, const char* present) {
  dmd_scope* scope = archive->scope;
  size_t length = strlen(present);
  dmd_archive_size(archive, &length, INT32_MAX);
  const char* stored = dmd_archive_items(archive, &scope->scratch, (char*)present, length, 1);
  return dmd_format(scope, &scope->scratch, "%.*s", (int)length, stored);
}

static void same_name(dmd_archive* archive, const char* present) {
  const char* stored = stored_text(archive, present);
  DMD_REQUIRE(archive->scope, strcmp(stored, present) == 0, DMD_BAD_FILE,
              "%s does not match this run: it holds array '%s', not '%s'. Select that, or use another "
              "CheckpointFile.",
              archive->description, stored, present);
}

static void same_lines(dmd_archive* archive, const char* present) {
  const char* stored = stored_text(archive, present);
  size_t line = 0;
  for (size_t i = 0; stored[i] == present[i] && stored[i] != '\0'; i++) {
    line = stored[i] == '\n' ? i + 1 : line;
  }
  DMD_REQUIRE(
      archive->scope, strcmp(stored, present) == 0, DMD_BAD_FILE,
      "%s does not match this run: it was written with '%.*s', and this run has '%.*s'. Restore that, "
      "or use another CheckpointFile.",
      archive->description, (int)strcspn(stored + line, "\n"), stored + line,
      (int)strcspn(present + line, "\n"), present + line);
}

static const char* settings_text(dmd_scope* scope, const dmd_basis_settings* settings) {
  const char* fills = "";
  for (size_t k = 0; k < settings->fill_value_count; k++) {
    fills =
        dmd_format(scope, &scope->scratch, "%s%s%.15g", fills, k > 0 ? ", " : "", settings->fill_values[k]);
  }
  return dmd_format(scope, &scope->scratch, "Outliers = %s\nFillValues = [%s]\n%s",
                    settings->keep_outliers ? "Keep" : "Automatic", fills, settings->origin);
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
  if (archive->version < 2) {
    value->verdict = DMD_STEP_USED;
    return;
  }
  size_t verdict = archive->reading ? 0 : value->verdict;
  dmd_archive_size(archive, &verdict, DMD_STEP_EMPTY);
  value->verdict = (dmd_verdict)verdict;
}

static void describe_steps(dmd_archive* archive, dmd_basis* basis) {
  dmd_archive_size(archive, &basis->appended, SIZE_MAX / 2);
  dmd_archive_size(archive, &basis->step_count, basis->appended);
  dmd_archive_size(archive, &basis->empty_array, basis->layout.array_count - 1);
  dmd_archive_size(archive, &basis->stamp_count, dmd_min(basis->step_count, archive->remaining));
  if (archive->version < 2) {
    flag(archive, &basis->sketches[0].past.had_gaps);
  }
  stamp(archive, &basis->last);
  dmd_basis_reserve_stamps(archive->scope, basis, basis->stamp_count);
  for (size_t j = 0; j < basis->stamp_count; j++) {
    const dmd_stamp* now = &basis->stamps[j];
    stamp(archive, &basis->stamps[j]);
    dmd_archive_expect(archive, fabs(now->time) < 1e150 &&
                                    (j == 0 || now->run != now[-1].run || now->time > now[-1].time));
  }
}

static void describe_fingerprints(dmd_archive* archive, dmd_basis* basis) {
  bool stored = archive->version >= 2 && basis->fingerprints != NULL;
  if (archive->version >= 2) {
    flag(archive, &stored);
  }
  for (size_t k = 0; k < basis->stamp_count * basis->layout.array_count; k++) {
    dmd_fingerprint print = {.size = NAN};
    if (stored) {
      dmd_archive_bytes(archive, archive->reading ? &print : &basis->fingerprints[k], sizeof print);
    }
    if (archive->reading && basis->fingerprints != NULL) {
      basis->fingerprints[k] = print;
    }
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

static void number(dmd_archive* archive, double* value) {
  dmd_archive_bytes(archive, value, sizeof *value);
}

static void describe_past(dmd_archive* archive, dmd_sketch* sketch) {
  dmd_past* past = &sketch->past;
  size_t choices[] = {past->limit, sketch->route};
  dmd_archive_size(archive, &choices[0], DMD_LIMIT_SIZE);
  dmd_archive_size(archive, &choices[1], DMD_ROUTE_SAMPLE);
  past->limit = (dmd_limit)choices[0];
  sketch->route = (dmd_route)choices[1];
  dmd_archive_size(archive, &past->limited_steps, past->steps);
  flag(archive, &past->had_gaps);
  flag(archive, &past->open);
  number(archive, &past->largest);
  number(archive, &sketch->store.gain);
  dmd_archive_size(archive, &past->markers.count, DMD_MOST_MARKERS);
  dmd_archive_bytes(archive, past->markers.values, past->markers.count * sizeof(double));
  dmd_archive_size(archive, &past->wild.count, SIZE_MAX / 2);
  dmd_archive_size(archive, &past->wild.row, sketch->store.rows - (sketch->store.rows > 0));
  number(archive, &past->wild.excess);
  number(archive, &past->wild.value);
  number(archive, &past->wild.time);
  number(archive, &past->dropped_energy);
  past->dropped_by_step =
      optional_items(archive, &sketch->memory, past->dropped_by_step, sketch->history.steps, sizeof(double));
  dmd_archive_expect(archive,
                     sketch->store.gain >= 1 && sketch->store.gain <= DBL_MAX &&
                         (sketch->route != DMD_ROUTE_SINGLE || sketch->store.value_size == sizeof(float)));
}

static void read_past_of_version_1(dmd_archive* archive, const dmd_basis* basis, dmd_sketch* sketch) {
  dmd_past* past = &sketch->past;
  bool limited = false;
  flag(archive, &limited);
  flag(archive, &past->open);
  number(archive, &past->dropped_energy);
  dmd_archive_items(archive, &archive->scope->scratch, NULL, sketch->store.tile_count, 1);
  past->limit = !limited                         ? DMD_LIMIT_NONE
                : basis->settings.directions > 0 ? DMD_LIMIT_DIRECTIONS
                                                 : DMD_LIMIT_MEMORY;
  past->limited_steps = past->steps;
  past->had_gaps = basis->sketches[0].past.had_gaps;
  past->open = past->open && past->steps > 0;
  past->largest = past->steps > 0; // it took no data so small as to need a gain
}

// Version 1 counted the absences in the stored snapshots too, and none for a row that never had data.
static void migrate_absences(dmd_scope* scope, dmd_sketch* sketch) {
  const dmd_store* store = &sketch->store;
  dmd_past* past = &sketch->past;
  if (past->absences == NULL) {
    past->absences = dmd_arena_allocate(scope, &sketch->memory, store->rows, sizeof(uint32_t));
  }
  bool any = false;
  for (size_t row = 0; row < store->rows; row++) {
    size_t stored = 0;
    for (size_t j = 0; j < store->snapshots && past->absences[row] > 0; j++) {
      stored += isnan(dmd_store_value(store, row, j)) != 0;
    }
    const size_t earlier = past->absences[row] - dmd_min(stored, past->absences[row]);
    past->absences[row] =
        (uint32_t)(isnan(store->reference[row]) ? past->steps : dmd_min(earlier, past->steps));
    any = any || past->absences[row] > 0;
  }
  past->absences = any ? past->absences : NULL;
}

static void describe_sketch(dmd_archive* archive, dmd_basis* basis, dmd_sketch* sketch) {
  dmd_store* store = &sketch->store;
  dmd_past* past = &sketch->past;
  same_name(archive, sketch->name);
  same_number(archive, store->rows, "the number of values");
  same_number(archive, sketch->weighted_rows, "the number of values in the fit");
  same_number(archive, store->value_size, "the size of a value in bytes");
  same_number(archive, store->direction_size, "the bytes that MemoryLimit affords a direction's value");
  store->directions = describe_history(archive, &sketch->history);
  describe_store(archive, &sketch->memory, store);
  size_t capacity = sketch->capacity;
  dmd_archive_size(archive, &capacity, DMD_MAX_STEPS + 1);
  dmd_archive_expect(archive, store->snapshots <= basis->step_count);
  if (!sketch->few_rows) {
    sketch->capacity = dmd_min(capacity, store->slot_limit - dmd_store_snapshot_slot(store, 0));
    past->steps = basis->step_count - store->snapshots;
  }
  archive->version < 2 ? read_past_of_version_1(archive, basis, sketch) : describe_past(archive, sketch);
  past->dropped_by_row =
      optional_items(archive, &sketch->memory, past->dropped_by_row, store->rows, sizeof(double));
  past->absences = optional_items(archive, &sketch->memory, past->absences, store->rows, sizeof(uint32_t));
  if (archive->version < 2) {
    migrate_absences(archive->scope, sketch);
  }

  size_t weighted_rows = 0;
  for (size_t i = 0; i < store->rows; i++) {
    weighted_rows += store->root_weights[i] > 0;
  }
  dmd_archive_expect(archive, sketch->first_row + weighted_rows <= sketch->weighted_rows &&
                                  sketch->capacity > 0 &&
                                  sketch->history.steps + store->snapshots >= dmd_basis_window(basis) &&
                                  sketch->history.steps <= past->steps &&
                                  (!sketch->few_rows || store->directions == 0) && past->dropped_energy >= 0);
}

void dmd_checkpoint_describe(dmd_archive* archive, dmd_basis* basis) {
  const dmd_ranks* ranks = &archive->scope->context->ranks;
  dmd_archive_begin(archive, TAG, FORMAT_VERSION);
  if (archive->version >= 2) {
    dmd_archive_bytes(archive, &basis->restart.run, sizeof basis->restart.run);
    same_lines(archive, settings_text(archive->scope, &basis->settings));
  }
  same_number(archive, ranks->size > 1 ? (size_t)ranks->size : 1, "the number of ranks");
  same_number(archive, (size_t)ranks->rank, "the rank");
  same_number(archive, basis->settings.directions, "Directions");
  same_number(archive, basis->settings.window_steps, "WindowSteps");
  same_number(archive, basis->settings.logarithmic, "the use of the Logarithmic kernel");
  same_number(archive, basis->layout.array_count, "the number of arrays");
  describe_steps(archive, basis);
  describe_fingerprints(archive, basis);
  dmd_archive_expect(archive, basis->stamp_count >= dmd_min(basis->step_count, 3));
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    describe_sketch(archive, basis, &basis->sketches[a]);
  }
  dmd_archive_end(archive);
}

bool dmd_checkpoint_peek(FILE* file, dmd_checkpoint_head* head) {
  char tag[sizeof TAG - 1];
  *head = (dmd_checkpoint_head){0};
  return fread(tag, sizeof tag, 1, file) == 1 && memcmp(tag, TAG, sizeof tag) == 0 &&
         fread(&head->version, sizeof head->version, 1, file) == 1 &&
         (head->version == 1 || fread(&head->run, sizeof head->run, 1, file) == 1);
}
