#include "support/scope.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CACHE_LINE = 64 };

struct dmd_block {
  void* start; // of what malloc gave
  struct dmd_block* older;
  size_t mapped_bytes; // 0 for a block from malloc
  alignas(CACHE_LINE) char bytes[];
};

static struct dmd_block* map_block(size_t bytes) {
  struct dmd_block* block = dmd_map_memory(bytes);
  if (block == NULL) {
    return NULL;
  }
  dmd_prefer_huge_pages(block, bytes);
  block->mapped_bytes = bytes;
  return block;
}

// Aligned here, because aligned_alloc is several times slower than malloc.
static struct dmd_block* heap_block(size_t bytes) {
  char* start = malloc(bytes + CACHE_LINE);
  if (start == NULL) {
    return NULL;
  }
  struct dmd_block* block = (struct dmd_block*)(start + -(uintptr_t)start % CACHE_LINE);
  block->start = start;
  block->mapped_bytes = 0;
  return block;
}

static void free_block(struct dmd_block* block) {
  if (block->mapped_bytes > 0) {
    dmd_unmap_memory(block, block->mapped_bytes);
  } else {
    free(block->start);
  }
}

static struct dmd_block* new_block(dmd_scope* scope, dmd_arena* arena, size_t count, size_t size) {
  struct dmd_block* block = NULL;
  if (size == 0 || count <= (size_t)PTRDIFF_MAX / 2 / size) {
    const size_t bytes = sizeof *block + count * size;
    if (bytes >= DMD_LEAST_MAPPED) {
      block = map_block(bytes);
    } else {
      block = heap_block(bytes);
    }
  }
  DMD_REQUIRE(scope, block != NULL, DMD_NO_MEMORY,
              "Out of memory: %.3g MiB more could not be allocated. Lower MemoryLimit or Rank, or use fewer "
              "arrays or steps.",
              (double)count * (double)size / (1 << 20));
  block->older = arena->newest;
  arena->newest = block;
  return block;
}

void* dmd_arena_reserve(dmd_scope* scope, dmd_arena* arena, size_t count, size_t size) {
  return new_block(scope, arena, count, size)->bytes;
}

void* dmd_arena_allocate(dmd_scope* scope, dmd_arena* arena, size_t count, size_t size) {
  struct dmd_block* block = new_block(scope, arena, count, size);
  return block->mapped_bytes > 0 ? block->bytes : memset(block->bytes, 0, count * size);
}

void* dmd_allocate(dmd_scope* scope, size_t count, size_t size) {
  return dmd_arena_allocate(scope, &scope->scratch, count, size);
}

void* dmd_arena_copy(dmd_scope* scope, dmd_arena* arena, const void* source, size_t count, size_t size) {
  void* copy = dmd_arena_reserve(scope, arena, count, size);
  return count > 0 ? memcpy(copy, source, count * size) : copy;
}

void* dmd_arena_grow(dmd_scope* scope, dmd_arena* arena, void* items, size_t* room, size_t size) {
  const size_t new_room = *room > 0 ? 2 * *room : 16;
  void* moved = dmd_arena_reserve(scope, arena, new_room, size);
  if (*room > 0) {
    memcpy(moved, items, *room * size);
  }
  dmd_arena_free(arena, items);
  *room = new_room;
  return moved;
}

char* dmd_format(dmd_scope* scope, dmd_arena* arena, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const size_t size = (size_t)vsnprintf(NULL, 0, format, values) + 1;
  va_end(values);
  char* text = dmd_arena_allocate(scope, arena, size, 1);
  va_start(values, format);
  (void)vsnprintf(text, size, format, values);
  va_end(values);
  return text;
}

void dmd_arena_free(dmd_arena* arena, void* memory) {
  for (struct dmd_block** link = &arena->newest; memory != NULL && *link != NULL; link = &(*link)->older) {
    struct dmd_block* block = *link;
    if (block->bytes == memory) {
      *link = block->older;
      free_block(block);
      return;
    }
  }
}

static void release_down_to(dmd_arena* arena, dmd_mark mark) {
  struct dmd_block* block = arena->newest;
  arena->newest = mark;
  while (block != mark) {
    struct dmd_block* older = block->older;
    free_block(block);
    block = older;
  }
}

void dmd_arena_release(dmd_arena* arena) {
  release_down_to(arena, NULL);
}

dmd_mark dmd_scratch_mark(const dmd_scope* scope) {
  return scope->scratch.newest;
}

void dmd_scratch_rewind(dmd_scope* scope, dmd_mark mark) {
  release_down_to(&scope->scratch, mark);
}

void dmd_scratch_release(dmd_scope* scope, dmd_mark from, dmd_mark to) {
  struct dmd_block** link = &scope->scratch.newest;
  while (*link != to) {
    link = &(*link)->older;
  }
  *link = from;
  release_down_to(&(dmd_arena){to}, from);
}
