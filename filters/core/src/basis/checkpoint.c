// The files of a checkpoint, one a rank.
//
// Several files cannot be replaced at once. So rank 0's replacement is the moment at which the checkpoint
// changes: before it, every rank has finished its new file, and after it, a restore completes the renaming if
// need be.
#include "basis/checkpoint_format.h"
#include "support/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

typedef struct checkpoint {
  dmd_basis* basis;
  const char* path; // as the user gave it
  bool spare_other_runs;
  const char *own, *unfinished; // this rank's files
  dmd_archive archive;
} checkpoint;

static const char* path_of(dmd_scope* scope, const char* path, int rank) {
  return rank >= 0 ? dmd_format(scope, &scope->scratch, "%s.%d", path, rank) : path;
}

// The run's number makes it a name that nobody else has used.
static void name_files(dmd_scope* scope, checkpoint* self, dmd_checkpoint_head head) {
  const dmd_ranks* ranks = &scope->context->ranks;
  self->own = path_of(scope, self->path, ranks->size > 1 ? ranks->rank : -1);
  self->unfinished = head.version == 1
                         ? dmd_format(scope, &scope->scratch, "%s.new", self->own)
                         : dmd_format(scope, &scope->scratch, "%s.%016" PRIx64 ".new", self->own, head.run);
}

// Version 0 if there is no checkpoint at that path.
static dmd_checkpoint_head head_of(const char* path) {
  dmd_checkpoint_head head;
  FILE* file = dmd_open_file(path, "rb");
  const bool found = file != NULL && dmd_checkpoint_peek(file, &head);
  if (file != NULL) {
    (void)fclose(file);
  }
  return found ? head : (dmd_checkpoint_head){0};
}

static void describe(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  self->archive.scope = scope;
  dmd_checkpoint_describe(&self->archive, self->basis);
}

static void transfer(dmd_scope* scope, checkpoint* self, bool reading) {
  const char* description = dmd_format(scope, &scope->scratch, "The checkpoint '%s'", self->own);
  FILE* file = reading ? dmd_open_file(self->own, "rb") : dmd_open_file(self->unfinished, "wb");
  DMD_REQUIRE(scope, file != NULL, DMD_BAD_FILE, "%s cannot be opened: %s.", description, strerror(errno));
  self->archive = (dmd_archive){.file = file, .reading = reading, .description = description};
  const dmd_status status = dmd_run(scope->context, describe, self);
  const bool flushed = reading || dmd_flush_file(file);
  const bool closed = fclose(file) == 0;
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", scope->context->message);
  DMD_REQUIRE(scope, flushed && closed, DMD_BAD_FILE, "%s could not be written: %s.", description,
              strerror(errno));
}

static void finish_file(dmd_scope* scope, const checkpoint* self) {
  DMD_REQUIRE(scope, dmd_replace_file(self->unfinished, self->own), DMD_BAD_FILE,
              "The checkpoint '%s' could not be written: %s.", self->own, strerror(errno));
}

static void require_replaceable(dmd_scope* scope, const checkpoint* self) {
  if (!dmd_file_exists(self->own)) {
    return;
  }
  const dmd_checkpoint_head head = head_of(self->own);
  const dmd_restart* restart = &self->basis->restart;
  DMD_REQUIRE(scope, head.version > 0, DMD_BAD_FILE,
              "The file '%s' is not a checkpoint, so it is left as it is. Use another CheckpointFile.",
              self->own);
  const bool own_run = head.version == 1 ? restart->from_version_1 && strcmp(restart->path, self->path) == 0
                                         : head.run == restart->run;
  DMD_REQUIRE(scope, own_run || !self->spare_other_runs, DMD_BAD_FILE,
              "The checkpoint '%s' is from another run, so it is left as it is. Delete it, or use another "
              "CheckpointFile.",
              self->own);
}

// Rank 0's unfinished file comes first and goes last, so that others without it are always whole.
static void commit(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  const bool leading = scope->context->ranks.rank == 0;
  for (int turn = 0; turn < 2; turn++) {
    if (leading == (turn == 0)) {
      transfer(scope, self, false);
    }
    dmd_ranks_check(scope);
  }
  if (leading) {
    finish_file(scope, self);
  }
}

