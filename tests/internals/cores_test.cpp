#include "core/cores.h"

#include <gtest/gtest.h>
#include <sched.h>

#include <fstream>

#include "support/files.h"
#include "weft/backend.h"

namespace weft {
namespace {

namespace fs = std::filesystem;

size_t limitWith(const std::string& membership,
                 const std::vector<std::pair<std::string, std::string>>& files) {
  const test::TemporaryFolder folder;
  const fs::path root = folder.path("root");
  for (const auto& [name, contents] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << contents;
  }
  std::ofstream(folder.path("cgroup")) << membership;
  return cgroupCoreLimit(folder.path("cgroup"), root);
}

TEST(Cores, TheTightestQuotaOnTheWayToTheRootCounts) {
  EXPECT_EQ(limitWith("0::/a/b\n",
                      {{"a/cpu.max", "250000 100000\n"}, {"a/b/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(limitWith("0::/\n", {{"cpu.max", "50000 100000\n"}}), 1);
}

TEST(Cores, VersionOneQuotasCount) {
  EXPECT_EQ(limitWith("5:memory:/job\n4:cpu,cpuacct:/job\n",
                      {{"cpu,cpuacct/job/cpu.cfs_quota_us", "400000\n"},
                       {"cpu,cpuacct/job/cpu.cfs_period_us", "100000\n"}}),
            4);
}

TEST(Cores, NoQuotaIsNoLimit) {
  EXPECT_EQ(limitWith("0::/a\n", {{"a/cpu.max", "max 100000\n"}}), SIZE_MAX);
  EXPECT_EQ(limitWith("1:cpu:/\n",
                      {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
            SIZE_MAX);
  EXPECT_EQ(limitWith("", {}), SIZE_MAX);
}

TEST(Cores, TheAffinityMaskCounts) {
  cpu_set_t before;
  ASSERT_EQ(sched_getaffinity(0, sizeof before, &before), 0);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
  EXPECT_EQ(availableThreads(), 1);
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace
}  // namespace weft
