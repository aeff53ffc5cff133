// What PyTorch cannot be the oracle for: modes, caches, batches, checkpoints and mistakes.
#include <weft/nn.h>
#include <weft/optim.h>
#include <weft/weft.h>

#include <numeric>

#include "support/fixture.h"

namespace weft::test {
namespace {

using Modules = GraphTest;

TEST_F(Modules, FollowTheGraphsOneSwitch) {
  const nn::Sequential net{nn::Dropout{0.5f}, nn::Attention{"attention", {.dropout = 0.5f}}};
  const auto result = [&] { return run(net(constant({1, 6, 8}, randomFloats(48, 1)))); };
  EXPECT_NE(result(), result());
  g->setTraining(false);
  const Floats evaluated = result();
  EXPECT_EQ(result(), evaluated);
  g->setTraining(true);
  g->setInference(true);
  EXPECT_EQ(result(), evaluated);
}

TEST_F(Modules, ComposeAndNameTheirParameters) {
  const nn::Sequential net{nn::Linear{"first", 3}, tanh,
                           nn::Sequential{nn::Gru{"inner", 2}, nn::RmsNorm{"norm"}}};
  net(randomConstant({2, 4, 5}));
  g->backprop();
  std::string names;
  for (const Expr& parameter : *g->params()) names += parameter->name() + ' ';
  EXPECT_EQ(names,
            "first.bias first.weight inner.bias_hh_l0 inner.bias_ih_l0 inner.weight_hh_l0 "
            "inner.weight_ih_l0 norm.weight ");
}

TEST_F(Modules, ARunningMomentIgnoresABatchThatIsNotFinite) {
  run(nn::BatchNorm{"norm"}(constant({2, 2}, {kNaN, 10, 0, 30})));
  EXPECT_VALUES(g->get("norm.running_mean"), {0, 2});
}

TEST_F(Modules, ACacheGivesWhatTheWholeSequenceDoes) {
  g->setInference(true);
  const nn::Attention layer{"attention", {.heads = 4, .causal = true, .keyHeads = 2}, true, 1000};
  const Expr x = randomConstant({3, 90, 16});
  const Expr whole = layer(x);
  nn::KeyValueCache cache;
  for (int count = 2; cache.length() < 85; count = count % 6 + 1) {
    const Floats want = run(narrow(whole, 1, cache.length(), count));
    EXPECT_VALUES(run(layer(narrow(x, 1, cache.length(), count), cache)), want);
  }
  EXPECT_ERROR(layer(randomConstant({2, 1, 16}), cache), "one batch");
  g->setInference(false);
  EXPECT_ERROR(layer(x, cache), "no gradient");
}

TEST_F(Modules, MistakesNameTheirLayer) {
  const Expr x = randomConstant({1, 6});
  EXPECT_ERROR((nn::Linear{"head", 2}(nullptr)), "'head'", "null");
  EXPECT_ERROR((nn::Conv1d{"conv", 4, 1, {.groups = 4}}(x)), "'conv'", "4 groups of 6");
  EXPECT_ERROR(nn::BatchNorm{"norm"}(x), "'norm'", "more than one value");
  EXPECT_ERROR((nn::Attention{"attention", {.heads = 4}}(x)), "'attention'", "4 heads");
  EXPECT_ERROR((nn::Lstm{"lstm", 2}(x)), "'lstm'", "[batch, time, features]");
  EXPECT_ERROR((nn::Lstm{"lstm", 2}.run(atleast_3d(x), {x})), "'lstm'", "a state or the mask");
}

class Datasets : public GraphTest {
 protected:
  /// Example `i` has the features `i` and `-i`, and the label `i - 1`.
  Datasets() {
    std::vector<int8_t> features;
    std::vector<int64_t> labels;
    for (int8_t i = 0; i < 10; ++i) {
      features.insert(features.end(), {i, static_cast<int8_t>(-i)});
      labels.push_back(i - 1);
    }
    arrays = {io::fromVector(features, "x"), io::fromVector(labels, "y")};
    arrays[0].shape = {10, 2};
    arrays[1].shape = {10};
    io::saveItems(folder.path("x.npz"), {arrays[0]});
    io::saveItems(folder.path("y.npy"), {arrays[1]});
  }

  nn::Dataset open(const nn::DatasetOptions& options) const {
    return nn::Dataset({folder.path("x.npz"), folder.path("y.npy")}, options);
  }

  Floats examplesOf(nn::Dataset& data, uint64_t epoch) {
    Floats examples;
    for (size_t i = 0; i < data.batchesPerEpoch(); ++i) {
      const nn::Batch batch = data.batch(epoch * data.batchesPerEpoch() + i);
      const Expr labels = batch.indices(g, "y");
      const Floats features = run(batch.floats(g, "x"));
      for (int row = 0; row < batch.size(); ++row) {
        examples.push_back(features[2 * row]);
        EXPECT_EQ(features[2 * row + 1], -examples.back());
        EXPECT_EQ(labels->val()->get<IndexType>(row) + 1, examples.back());
      }
    }
    return examples;
  }

