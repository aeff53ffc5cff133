// The workspace, its allocators, and checkpointing.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr size_t kMegabyte = 1 << 20;
constexpr int kFloatsPerMegabyte = kMegabyte / sizeof(float);

using Workspace = GraphTest;

TEST_F(Workspace, ReservingNeverShrinks) {
  g->reserveWorkspaceMB(8);
  const size_t size = g->allocator()->size();
  EXPECT_GE(size, 8 * kMegabyte);
  g->reserveWorkspaceMB(1);
  EXPECT_EQ(g->allocator()->size(), size);
  EXPECT_ERROR(g->reserveWorkspaceMB(SIZE_MAX / 2));
}

TEST_F(Workspace, GrowthKeepsTensorsValid) {
  const Expr early = constant({1, 2});
  g->forward();
  const Tensor tensor = early->val();
  const size_t before = g->allocator()->size();
  const Expr large = g->ones({static_cast<int>(before / sizeof(float)) + 1});
  g->forward();
  EXPECT_GT(g->allocator()->size(), before);
  EXPECT_VALUES(tensor, {1, 2});
}

TEST_F(Workspace, HoldsNoParametersAndIsReusedAfterClear) {
  const Expr w = g->param("w", {kFloatsPerMegabyte}, inits::ones());
  const Ptr<Allocator> allocator = g->allocator();
  size_t firstSize = 0;
  for (int step = 0; step < 20; ++step) {
    backprop(sum(softmax(tanh(w))));
    g->clear();
    if (step == 0) firstSize = allocator->size();
    EXPECT_EQ(allocator->size(), firstSize);
    EXPECT_EQ(allocator->available(), firstSize);
  }
}

TEST_F(Workspace, FitsTellsWhetherAStepNeedsGrowth) {
  g->reserveWorkspaceMB(4);
  const Expr w = param(Floats{2});
  const auto build = [&](int elements) {
    g->clear();
    return softmax(g->ones({elements}) * w) + w;
  };
  build(1000);
  EXPECT_TRUE(g->fits());
  EXPECT_VALUES(w->grad(), {1000}, {1e-4, 0});
  build(5 * kFloatsPerMegabyte);
  EXPECT_FALSE(g->fits());
  backprop(build(5 * kFloatsPerMegabyte));
  build(5 * kFloatsPerMegabyte);
  EXPECT_TRUE(g->fits());
}

TEST_F(Workspace, CanBeSharedByGraphsThatTakeTurns) {
  const Graph other = makeGraph();
  other->reuseWorkspace(g);
  g->reserveWorkspaceMB(8);
  EXPECT_EQ(other->allocator()->size(), g->allocator()->size());
  const Expr own = param({1, 2}) * 2;
  const Expr theirs = other->ones({2}) * 3;
  EXPECT_VALUES(run(own), {2, 4});
  EXPECT_VALUES(run(theirs), {3, 3});
  other->clear();
  EXPECT_FALSE(own->val() || theirs->val());
  EXPECT_VALUES(g->get("p0"), {1, 2});
  g.reset();
  EXPECT_VALUES(run(other->ones({1}) + 1), {2});
}

