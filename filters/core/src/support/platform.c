#define _GNU_SOURCE
#define _FILE_OFFSET_BITS 64

#include "support/platform.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

static uint32_t hash(const void* bytes, size_t count) {
  return (uint32_t)crc32_z(0, bytes, count);
}

int64_t dmd_file_size(FILE* file) {
  struct stat status;
  return fstat(fileno(file), &status) == 0 ? status.st_size : -1;
}

bool dmd_seek_file(FILE* file, int64_t offset) {
  return fseeko(file, offset, SEEK_SET) == 0;
}

#ifdef _WIN32

#include <io.h>
#include <windows.h>

void* dmd_map_memory(size_t bytes) {
  return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void dmd_unmap_memory(void* memory, size_t bytes) {
  (void)bytes;
  (void)VirtualFree(memory, 0, MEM_RELEASE);
}

enum { LONGEST_PATH = 4096 };

static bool widen(const char* text, wchar_t wide[LONGEST_PATH]) {
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, LONGEST_PATH) > 0) {
    return true;
  }
  errno = GetLastError() == ERROR_INSUFFICIENT_BUFFER ? ENAMETOOLONG : EILSEQ;
  return false;
}

FILE* dmd_open_file(const char* path, const char* mode) {
  wchar_t wide[2][LONGEST_PATH];
  return widen(path, wide[0]) && widen(mode, wide[1]) ? _wfopen(wide[0], wide[1]) : NULL;
}

bool dmd_file_exists(const char* path) {
  wchar_t wide[LONGEST_PATH];
  return widen(path, wide) && _waccess(wide, 0) == 0;
}

bool dmd_remove_file(const char* path) {
  wchar_t wide[LONGEST_PATH];
  return widen(path, wide) && _wunlink(wide) == 0;
}

bool dmd_replace_file(const char* from, const char* to) {
  wchar_t wide[2][LONGEST_PATH];
  if (!widen(from, wide[0]) || !widen(to, wide[1])) {
    return false;
  }
  if (MoveFileExW(wide[0], wide[1], MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH)) {
    return true;
  }
  const DWORD cause = GetLastError();
  errno = cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND ? ENOENT : EACCES;
  return false;
}

bool dmd_flush_file(FILE* file) {
  return fflush(file) == 0 && _commit(_fileno(file)) == 0;
}

size_t dmd_available_memory(void) {
  MEMORYSTATUSEX status = {.dwLength = sizeof status};
  (void)GlobalMemoryStatusEx(&status);
  return (size_t)fmin((double)status.ullAvailPhys, (double)status.ullAvailPageFile);
}

dmd_placement dmd_find_placement(void) {
  char name[256] = {0};
  (void)GetComputerNameExA(ComputerNameDnsHostname, name, &(DWORD){sizeof name});
  DWORD_PTR cores = 1;
  (void)GetProcessAffinityMask(GetCurrentProcess(), &cores, &(DWORD_PTR){0});
  return (dmd_placement){hash(name, sizeof name), hash(&cores, sizeof cores), __builtin_popcountll(cores)};
}

#else

#include <sys/mman.h>
#include <unistd.h>

void* dmd_map_memory(size_t bytes) {
  void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : NULL;
}

void dmd_unmap_memory(void* memory, size_t bytes) {
  (void)munmap(memory, bytes);
}

FILE* dmd_open_file(const char* path, const char* mode) {
  return fopen(path, mode);
}

bool dmd_file_exists(const char* path) {
  return access(path, F_OK) == 0;
}

bool dmd_remove_file(const char* path) {
  return unlink(path) == 0;
}

bool dmd_replace_file(const char* from, const char* to) {
  return rename(from, to) == 0;
}

bool dmd_flush_file(FILE* file) {
  return fflush(file) == 0 && fsync(fileno(file)) == 0;
}

static uint32_t node_hash(void) {
  char name[256] = {0};
  (void)gethostname(name, sizeof name - 1);
  return hash(name, sizeof name);
}

static double installed_memory(void) {
  return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}

#endif

#ifdef __GLIBC__
#include <malloc.h>
#endif

