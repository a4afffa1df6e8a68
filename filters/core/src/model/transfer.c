#include "model/transfer.h"

#include "dmd/basis.h"

#include <string.h>

enum { MOST_TEXT = 1 << 20, MOST_ENTRIES = 1 << 30 };

void dmd_transfer_count(dmd_archive* archive, size_t* count, size_t most) {
  dmd_archive_size(archive, count, dmd_min(most, archive->remaining));
}

void dmd_transfer_flag(dmd_archive* archive, bool* flag) {
  size_t value = *flag;
  dmd_archive_size(archive, &value, 1);
  *flag = value != 0;
}

void dmd_transfer_number(dmd_archive* archive, double* number) {
  dmd_archive_bytes(archive, number, sizeof *number);
}

void* dmd_transfer_room(dmd_archive* archive, dmd_arena* arena, void* items, size_t count, size_t size) {
  return archive->reading ? dmd_arena_allocate(archive->scope, arena, count, size) : items;
}

const char* dmd_transfer_text(dmd_archive* archive, dmd_arena* arena, const char* text) {
  size_t size = archive->reading ? 0 : strlen(text) + 1;
  dmd_archive_size(archive, &size, MOST_TEXT);
  text = dmd_archive_items(archive, arena, (void*)text, size, 1);
  dmd_archive_expect(archive, size > 0 && text[size - 1] == '\0');
  return text;
}

const char** dmd_transfer_texts(dmd_archive* archive, dmd_arena* arena, const char** texts, size_t count) {
  dmd_archive_expect(archive, !archive->reading || count <= archive->remaining);
  texts = dmd_transfer_room(archive, arena, texts, count, sizeof *texts);
  for (size_t i = 0; i < count; i++) {
    const char* text = dmd_transfer_text(archive, arena, texts[i]);
    if (archive->reading) {
      texts[i] = text;
    }
  }
  return texts;
}

size_t* dmd_transfer_sizes(dmd_archive* archive, dmd_arena* arena, size_t* sizes, size_t count) {
  sizes = dmd_transfer_room(archive, arena, sizes, count, sizeof *sizes);
  for (size_t i = 0; i < count; i++) {
    dmd_archive_size(archive, &sizes[i], SIZE_MAX);
  }
  return sizes;
}

// A model's matrices are contiguous. One without rows takes no bytes, so its columns have a bound of their
// own.
static void* transfer_entries(dmd_archive* archive, dmd_arena* arena, void* data, size_t* rows,
                              size_t* columns, size_t size) {
  dmd_archive_size(archive, rows, MOST_ENTRIES);
  dmd_archive_size(archive, columns, *rows > 0 ? MOST_ENTRIES : DMD_MAX_STEPS);
  return dmd_archive_items(archive, arena, data, *rows * *columns, size);
}

dmd_matrix dmd_transfer_matrix(dmd_archive* archive, dmd_arena* arena, dmd_matrix a) {
  double* data = transfer_entries(archive, arena, a.data, &a.rows, &a.columns, sizeof *data);
  return dmd_matrix_view(data, a.rows, a.columns);
}

dmd_cmatrix dmd_transfer_cmatrix(dmd_archive* archive, dmd_arena* arena, dmd_cmatrix a) {
  double complex* data = transfer_entries(archive, arena, a.data, &a.rows, &a.columns, sizeof *data);
  return dmd_cmatrix_view(data, a.rows, a.columns);
}
