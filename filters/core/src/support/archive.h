// The framing of everything that the library stores: an 8-byte tag, a format version, the contents in the
// machine's byte order, and a CRC-32. One function can describe a format for both writing and reading.
#ifndef DMD_SUPPORT_ARCHIVE_H
#define DMD_SUPPORT_ARCHIVE_H

#include "support/scope.h"

#include <stdio.h>

typedef struct dmd_archive {
  dmd_scope* scope;
  // One of the two, which the caller releases outside the scope. Writing to neither only counts.
  FILE* file;
  unsigned char* memory; // for reading, set `remaining` to its size
  bool reading;
  const char* description; // for messages: "The checkpoint 'a.dmd'"
  size_t remaining;        // bytes left to read
  size_t written;
  size_t read;
  uint32_t version;
  uint32_t checksum;
} dmd_archive;

// Writes `version`. Reads any version up to it, after checking the whole file's checksum.
void dmd_archive_begin(dmd_archive* archive, const char tag[8], uint32_t version);
void dmd_archive_end(dmd_archive* archive);

// Write or read in place.
void dmd_archive_bytes(dmd_archive* archive, void* bytes, size_t count);
void dmd_archive_size(dmd_archive* archive, size_t* value, size_t most);

// Writes `items`, or reads them into new memory from the arena. Returns them either way.
void* dmd_archive_items(dmd_archive* archive, dmd_arena* arena, void* items, size_t count, size_t size);

// Refuses the file as damaged unless the condition holds.
void dmd_archive_expect(dmd_archive* archive, bool condition);

#endif
