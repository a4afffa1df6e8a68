#include "support/archive.h"

#include "support/matrix.h"

#include <errno.h>
#include <string.h>
#include <zlib.h>

enum { TAG_SIZE = 8 };

void dmd_archive_expect(dmd_archive* archive, bool condition) {
  DMD_REQUIRE(archive->scope, condition, DMD_BAD_FILE, "%s is damaged or cut short.", archive->description);
}

void dmd_archive_bytes(dmd_archive* archive, void* bytes, size_t count) {
  if (count == 0) {
    return;
  }
  if (archive->reading) {
    dmd_archive_expect(archive, count <= archive->remaining);
    if (archive->memory != NULL) {
      memcpy(bytes, archive->memory + archive->read, count);
    } else {
      dmd_archive_expect(archive, fread(bytes, 1, count, archive->file) == count);
    }
    archive->read += count;
    archive->remaining -= count;
    return;
  }
  if (archive->memory != NULL) {
    memcpy(archive->memory + archive->written, bytes, count);
  } else if (archive->file != NULL) {
    DMD_REQUIRE(archive->scope, fwrite(bytes, 1, count, archive->file) == count, DMD_BAD_FILE,
                "%s could not be written: %s.", archive->description, strerror(errno));
  }
  if (archive->memory != NULL || archive->file != NULL) {
    archive->checksum = (uint32_t)crc32_z(archive->checksum, bytes, count);
  }
  archive->written += count;
}

// Reads to the end and comes back, so that no damaged value is ever acted on.
static void verify_checksum(dmd_archive* archive, uint32_t checksum) {
  dmd_archive ahead = *archive;
  unsigned char buffer[1 << 14];
  while (ahead.remaining > sizeof checksum) {
    const size_t count = dmd_min(sizeof buffer, ahead.remaining - sizeof checksum);
    dmd_archive_bytes(&ahead, buffer, count);
    checksum = (uint32_t)crc32_z(checksum, buffer, count);
  }
  uint32_t stored = 0;
  dmd_archive_bytes(&ahead, &stored, sizeof stored);
  dmd_archive_expect(archive, stored == checksum);
  dmd_archive_expect(archive, archive->file == NULL || dmd_seek_file(archive->file, (int64_t)archive->read));
}

void dmd_archive_begin(dmd_archive* archive, const char tag[8], uint32_t version) {
  struct {
    char tag[TAG_SIZE];
    uint32_t version;
  } header = {.version = version};
  memcpy(header.tag, tag, TAG_SIZE);
  if (archive->reading && archive->file != NULL) {
    const int64_t size = dmd_file_size(archive->file);
    dmd_archive_expect(archive, size >= 0 && dmd_seek_file(archive->file, 0));
    archive->remaining = (size_t)size;
  }
  dmd_archive_bytes(archive, &header, sizeof header);
  if (archive->reading) {
    DMD_REQUIRE(archive->scope, memcmp(header.tag, tag, TAG_SIZE) == 0, DMD_BAD_FILE,
                "%s is damaged, or was not written by DynamicModes.", archive->description);
    verify_checksum(archive, (uint32_t)crc32_z(0, (const unsigned char*)&header, sizeof header));
    DMD_REQUIRE(archive->scope, header.version >= 1 && header.version <= version, DMD_BAD_FILE,
                "%s has format version %u, and this DynamicModes reads up to %u. Use a newer one.",
                archive->description, header.version, version);
  }
  archive->version = header.version;
}

void dmd_archive_end(dmd_archive* archive) {
  uint32_t checksum = archive->checksum;
  dmd_archive_bytes(archive, &checksum, sizeof checksum);
  dmd_archive_expect(archive, archive->remaining == 0);
}

void dmd_archive_size(dmd_archive* archive, size_t* value, size_t most) {
  uint64_t wide = *value;
  dmd_archive_bytes(archive, &wide, sizeof wide);
  if (archive->reading) {
    dmd_archive_expect(archive, wide <= most);
    *value = (size_t)wide;
  }
}

void* dmd_archive_items(dmd_archive* archive, dmd_arena* arena, void* items, size_t count, size_t size) {
  if (archive->reading) {
    dmd_archive_expect(archive, size == 0 || count <= archive->remaining / size);
    items = dmd_arena_reserve(archive->scope, arena, count, size);
  }
  dmd_archive_bytes(archive, items, count * size);
  return items;
}
