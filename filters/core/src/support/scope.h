// A scope is one call into the library: its scratch memory and its way out.
//
// Inside a scope nothing returns a status. A failure jumps back to dmd_run, which releases the scratch memory
// and returns the status, so an algorithm reads like its formula and cannot leak.
#ifndef DMD_SUPPORT_SCOPE_H
#define DMD_SUPPORT_SCOPE_H

#include "dmd/context.h"
#include "support/platform.h"

#include <setjmp.h>

// Blocks of memory that are released together, newest first. All zeros is an empty arena.
typedef struct dmd_arena {
  struct dmd_block* newest;
} dmd_arena;

typedef struct dmd_scope {
  dmd_context* context;
  dmd_arena scratch;
  int threads;
  bool blas_threaded;
  bool failure_agreed;
  dmd_status status;
  jmp_buf exit;
} dmd_scope;

typedef void dmd_body(dmd_scope* scope, void* arguments);

// Runs `body` in a new scope. Scopes nest, which is how to survive a failure.
dmd_status dmd_run(dmd_context* context, dmd_body* body, void* arguments);

// The same for a body that talks to other ranks: all of them return the same status.
dmd_status dmd_run_collective(dmd_context* context, dmd_body* body, void* arguments);

_Noreturn void dmd_fail(dmd_scope* scope, dmd_status status, const char* format, ...) DMD_PRINTF(3, 4);

#define DMD_REQUIRE(scope, condition, status, ...)                                                           \
  ((condition) ? (void)0 : dmd_fail(scope, status, __VA_ARGS__))

// Fails if a call that was made with this context did. A collective one has failed on every rank.
void dmd_pass_local(dmd_scope* scope, const dmd_context* context, dmd_status status);
void dmd_pass_collective(dmd_scope* scope, const dmd_context* context, dmd_status status);

void dmd_warn(dmd_scope* scope, const char* format, ...) DMD_PRINTF(2, 3);

// Reports progress, and fails with DMD_ABORTED if the user asked to stop.
void dmd_progress(dmd_scope* scope, double fraction);

// Zeroed memory, never NULL. dmd_allocate's lasts until the scope ends or is rewound.
void* dmd_arena_allocate(dmd_scope* scope, dmd_arena* arena, size_t count, size_t size);
void* dmd_allocate(dmd_scope* scope, size_t count, size_t size);
#define DMD_NEW(scope, type, count) ((type*)dmd_allocate(scope, count, sizeof(type)))

// Like dmd_arena_allocate, but not zeroed, and on huge pages if it is large.
void* dmd_arena_reserve(dmd_scope* scope, dmd_arena* arena, size_t count, size_t size);

void* dmd_arena_copy(dmd_scope* scope, dmd_arena* arena, const void* source, size_t count, size_t size);
char* dmd_format(dmd_scope* scope, dmd_arena* arena, const char* format, ...) DMD_PRINTF(3, 4);

// Moves a list to a block with twice the room.
void* dmd_arena_grow(dmd_scope* scope, dmd_arena* arena, void* items, size_t* room, size_t size);

// A block this large is mapped by itself: huge pages cost a fraction of the faults, and unmapping gives the
// memory back at once.
enum { DMD_LEAST_MAPPED = 4 << 20 };

// Releases one block ahead of the rest. NULL is ignored.
void dmd_arena_free(dmd_arena* arena, void* memory);

// The arena may itself live in one of its blocks.
void dmd_arena_release(dmd_arena* arena);

// A loop takes a mark before it, and rewinds after each pass to release what the pass allocated.
typedef struct dmd_block* dmd_mark;
dmd_mark dmd_scratch_mark(const dmd_scope* scope);
void dmd_scratch_rewind(dmd_scope* scope, dmd_mark mark);

// Releases only what was allocated between two marks.
void dmd_scratch_release(dmd_scope* scope, dmd_mark from, dmd_mark to);

#endif