  TemporaryFolder folder;
  std::vector<io::Item> arrays;
};

TEST_F(Datasets, AnEpochHasEachExampleOnceInAnOrderOfItsOwn) {
  nn::Dataset ordered = open({.batchSize = 4, .shuffle = false});
  const Floats all = examplesOf(ordered, 3);
  EXPECT_EQ(all, (Floats{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}));
  nn::Dataset data = open({.batchSize = 4});
  const Floats first = examplesOf(data, 0);
  const Floats second = examplesOf(data, 1);
  EXPECT_TRUE(std::ranges::is_permutation(first, all) && std::ranges::is_permutation(second, all));
  EXPECT_NE(first, second);
  nn::Dataset resumed = open({.batchSize = 4, .dropLast = true});
  EXPECT_EQ(examplesOf(resumed, 1), Floats(second.begin(), second.begin() + 8));
  nn::Dataset reseeded = open({.batchSize = 4, .seed = 1});
  EXPECT_NE(examplesOf(reseeded, 0), first);
}

TEST_F(Datasets, MistakesAreNamed) {
  EXPECT_ERROR(open({.batchSize = 11, .dropLast = true}), "10 examples make no batch of 11");
  EXPECT_ERROR(open({}).batch(0).floats(g, "z"), "'z'", "'x' 'y'");
  EXPECT_ERROR(nn::Batch({io::fromVector(Floats{1, 0.5f}, "y")}).indices(g, "y"), "'y' holds 0.5");
  arrays[1].shape = {9};
  EXPECT_ERROR(nn::Dataset(arrays), "'x' has 10 examples, but 'y' has 9");
}

struct NoisyRun {
  explicit NoisyRun(size_t seed)
      : graph(makeGraph({.seed = seed})), optimizer(graph, {.smoothing = 0.1f}) {}

  Floats trainUntil(uint64_t steps) {
    const nn::Sequential net{nn::Linear{"in", 9}, nn::BatchNorm{"norm"}, nn::Dropout{0.3f}, square};
    while (optimizer.steps() < steps) {
      graph->clear();
      const float blowUp = optimizer.steps() == 1 ? kInf : 1;
      graph->backward(net(graph->constant({6, 5}, inits::normal())) * blowUp);
      optimizer.update(0.01f);
    }
    return valuesOf(graph->params(Type::float32)->vals());
  }

  Graph graph;
  optim::Optimizer optimizer;
};

TEST(Checkpoints, ResumeBitForBitOnAnEmptyGraph) {
  const TemporaryFolder folder;
  for (const char* name : {"state.npz", "state.safetensors", "state.bin"}) {
    NoisyRun unbroken(1);
    unbroken.graph->param("counter", {1}, inits::fromValue(7), Type::int64);
    unbroken.trainUntil(3);
    unbroken.optimizer.save(folder.path(name), "epoch: 4");
    NoisyRun resumed(2);
    EXPECT_EQ(resumed.optimizer.resume(folder.path(name)), "epoch: 4");
    EXPECT_EQ(resumed.optimizer.skipped(), 1);
    EXPECT_EQ(resumed.trainUntil(6), unbroken.trainUntil(6));
    EXPECT_VALUES(resumed.graph->get("counter"), {7});
    EXPECT_EQ(resumed.optimizer.smoothedParameters().back().bytes,
              unbroken.optimizer.smoothedParameters().back().bytes);
  }
}

TEST(Checkpoints, OneOfAnotherModelChangesNothing) {
  const TemporaryFolder folder;
  NoisyRun run(1);
  run.trainUntil(1);
  run.optimizer.save(folder.path("state.npz"));
  for (const auto& [name, cause] : {std::pair("in.bias", "'in.bias' is float32 [2]"),
                                    {"other", "lacks the parameter 'other'"}}) {
    NoisyRun other(1);
    const Expr parameter = other.graph->param(name, {2}, inits::ones());
    other.graph->forward();
    EXPECT_ERROR(other.optimizer.resume(folder.path("state.npz")), "state.npz", cause);
    EXPECT_EQ(other.graph->params()->size(), 1);
    EXPECT_VALUES(parameter, {1, 1});
  }
}

TEST(KeyValueCache, ReservesAtMostTwiceItsNeed) {
  constexpr int kWidth = 256;
  constexpr int kLayers = 16;
  const Graph g = makeGraph({.inference = true});
  std::vector<nn::KeyValueCache> caches(kLayers);
  for (int length = 0; length < 300; length = caches[0].length()) {
    const int more = length == 0 ? 100 : 1;
    Expr x = g->constant({1, more, kWidth}, inits::normal());
    for (nn::KeyValueCache& cache : caches) x = cache.attend(x, x, x, {.causal = true});
    run(x);
    const size_t need = sizeof(float) * 2 * kLayers * kWidth * (length + more);
    ASSERT_LE(g->allocator()->peak(), 2 * need) << "after " << length;
  }
}

TEST_F(Modules, SaveAHiddenLayerInSixteenBits) {
  ONLY_ON_THE_CPU("too large for the emulation");
  constexpr int kRows = 1024;
  constexpr int kHidden = 512;
  const auto savedBytes = [&](const std::string& gemmType) {
    g = makeGraph();
    g->getBackend()->setGemmType(gemmType);
    const auto layer = [&](const Expr& x, const std::string& name, int width) {
      return nn::mixedPrecisionAffine(
          x, g->param(name, {x->shape()[-1], width}, inits::glorotUniform()), nullptr);
    };
    const Expr loss = total(layer(relu(layer(g->ones({kRows, 4}), "in", kHidden)), "out", 4));
    g->forward();
    return g->allocator()->size() - g->allocator()->available();
  };
  EXPECT_GE(savedBytes("float32"), size_t{4} * kRows * kHidden);
  EXPECT_LE(savedBytes("bfloat16"), size_t{2} * kRows * kHidden * 11 / 10);
}

TEST_F(Modules, ACacheCannotBeExtendedInACapturedStep) {
  g->setInference(true);
  nn::KeyValueCache cache;
  const Expr prompt = randomConstant({1, 5, 4});
  const Expr x = randomConstant({1, 1, 4});
  run(cache.attend(prompt, prompt, prompt, {}));
  EXPECT_ERROR(g->capture([&] { cache.attend(x, x, x, {}); }), "extends a cache");
  EXPECT_EQ(cache.length(), 5);
}

}  // namespace
}  // namespace weft::test
