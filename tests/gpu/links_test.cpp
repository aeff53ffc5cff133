// NCCL, and what a failing worker does to the others.
#include <filesystem>
#include <thread>

#include "against_cpu.h"
#include "core/modules.h"
#include "support/files.h"
#include "team/link.h"
#include "weft/team.h"

namespace weft::test {
namespace {

class GpuLinks : public OnGpu {
 protected:
  // The emulation's ranks meet in files there.
  void SetUp() override {
    ONLY_ON_A_GPU();
    if (standIn() && !standIn()->isEmulation) GTEST_SKIP() << "the strict device has no NCCL";
    if (!standIn() && !dlopen("libweft_nccl.so", RTLD_NOW)) GTEST_SKIP() << dlerror();
    std::filesystem::current_path(folder_.path(""));
  }
  void TearDown() override { std::filesystem::current_path(before_); }

 private:
  TemporaryFolder folder_;
  std::filesystem::path before_ = std::filesystem::current_path();
};

// A team of one exchanges nothing, so this takes the module itself.
TEST_F(GpuLinks, OneRankMakesAllOfNcclsCalls) {
  team::GpuLinks& links = *reinterpret_cast<decltype(&weftGpuLinks)>(
      moduleEntry(gpuModuleFile("libweft_nccl.so"), "weftGpuLinks", "there is no NCCL"))();
  const size_t gpu = testedDevice().no;
  const auto link = links.connect(links.newAddress(), {gpu, 0, 1, {gpu}, [] {}});
  const Expr x = constant({1, 2, 3}) * 2;
  g->forward();
  const std::span values(x->val()->data(), 3);
  link->startSum(values, 0);
  link->startBroadcast(values, 0);
  while (!link->isDone()) std::this_thread::yield();
  EXPECT_VALUES(x, {2, 4, 6});
}

const std::vector<DeviceId> kTwoGpus{{0, DeviceType::gpu}, {1, DeviceType::gpu}};

/// Sums a result that has only just been launched, at rank 0, and gives that to all.
Floats sumOverTeam(Team& team, const std::function<void(int stage)>& atStage) {
  const auto graph = New<ExpressionGraph>();
  graph->setDevice(team.device());
  const Expr x = graph->ones({2}) * (team.rank() + 1);
  atStage(0);
  graph->forward();
  team.startSum(x->val(), 0);
  atStage(1);
  graph->reserveWorkspaceMB(4);
  team.wait();
  atStage(2);
  team.startBroadcast(x->val(), 0);
  {
    const auto passing = New<ExpressionGraph>();
    passing->setDevice(team.device());
    passing->reserveWorkspaceMB(1);
    atStage(3);
  }
  team.wait();
  return valuesOf(x);
}

TEST_F(GpuLinks, AnErrorAtAnyMomentEndsAllWorkers) {
  if (availableGpus() < 2) GTEST_SKIP() << "it needs two GPUs";
  for (const size_t failing : {0, 1}) {
    for (int moment = 0; moment < 4; ++moment) {
      const auto work = [&](const Ptr<Team>& team) {
        sumOverTeam(*team, [&](int stage) {
          if (stage == moment && team->rank() == failing) throwError("worker {} gives up", failing);
        });
      };
      EXPECT_ERROR(Team::run(kTwoGpus, work), formatMessage("worker {} gives up", failing));
    }
  }
  Team::run(kTwoGpus,
            [](const Ptr<Team>& team) { EXPECT_VALUES(sumOverTeam(*team, [](int) {}), {3, 3}); });
}

TEST_F(GpuLinks, DifferentExchangesAreAnError) {
  if (availableGpus() < 2) GTEST_SKIP() << "it needs two GPUs";
  const auto work = [](const Ptr<Team>& team) {
    std::string bytes;
    std::vector<double> values(1);
    team->rank() == 0 ? team->broadcast(bytes) : team->sum(values);
  };
  EXPECT_ERROR(Team::run(kTwoGpus, work), "broadcast", "sum");
}

}  // namespace
}  // namespace weft::test
