// A stream for each graph, CUDA graphs, and transfers that travel together.
#include <thread>

#include "against_cpu.h"

namespace weft::test {
namespace {

using GpuStreams = OnGpu;
using functional::_1, functional::_2;

void onAnotherThread(const std::function<void()>& work) { std::thread(work).join(); }

TEST_F(GpuStreams, GraphsSeeEachOthersWorkFromAnyThread) {
  const Graph other = makeGraph();
  const Expr mine = constant({1, 2});
  const Expr theirs = other->zeros({2});
  g->forward();
  other->forward();
  const std::function<void()> ways[] = {[&] { theirs->val()->copyFrom(mine->val()); },
                                        [&] { Element(_1 = _2, theirs->val(), mine->val()); },
                                        [&] { CopyCast(theirs->val(), mine->val()); }};
  float value = 0;
  for (const auto& copy : ways) {
    onAnotherThread([&] {
      mine->val()->set(-1.f);
      other->getBackend()->synchronize();
    });
    run(other->ones({1}));
    onAnotherThread([&] { mine->val()->set(++value); });
    copy();
    onAnotherThread([&] {
      mine->val()->set(-2.f);
      g->getBackend()->synchronize();
    });
    EXPECT_VALUES(theirs, {value, value});
  }
}

TEST_F(GpuStreams, AGraphDoesNotWaitForAnotherThreadsGraph) {
  ONLY_ON_THE_EMULATION();
  const Graph other = makeGraph();
  const Expr mine = constant({1, 2});
  const Expr theirs = other->zeros({2});
  other->forward();
  run(mine);
  onAnotherThread([&] { Element(_1 = _1 + 1, theirs->val()); });
  Element(_1 = _1 * 2, mine->val());
  EXPECT_VALUES(mine, {2, 4});
  if (standIn()->defersWork) {
    EXPECT_EQ(countsOf([&] { onAnotherThread([&] { EXPECT_VALUES(theirs, {1, 1}); }); }).waits, 1U);
  }
}

TEST_F(GpuStreams, GraphsShareTheirPinnedMemoryAndHandle) {
  ONLY_ON_THE_EMULATION();
  const auto useAGraph = [] {
    const Graph own = makeGraph();
    run(dot(own->constant({2, 2}, inits::fromVector(Floats{1, 2, 3, 4})), own->ones({2, 2})));
  };
  useAGraph();
  const GpuCounts counts = countsOf(useAGraph);
  EXPECT_EQ(counts.pinnedAllocations + counts.blasHandles + counts.allocatedBytes, 0U);
}

TEST_F(GpuStreams, APlanBecomesCudaGraphsBetweenTheHostsSteps) {
  const Expr x = constant({1, 2}, {1, 2});
  const Expr w = param({2, 2}, {1, 0, 1, 1});
  int calls = 0;
  Expr y, noise;
  Plan plan = g->capture([&] {
    const Expr before = softmax(dot(x, w)) * 0 + dot(x, w);
    const Expr called =
        lambda({before}, {1, 2}, Type::float32, [&](const Expr& out, const std::vector<Expr>& in) {
          ++calls;
          out->val()->copyFrom(in[0]->val());
        });
    y = dot(called, w) * 2;
    noise = g->constant({4}, inits::uniform());
  });
  Floats lastNoise;
  for (int round = 1; round <= 4; ++round) {
    const auto value = static_cast<float>(round);
    x->val()->set(Floats{value, 1});
    plan.run();
    EXPECT_VALUES(y, {2 * value + 4, 2});
    EXPECT_NE(valuesOf(noise), std::exchange(lastNoise, valuesOf(noise)));
    EXPECT_EQ(calls, round);
  }
  ONLY_ON_THE_EMULATION();
  if (standIn()->defersWork && testedDevice().no == 0) {
    EXPECT_GE(countsOf([&] { plan.run(); }).graphLaunches, 2U);
  }
}

TEST_F(GpuStreams, ARecordedPlanKeepsALongProgramAndReportsABadIndex) {
  const Expr at = g->indices({1});
  const Expr table = constant({2, 1}, {10, 20});
  Expr y;
  Plan plan = g->capture([&] {
    y = rows(table, at);
    for (int i = 0; i < 45; ++i) y = y + 1;
    y = softmax(y) * y;
  });
  for (const IndexType index : {1, 0, 1, 0}) {
    at->val()->set(Indices{index});
    plan.run();
    EXPECT_VALUES(y, {55.f + 10 * index});
  }
  at->val()->set(Indices{2});
  EXPECT_ERROR((plan.run(), valuesOf(y)), "index 2");
}

TEST_F(GpuStreams, AGatheredUploadArrivesBeforeItsMemoryIsFreed) {
  g->getBackend()->gatherUploads([&] {
    Tensor passing;
    TensorAllocator own(g->getBackend());
    own.allocate(passing, {3});
    passing->set(Floats{1, 2, 3});
  });
  EXPECT_VALUES(run(g->ones({2}) * 3), {3, 3});
}

TEST_F(GpuStreams, GatheredUploadsKeepTheirOrder) {
  const Expr a = g->zeros({3});
  const Expr b = g->zeros({3}, Type::int8);
  const Expr large = g->ones({1 << 19});
  g->forward();
  Expr seen;
  EXPECT_THROW(g->getBackend()->gatherUploads([&] {
    a->val()->set(Floats{1, 2, 3});
    a->val()->set(1, 5);
    seen = a * 2;
    g->forward();
    b->val()->set(std::vector<int8_t>{7, 8, 9});
    large->val()->set(Floats(1 << 19, 4));
    a->val()->set(0, 6);
    throw std::runtime_error("what was set stays");
  }),
               std::runtime_error);
  EXPECT_VALUES(seen, {2, 10, 6});
  Floats first, last;
  std::vector<int8_t> bytes;
  getTogether({{a->val(), first}, {b->val(), bytes}, {large->val(), last}});
  EXPECT_VALUES(first, {6, 5, 3});
  EXPECT_EQ(bytes, (std::vector<int8_t>{7, 8, 9}));
  EXPECT_TRUE(last == Floats(1 << 19, 4));
  EXPECT_ERROR(getTogether({{a->val(), bytes}}), "float32");
}

}  // namespace
}  // namespace weft::test