static void save(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  const bool leading = scope->context->ranks.rank == 0;
  dmd_basis_require_intact(scope, self->basis);
  name_files(scope, self, (dmd_checkpoint_head){.run = self->basis->restart.run});
  require_replaceable(scope, self);
  dmd_ranks_check(scope);
  const dmd_status status = dmd_run_collective(scope->context, commit, self);
  for (int turn = 0; turn < 2 && status != DMD_OK; turn++) {
    if (leading == (turn == 1)) {
      (void)dmd_remove_file(self->unfinished);
    }
    (void)dmd_context_agree(scope->context, status);
  }
  DMD_REQUIRE(scope, status == DMD_OK, status, "%s", scope->context->message);
  if (!leading) {
    finish_file(scope, self);
  }
}

static void require_one_run(dmd_scope* scope, const checkpoint* self) {
  const dmd_basis* basis = self->basis;
  uint64_t leading[] = {basis->restart.run, basis->appended};
  dmd_ranks_broadcast(scope, leading, sizeof leading);
  DMD_REQUIRE(scope, leading[0] == basis->restart.run && leading[1] == basis->appended, DMD_BAD_FILE,
              "The files of the checkpoint '%s' are not from one run, or not from one moment of it.",
              self->path);
}

static void restore(dmd_scope* scope, void* arguments) {
  checkpoint* self = arguments;
  dmd_basis* basis = self->basis;
  const dmd_ranks* ranks = &scope->context->ranks;
  DMD_REQUIRE(scope, basis->appended == 0, DMD_BAD_INPUT,
              "Only a new basis can be restored from a checkpoint.");
  dmd_checkpoint_head head = head_of(path_of(scope, self->path, ranks->size > 1 ? 0 : -1));
  dmd_ranks_broadcast(scope, &head, sizeof head);
  name_files(scope, self, head);
  struct {
    bool exists, unfinished;
  } leading = {dmd_file_exists(self->own), dmd_file_exists(self->unfinished)};
  dmd_ranks_broadcast(scope, &leading, sizeof leading);
  if (!leading.exists) {
    const char* other = path_of(scope, self->path, ranks->size > 1 ? -1 : 0);
    DMD_REQUIRE(scope, head_of(other).version == 0, DMD_BAD_FILE,
                "The checkpoint '%s' does not match this run: it was written on another number of ranks. "
                "Restore that, or use another CheckpointFile.",
                other);
    return;
  }
  if (!leading.unfinished && head.version > 0 && head_of(self->unfinished).version == head.version) {
    require_replaceable(scope, self);
    finish_file(scope, self);
  }
  dmd_basis_wait(scope, basis);
  basis->broken = true;
  basis->restart.path = dmd_format(scope, &basis->memory, "%s", self->path);
  transfer(scope, self, true);
  require_one_run(scope, self);
  // In version 1 this was each rank's own.
  for (size_t a = 0; a < basis->layout.array_count; a++) {
    dmd_past* past = &basis->sketches[a].past;
    past->open = dmd_ranks_any(scope, past->open);
    past->had_gaps = dmd_ranks_any(scope, past->had_gaps);
  }
  basis->restart.from_version_1 = head.version == 1;
  basis->restart.replaying = basis->appended > 0;
  basis->broken = false;
}

static void warn_of_failure(dmd_scope* scope, void* arguments) {
  (void)arguments;
  dmd_warn(scope, "%s The results go on without a new checkpoint.", scope->context->message);
}

dmd_status dmd_basis_save(dmd_context* context, dmd_basis* basis, const char* path) {
  return dmd_run_collective(context, save, &(checkpoint){.basis = basis, .path = path});
}

void dmd_basis_checkpoint(dmd_context* context, dmd_basis* basis, const char* path) {
  // Their failure is news already.
  if (basis->broken || basis->restart.refusal != NULL) {
    return;
  }
  const bool failed =
      dmd_run_collective(context, save, &(checkpoint){basis, path, .spare_other_runs = true}) != DMD_OK;
  if (failed && !basis->restart.warned) {
    (void)dmd_run(context, warn_of_failure, NULL);
  }
  basis->restart.warned = failed;
}

dmd_status dmd_basis_restore(dmd_context* context, dmd_basis* basis, const char* path) {
  return dmd_run_collective(context, restore, &(checkpoint){.basis = basis, .path = path});
}
