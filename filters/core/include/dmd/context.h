#ifndef DMD_CONTEXT_H
#define DMD_CONTEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Marks what the shared library exports.
#if !defined(_WIN32)
#define DMD_API __attribute__((visibility("default")))
#elif defined(DMD_EXPORTING)
#define DMD_API __declspec(dllexport)
#else
#define DMD_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef enum dmd_status {
  DMD_OK,
  DMD_ABORTED,
  DMD_TOO_FEW_STEPS, // apart from bad input, because a running simulation only has to wait
  DMD_BAD_INPUT,
  DMD_BAD_SETTING,
  DMD_BAD_FILE,
  DMD_NUMERICAL_FAILURE,
  DMD_NO_MEMORY
} dmd_status;

// The processes that share a mesh. All zeros means one process.
typedef struct dmd_ranks {
  int rank;
  int size;
  void* user;
  void (*sum)(void* user, double* values, size_t count);     // in place, on every rank
  void (*maximum)(void* user, double* values, size_t count); // in place, on every rank
  void (*broadcast)(void* user, void* bytes, size_t count, int root);
} dmd_ranks;

// The end of each struct of settings. Leave it zeros: a later setting takes its place from here, so that the
// struct keeps its size and programs need not be built again.
typedef uint64_t dmd_reserved[8];

enum { DMD_MESSAGE_SIZE = 1024 };

// What every call needs from its host. All zeros is valid. Callbacks run on the calling thread only.
//
// A call marked "collective" must be made on every rank, and returns the same status and message on each.
typedef struct dmd_context {
  dmd_ranks ranks;
  int threads; // 0 = one for each core, or OPENBLAS_NUM_THREADS
  void* user;
  bool (*progress)(void* user, double fraction); // false aborts the call
  void (*warn)(void* user, const char* message);
  char message[DMD_MESSAGE_SIZE]; // the cause of the last failure
} dmd_context;

// Collective. Gives every rank the worst of their statuses and its message, so that a fault which the host
// found on one rank stops them all.
DMD_API dmd_status dmd_context_agree(dmd_context* context, dmd_status status);

// Releases bytes that the library returned. NULL is ignored.
DMD_API void dmd_free(void* memory);

DMD_API const char* dmd_version(void);

#ifdef __cplusplus
}
#endif

#endif
