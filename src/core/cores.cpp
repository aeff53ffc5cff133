#include "core/cores.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

#include "core/thread_pool.h"
#include "weft/backend.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

// No quota reads as "max" in cgroup version 2 and as -1 in version 1.
size_t coreLimitIn(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<size_t>(std::ceil(quota / period)) : SIZE_MAX;
}

}  // namespace

size_t cgroupCoreLimit(const fs::path& membership, const fs::path& root) {
  size_t limit = SIZE_MAX;
  std::ifstream lines(membership);
  std::string id;
  std::string controllers;
  std::string path;
  while (std::getline(lines, id, ':') && std::getline(lines, controllers, ':') &&
         std::getline(lines, path)) {
    fs::path group = root / controllers;
    limit = std::min(limit, coreLimitIn(group));
    for (const fs::path& part : fs::path(path).relative_path()) {
      group /= part;
      limit = std::min(limit, coreLimitIn(group));
    }
  }
  return limit;
}

size_t availableThreads() {
  static const size_t quota = cgroupCoreLimit("/proc/self/cgroup", "/sys/fs/cgroup");
  cpu_set_t allowed;
  const size_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                           ? CPU_COUNT(&allowed)
                           : std::thread::hardware_concurrency();
  return std::clamp<size_t>(std::min(cores, quota), 1, ThreadPool::kMaxThreads);
}

}  // namespace weft