void dmd_trim_heap(void) {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

#ifdef __linux__

#include <sched.h>
#include <sys/resource.h>

// Older C libraries lack the name, and kernels before 5.14 refuse the advice, which does no harm.
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum { HUGE_PAGE = 2 << 20, LONGEST_PATH = 4096 };

// In steps, because the kernel stops other threads from mapping memory while it works.
static void advise(char* memory, size_t bytes, size_t step, int advice) {
  for (size_t done = -(uintptr_t)memory % (size_t)getpagesize(); done < bytes; done += step) {
    (void)madvise(memory + done, step < bytes - done ? step : bytes - done, advice);
  }
}

void dmd_prefer_huge_pages(void* memory, size_t bytes) {
  if (bytes >= HUGE_PAGE) {
    advise(memory, bytes, bytes, MADV_HUGEPAGE);
  }
}

void dmd_prefault(void* memory, size_t bytes) {
  advise(memory, bytes, HUGE_PAGE, MADV_POPULATE_WRITE);
}

static FILE* open_in(const char* folder, const char* name) {
  char path[LONGEST_PATH];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < LONGEST_PATH ? fopen(path, "re") : NULL;
}

// The whole number after `key` at the start of a line.
static double read_number(const char* folder, const char* name, const char* key, double fallback) {
  FILE* file = open_in(folder, name);
  if (file == NULL) {
    return fallback;
  }
  double value = fallback;
  for (char line[256]; fgets(line, sizeof line, file) != NULL;) {
    if (strncmp(line, key, strlen(key)) == 0) {
      char* end = NULL;
      const double number = (double)strtoull(line + strlen(key), &end, 10);
      value = end > line + strlen(key) ? number : fallback;
      break;
    }
  }
  (void)fclose(file);
  return value;
}

// A limit on any ancestor binds too. The page cache is not counted as used, since it gives way.
static double group_room(const char* root, const char* mount, const char* group, const char* limit_file,
                         const char* used_key) {
  double room = INFINITY;
  for (int end = (int)strlen(group); end >= 0; end--) {
    char folder[LONGEST_PATH];
    if ((group[end] == '/' || group[end] == '\0') &&
        snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%.*s", root, mount, end, group) < LONGEST_PATH) {
      const double limit = read_number(folder, limit_file, "", INFINITY);
      room = isinf(limit) ? room : fmin(room, limit - read_number(folder, "memory.stat", used_key, 0));
    }
  }
  return room;
}

double dmd_cgroup_room(const char* root) {
  // Above memory.high a process is not killed, but slowed to a crawl.
  static const struct {
    const char *controllers, *mount, *limit_file, *used_key;
  } limits[] = {{"::", "", "memory.max", "anon "},
                {"::", "", "memory.high", "anon "},
                {":memory:", "/memory", "memory.limit_in_bytes", "total_rss "}};
  double room = INFINITY;
  FILE* groups = open_in(root, "proc/self/cgroup");
  if (groups == NULL) {
    return room;
  }
  for (char line[LONGEST_PATH]; fgets(line, sizeof line, groups) != NULL;) {
    line[strcspn(line, "\n")] = '\0';
    const char* rest = line + strcspn(line, ":");
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
      const size_t length = strlen(limits[i].controllers);
      if (strncmp(rest, limits[i].controllers, length) == 0) {
        room = fmin(
            room, group_room(root, limits[i].mount, rest + length, limits[i].limit_file, limits[i].used_key));
      }
    }
  }
  (void)fclose(groups);
  return room;
}

static double resource_room(int resource, const char* used_key) {
  struct rlimit limit;
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return INFINITY;
  }
  return (double)limit.rlim_cur - 1024 * read_number("/proc/self", "status", used_key, 0);
}

size_t dmd_available_memory(void) {
  const double node = 1024 * read_number("/proc", "meminfo", "MemAvailable:", installed_memory() / 1024);
  const double own = fmin(resource_room(RLIMIT_AS, "VmSize:"), resource_room(RLIMIT_DATA, "VmData:"));
  return (size_t)fmax(fmin(fmin(node, own), dmd_cgroup_room("")), 0);
}

dmd_placement dmd_find_placement(void) {
  cpu_set_t cores = {0};
  const bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
  return (dmd_placement){node_hash(), hash(&cores, sizeof cores),
                         known ? CPU_COUNT(&cores) : (int)sysconf(_SC_NPROCESSORS_ONLN)};
}

#else

void dmd_prefer_huge_pages(void* memory, size_t bytes) {
  (void)memory, (void)bytes;
}

void dmd_prefault(void* memory, size_t bytes) {
  (void)memory, (void)bytes;
}

#ifndef _WIN32

// macOS counts its caches as used, so its free memory says little.
size_t dmd_available_memory(void) {
  return (size_t)(installed_memory() / 2);
}

dmd_placement dmd_find_placement(void) {
  return (dmd_placement){node_hash(), 0, (int)sysconf(_SC_NPROCESSORS_ONLN)};
}

#endif
#endif
