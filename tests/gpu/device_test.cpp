// What differs on a GPU: its memory, its errors and its waits.
#include <numeric>

#include "support/gpu.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

TEST(NoSuchGpu, IsAnErrorThatLeavesTheGraphUsable) {
  const auto graph = New<ExpressionGraph>();
  const size_t beyond = availableGpus();
  EXPECT_ERROR(graph->setDevice({beyond, DeviceType::gpu}),
               "cannot use GPU " + std::to_string(beyond));
  graph->setDevice(CPU0);
  EXPECT_VALUES(run(graph->ones({2}) * 3), {3, 3});
  EXPECT_ERROR(graph->getBackend()->setGemmType("tf32"), "needs a GPU");
}

class Gpu : public GraphTest {
 protected:
  void SetUp() override { ONLY_ON_A_GPU(); }

  Graph cpu = makeGraph({.instructionSet = "reference"});
};

TEST_F(Gpu, RefusesWhatOnlyTheCpuHas) {
  EXPECT_EQ(g->getBackend()->getInstructionSet(), "cuda");
  EXPECT_ERROR(g->getBackend()->setInstructionSet("portable"), "only 'cuda'");
  EXPECT_ERROR(g->setDefaultElementType(Type::float64), "only on the CPU");
  EXPECT_ERROR(g->reuseWorkspace(cpu), "cpu0");
  const Expr here = constant({1, 2});
  const Expr there = cpu->ones({2});
  EXPECT_VALUES(run(here), {1, 2});
  cpu->forward();
  EXPECT_ERROR(Element(functional::_1 = functional::_2, here->val(), there->val()), "gpu", "cpu0");
  EXPECT_ERROR(New<ExpressionGraph>()->setDevice(testedDevice(), New<cpu::WrappedDevice>(CPU0)),
               "cpu0");
}

TEST_F(Gpu, ValuesTravelBothWays) {
  const Expr there = cpu->param("w", {3}, inits::fromVector(Floats{1, 2, 3}));
  cpu->forward();
  g->copyParams(cpu);
  const Tensor here = g->get("w")->val();
  EXPECT_VALUES(here, {1, 2, 3});
  EXPECT_EQ(here->hash(), there->val()->hash());
  here->set(1, 5);
  here->swap(there->val());
  EXPECT_VALUES(there, {1, 5, 3});
  EXPECT_VALUES(run(g->constant({3}, inits::fromTensor(there->val()), Type::float16)), {1, 5, 3});
  here->subtensor(1, 2)->copyFrom(here->subtensor(0, 2));
  cpu->copyParams(g);
  EXPECT_VALUES(there, {1, 1, 2});
}

TEST_F(Gpu, UploadsBeyondTheStagingMemoryArriveWhole) {
  std::vector<Expr> arrays;
  std::vector<Indices> values;
  for (const size_t count : {3 << 20, 2 << 20, 9 << 20}) {
    Indices& own = values.emplace_back(count);
    std::iota(own.begin(), own.end(), count);
    arrays.push_back(g->indices(own));
  }
  g->forward();
  for (size_t i = 0; i < arrays.size(); ++i) {
    Indices got;
    arrays[i]->val()->get(got);
    EXPECT_TRUE(got == values[i]) << i;
  }
}

TEST_F(Gpu, RunningOutOfMemoryIsAnErrorThatItSurvives) {
  EXPECT_THROW(g->reserveWorkspaceMB(size_t{1} << 22), AllocationException);
  EXPECT_ERROR(run(g->zeros({1 << 20, 1 << 20})), "out of memory on GPU");
  g->clear();
  EXPECT_VALUES(run(g->ones({2}) * 3), {3, 3});
}

TEST_F(Gpu, ABadIndexIsReportedOnceByTheNextWait) {
  const std::function<Expr(const Expr&, const Expr&)> uses[] = {
      [](const Expr& x, const Expr& at) { return rows(x, at); },
      [](const Expr& x, const Expr& at) { return cross_entropy(x, at); },
      [](const Expr& x, const Expr& at) { return overwriteRows(x * 2, at, x); }};
  for (const auto& use : uses) {
    g->clear();
    const Expr y = use(randomConstant({2, 2}), g->indices({1, 77}));
    EXPECT_ERROR(run(y), "index 77", "extent 2");
    EXPECT_NO_THROW(g->getBackend()->synchronize());
  }
  g->clear();
  rows(randomParam({2, 2}), g->indices({static_cast<IndexType>(-7), 0}));
  EXPECT_ERROR((g->backprop(), g->getBackend()->synchronize()), "index -7");
}

TEST_F(Gpu, PassesDoNotWait) {
  const auto step = [&] {
    g->clear();
    const Expr w = g->param("w", {8, 8}, inits::glorotUniform());
    const Expr x = dropout(g->constant({5, 8}, inits::normal()), 0.1f);
    const Expr y = attention(dot(x, w), x, x, {.heads = 2, .causal = true, .dropout = 0.1f});
    cross_entropy(y, g->indices({0, 1, 9, 3, 4}), {.ignoredLabel = 9});
    g->backprop();
  };
  for (int i = 0; i < 2; ++i) step();  // the workspace finds its size
  if (!standIn() || !standIn()->defersWork) GTEST_SKIP() << "this device counts no waits";
  EXPECT_EQ(countsOf(step).waits, 0U);
  EXPECT_EQ(countsOf([&] { valuesOf(g->get("w")->grad()); }).waits, 1U);
}

TEST_F(Gpu, AStandInCatchesAReadByTheHost) {
  if (!standIn() || !standIn()->protectsMemory) GTEST_SKIP() << "this device cannot";
  const Expr x = constant({1, 2});
  run(x);
  EXPECT_DEATH(std::cout << *x->val()->data(), "");
}

}  // namespace
}  // namespace weft::test