TEST(LentWorkspace, IsUsedAndNeverExceeded) {
  std::vector<uint8_t> memory(64 << 10);
  const auto device = New<cpu::WrappedDevice>(CPU0);
  device->set(memory.data(), memory.size());
  EXPECT_EQ(std::tuple(device->data(), device->size(), device->getDeviceId()),
            std::tuple(memory.data(), memory.size(), CPU0));
  const auto g = New<ExpressionGraph>();
  g->setDevice(CPU0, device);
  const Expr y = g->ones({1000}) + 1;
  EXPECT_VALUES(run(y), Floats(1000, 2));
  EXPECT_GE(y->val()->data<uint8_t>(), memory.data());
  EXPECT_LT(y->val()->data<uint8_t>(), memory.data() + memory.size());
  EXPECT_ERROR(run(g->ones({20'000})));
  g->clear();
  EXPECT_ERROR(g->reserveWorkspaceMB(1));
  EXPECT_VALUES(run(g->ones({1})), {1});
}

TEST_F(Workspace, HandsOutRawMemory) {
  const Ptr<Allocator> allocator = g->allocator();
  g->reserveWorkspaceMB(2);
  const MemoryPiece::PtrType bytes = allocator->alloc(3);
  const MemoryPiece::PtrType floats = allocator->alloc<float>(1000);
  EXPECT_GE(floats->size(), 4000);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(floats->data()) % 256, 0);
  EXPECT_LE(allocator->available(), allocator->size() - 4003);
  EXPECT_TRUE(allocator->free(bytes) && allocator->free(floats));
  EXPECT_FALSE(allocator->free(floats));
  EXPECT_EQ(allocator->available(), allocator->size());
  EXPECT_GE(allocator->peak(), 4003);

  allocator->throwAtReallocation(true);
  EXPECT_THROW(allocator->alloc(allocator->size() + 1), AllocationException);
  EXPECT_TRUE(allocator->alloc(allocator->size())) << "freed neighbours must merge";
  allocator->throwAtReallocation(false);
  EXPECT_TRUE(allocator->alloc(1));
  EXPECT_THROW(allocator->alloc<double>(SIZE_MAX / 4), AllocationException);
}

TEST_F(Workspace, MemoryWithoutAValueIsPoisonedInTheseTests) {
  run(g->ones({100}));
  g->clear();
  EXPECT_VALUES(run(g->constant({100}, inits::dummy())), Floats(100, kNaN));
}

TEST_F(Workspace, HandsOutTensors) {
  const Ptr<TensorAllocator> tensors = g->getTensorAllocator();
  EXPECT_EQ(tensors->allocator(), g->allocator());
  Tensor t;
  tensors->allocate(t, {2}, Type::int32);
  t->set(7);
  tensors->allocate(t, {2}, Type::int32);
  EXPECT_VALUES(t, {7, 7});
  g->free(t);
  EXPECT_EQ(g->allocator()->available(), g->allocator()->size());
  EXPECT_ERROR(t->get(0));
}

TEST_F(Workspace, APrivateAllocatorOutlivesClear) {
  const auto tensors = New<TensorAllocator>(g->getBackend());
  tensors->reserveExact(4096);
  tensors->throwAtReallocation(true);
  Tensor t;
  tensors->allocate(t, {1024});
  t->set(7);
  g->clear();
  EXPECT_VALUES(t, Floats(1024, 7));
  Tensor tooLarge;
  EXPECT_THROW(tensors->allocate(tooLarge, {64 * kFloatsPerMegabyte}), AllocationException);
  tensors->free(t);
  EXPECT_EQ(tensors->allocator()->available(), tensors->allocator()->size());
}

TEST_F(Workspace, GivesANodeItsTensorsOnRequest) {
  const Expr y = square(param({1, 2}));
  g->allocateForward(y);
  g->allocateBackward(y);
  ASSERT_TRUE(y->val() && y->grad());
  EXPECT_EQ(y->grad()->shape(), y->shape());
  EXPECT_VALUES(run(y), {1, 4});
  g->allocateForward(y);
  EXPECT_VALUES(y, {1, 4});
}

using InferenceMemory = InferenceTest;

TEST_F(InferenceMemory, ALongChainNeedsRoomForAFewNodes) {
  for (const bool stepByStep : {false, true}) {
    Expr y = g->ones({256, 256});
    for (int i = 0; i < 100; ++i) {
      y = transpose(softmax(y));
      if (stepByStep) g->forwardNext();
    }
    EXPECT_VALUES(run(y), Floats(65536, 1.f / 256));
    EXPECT_LE(g->allocator()->peak(), 5 * y->shape().elements() * sizeof(float));
  }
}

/// An encoder in Marian's style, from ordinary operators, with a checkpoint after each layer.
class Transformer {
 public:
  explicit Transformer(bool checkpointing) : g_(makeGraph({.checkpointing = checkpointing})) {
    g_->getBackend()->setProfile(profile_);
    Expr x = g_->constant({kBatch, kLength, kWidth}, inits::normal());
    for (int layer = 0; layer < 12; ++layer) {
      x = layerNorm(x + dropout(attention(x), 0.1f), weights({kWidth}), weights({kWidth}));
      x = layerNorm(x + dropout(dense(relu(dense(x, 4 * kWidth)), kWidth), 0.1f));
      checkpoint(x);
    }
    mean(flatten(cross_entropy(x, g_->indices(randomIndices(kBatch * kLength, 1, kWidth)))));
    x.reset();
    g_->backprop();
  }

  size_t peak() const { return g_->allocator()->peak(); }
  double flops() const {
    double all = 0;
    for (const Profile::Total& kernel : profile_->totals()) all += kernel.flops;
    return all;
  }
  Floats gradients() const { return valuesOf(g_->params()->grads()); }

 private:
  static constexpr int kBatch = 8, kLength = 32, kWidth = 64, kHeads = 4;

  Expr weights(const Shape& shape) {
    return g_->param("w" + std::to_string(parameters_++), shape, inits::uniform(-0.2f, 0.2f));
  }

  Expr dense(const Expr& x, int width) {
    const Expr w = weights({x->shape()[-1], width});
    return affine(x, w, weights({width}));
  }

  Expr attention(const Expr& x) {
    const auto heads = [&] {
      return swapAxes(reshape(dense(x, kWidth), {kBatch, kLength, kHeads, kWidth / kHeads}), 1, 2);
    };
    const Expr q = heads();
    const Expr k = heads();
    const Expr v = heads();
    const Expr mixed = bdot(softmax(bdot(q, k, false, true, 0.25f)), v);
    return dense(reshape(swapAxes(mixed, 1, 2), x->shape()), kWidth);
  }

  Graph g_;
  Ptr<Profile> profile_ = New<Profile>();
  int parameters_ = 0;
};

TEST(Checkpointing, HalvesThePeakOfATransformerAndKeepsItsGradients) {
  const Transformer plain(false);
  const Transformer checkpointed(true);
  std::cout << "peak " << plain.peak() << " bytes, checkpointed " << checkpointed.peak() << '\n';
  EXPECT_LE(checkpointed.peak(), plain.peak() / 2);
  EXPECT_LT(checkpointed.flops(), 1.4 * plain.flops());
  EXPECT_GT(deviationOf(plain.gradients()), 0);
  EXPECT_VALUES(checkpointed.gradients(), plain.gradients(), {1e-5, 1e-7});
}

TEST(Checkpointing, KeepsConstantsAndHeldNodesAndRunsUserCodeOnce) {
  const Graph g = makeGraph({.checkpointing = true});
  int initialized = 0;
  int calledBack = 0;
  const Expr x = g->param("x", {2}, inits::fromValue(2));
  const auto three = inits::fromLambda([&](const Tensor& t) { t->set(3 + initialized++); });
  const Expr held = square(x) * g->constant({2}, three);
  const Expr stretch = square(callback(square(held), [&](const Expr&) { ++calledBack; }));
  backprop(log(sqrt(checkpoint(stretch))));
  EXPECT_VALUES(held, {12, 12});
  EXPECT_VALUES(x->grad(), {2, 2});
  EXPECT_EQ(std::pair(initialized, calledBack), std::pair(1, 1));
}

}  // namespace
}  // namespace weft::test
