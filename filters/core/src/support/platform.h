// Every call that differs between operating systems, apart from POSIX threads, which all of ours have.
#ifndef DMD_SUPPORT_PLATFORM_H
#define DMD_SUPPORT_PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

// Has the compiler check a format. To MinGW, "printf" alone means Microsoft's, which lacks %zu.
#ifdef __MINGW32__
#define DMD_PRINTF(text, values) __attribute__((format(gnu_printf, text, values)))
#else
#define DMD_PRINTF(text, values) __attribute__((format(printf, text, values)))
#endif

// Zeroed pages straight from the system, or NULL.
void* dmd_map_memory(size_t bytes);
void dmd_unmap_memory(void* memory, size_t bytes);

// Hints for memory that is about to be written whole: use huge pages, and also take the page faults now.
void dmd_prefer_huge_pages(void* memory, size_t bytes);
void dmd_prefault(void* memory, size_t bytes);

// Hands the heap's free pages back to the system, where the C library would keep them.
void dmd_trim_heap(void);

// Paths are UTF-8. After a failure errno holds the cause.
FILE* dmd_open_file(const char* path, const char* mode);
bool dmd_file_exists(const char* path);
bool dmd_remove_file(const char* path);
// Atomic, whether or not `to` exists.
bool dmd_replace_file(const char* from, const char* to);
// All the way to the disk.
bool dmd_flush_file(FILE* file);
// Negative on failure.
int64_t dmd_file_size(FILE* file);
bool dmd_seek_file(FILE* file, int64_t offset);

// Bytes that this process can still take: the least that the node, its cgroups and its own limits allow.
size_t dmd_available_memory(void);

#ifdef __linux__
// What the cgroups allow, from /proc and /sys under this folder. Infinite without a limit.
double dmd_cgroup_room(const char* root);
#endif

// Where this process runs. Processes that the launcher bound to different cores differ in `core_set`.
typedef struct dmd_placement {
  uint32_t node;
  uint32_t core_set;
  int cores;
} dmd_placement;

dmd_placement dmd_find_placement(void);

#endif
