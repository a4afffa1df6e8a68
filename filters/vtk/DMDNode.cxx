#include "DMDNode.h"

#include <vtkMultiProcessController.h>

#include <cblas.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace dmd {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

// The number after `key` in a file of such lines, or the file's first word for an empty key.
double readNumber(const std::string& path, const std::string& key, double fallback) {
  std::ifstream file(path);
  for (std::string word; !key.empty() && file >> word && word != key;) {
  }
  double value = 0;
  return file >> value ? value : fallback;
}

// A limit on any ancestor binds too. The page cache is not counted as used, since it gives way.
double cgroupRoom(const std::string& root, std::string group, const char* limitFile, const char* usedKey) {
  double room = unlimited;
  for (;; group.erase(group.rfind('/'))) {
    const double limit = readNumber(root + group + limitFile, "", unlimited);
    room = std::min(room, limit - readNumber(root + group + "/memory.stat", usedKey, 0));
    if (group.find('/') == std::string::npos) {
      return room;
    }
  }
}

double cgroupRoom() {
  double room = unlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) {
      room = std::min(room, cgroupRoom("/sys/fs/cgroup", group, "/memory.max", "anon"));
    } else if (controllers == "memory") {
      room =
          std::min(room, cgroupRoom("/sys/fs/cgroup/memory", group, "/memory.limit_in_bytes", "total_rss"));
    }
  }
  return room;
}

double resourceRoom(decltype(RLIMIT_AS) resource, const char* usedKey) {
  rlimit limit{};
  if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
    return unlimited;
  }
  return static_cast<double>(limit.rlim_cur) - 1024 * readNumber("/proc/self/status", usedKey, 0);
}

} // namespace

NodeShare shareNode(vtkMultiProcessController* controller) {
  if (controller == nullptr) {
    return {1, 0};
  }
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);

  // Ranks that the launcher bound to different cores do not compete for them.
  using Place = std::array<unsigned long, 2>;
  const std::hash<std::string_view> hash;
  const Place mine{hash(name.data()), hash({reinterpret_cast<const char*>(&cores), sizeof cores})};
  std::vector<Place> places(controller->GetNumberOfProcesses());
  controller->AllGather(mine.data(), places.front().data(), mine.size());

  std::map<unsigned long, int> ranksOnNode;
  int most = 1;
  for (const Place& place : places) {
    most = std::max(most, ++ranksOnNode[place[0]]);
  }
  const auto rivals = static_cast<int>(std::count(places.begin(), places.end(), mine));
  return {most, std::clamp(CPU_COUNT(&cores) / std::max(rivals, 1), 1, openblas_get_num_threads())};
}

size_t availableMemory() {
  const double installedKiB = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize() / 1024;
  const double room =
      std::min({1024 * readNumber("/proc/meminfo", "MemAvailable:", installedKiB), cgroupRoom(),
                resourceRoom(RLIMIT_AS, "VmSize:"), resourceRoom(RLIMIT_DATA, "VmData:")});
  return static_cast<size_t>(std::max(room, 0.0));
}

} // namespace dmd
