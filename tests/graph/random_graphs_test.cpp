// Whatever is fused, freed or recomputed, a program sees what plain execution would show it.
#include <random>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using functional::_1, functional::_2;
using Size = std::pair<int, int>;

/// A seeded program over matrices of one size. It holds some nodes, marks checkpoints and calls
/// `forward()` at random. Every step keeps values near 1, so rounding errors stay small.
class RandomProgram {
 public:
  /// With `repeats`, it also differentiates on the way, and the root twice.
  RandomProgram(uint32_t seed, const Settings& settings, Size size, bool repeats = false)
      : random_(seed),
        g_(makeGraph(settings)),
        rows_(size.first),
        columns_(size.second),
        repeats_(repeats) {}

  /// The values of the held nodes, then their gradients and those of the parameters.
  std::map<std::string, Floats> observe() {
    if (g_->isInference()) rehearse();
    build();
    g_->forward();
    std::map<std::string, Floats> seen;
    for (const auto& [name, node] : held_) seen["value of " + name] = valuesOf(node);
    if (g_->isInference()) return seen;
    g_->backward();
    if (repeats_) g_->backward(held_.at("the root"));
    for (const auto& [name, node] : held_) {
      EXPECT_VALUES(node, seen["value of " + name], kExact) << "backward() changed " << name;
      if (node->grad()) seen["gradient of " + name] = valuesOf(node->grad());
    }
    for (const Expr& p : *g_->params()) seen["gradient of " + p->name()] = valuesOf(p->grad());
    return seen;
  }

  /// The same of the last of three steps, between which the parameters change.
  std::map<std::string, Floats> observeSteps(bool captures) {
    const std::mt19937 program = random_;
    const auto step = [&] {
      random_ = program;
      held_.clear();
      build();
      g_->isInference() ? g_->forward() : g_->backprop();
    };
    Plan plan = captures ? g_->capture(step) : Plan();
    for (int i = 0; i < 3; ++i) {
      for (const Expr& p : *g_->params()) {
        if (i > 0) Element(_1 = _1 * 0.9f, p->val());
      }
      if (i == 1) g_->params()->vals();  // which may move them
      g_->clear();
      captures ? plan.run() : step();
    }
    std::map<std::string, Floats> seen;
    const auto see = [&](const std::string& name, const Expr& node) {
      seen["value of " + name] = valuesOf(node);
      if (node->grad()) seen["gradient of " + name] = valuesOf(node->grad());
    };
    for (const auto& [name, node] : held_) see(name, node);
    for (const Expr& p : *g_->params()) see(p->name(), p);
    return seen;
  }

 private:
  static constexpr int kSteps = 30;

  /// Runs the program once and rewinds it, so that the next run meets memoized results.
  void rehearse() {
    const std::mt19937 program = random_;
    const Ptr<RandomGenerator> stream = g_->getBackend()->getRandomGenerator();
    const uint64_t start = stream->getState();
    build();
    g_->forward();
    held_.clear();
    g_->clear();
    random_ = program;
    stream->setState(start);
  }

  int below(int bound) { return static_cast<int>(random_() % bound); }

  /// A parameter, often one that is in use already, or a constant.
  Expr leaf(const Shape& shape, float range = 1) {
    const int variant = below(4);
    const auto init = inits::fromVector(randomFloats(shape, random_(), -range, range));
    if (variant == 0) return g_->constant(shape, init);
    return g_->param(formatMessage("{} {} {}", shape, range, variant), shape, init);
  }

  Expr matrix() { return leaf({rows_, columns_}); }
  Expr row() { return leaf({1, columns_}); }
  Expr weights(int size) { return leaf({size, size}, 1.5f / std::sqrt(static_cast<float>(size))); }

  Expr pointwise(const Expr& a, const Expr& b) {
    switch (below(12)) {
      case 0:
        return tanh(a + b);
      case 1:
        return a * tanh(b);
      case 2:
        return (a - b) * 0.5f;
      case 3:
        return a / (square(b) + 1);
      case 4:
        return swish(a);
      case 5:
        return sin(a * 1.5f + 0.25f);
      case 6:
        return exp(-square(a));
      case 7:
        return sigmoid(a);
      case 8:
        return a * row();
      case 9:
        return a * 0.5f + leaf({rows_, 1});
      case 10:
        return dropout(a * 0.75f, 0.25f);
      default:
        return stopGradient(tanh(b)) * a;
    }
  }

  Expr structural(const Expr& a, const Expr& b) {
    const int cut = 1 + below(rows_ - 1);
    const Expr bias = row();
    switch (below(16)) {
      case 0:
        return affine(a, weights(columns_), bias);
      case 1:
        return tanh(dot(a, weights(columns_), false, true) + bias);
      case 2:
        return (dot(a, transpose(weights(columns_))) + b) * 0.5f;
      case 3:
        return dot(weights(rows_), a, true);
      case 4:
        return bdot(softmax(bdot(a, b, false, true, 1.f / columns_)), b);
      case 5:
        return softmax(a, cut % 2);
      case 6:
        return layerNorm(a + b, bias, bias, 0.5f);
      case 7:
        return a - mean(b, cut % 2);
      case 8:
        return tanh(a * mean(square(b) * bias, -1));
      case 9:
        return reshape(transpose(a), a->shape());
      case 10:
        return reshape(tanh(flatten(a)), a->shape());
      case 11:
        return concatenate({narrow(a, 0, cut, rows_ - cut), narrow(b, 0, 0, cut)});
      case 12:
        return slice(a, 1, Slice(-1, Slice::END, -1)) * tanh(slice(b, 0, cut));
      case 13:
        return rows(a, randomIndices(rows_, cut, rows_));
      case 14:
        return overwrite(a, 0, cut, slice(b, 0, 0));
      default:
        return halvedByHand(a) + sin(cross_entropy(b, g_->indices(Indices(rows_, 1))));
    }
  }

  static Expr halvedByHand(const Expr& a) {
    return lambda(
        {a}, a->shape(), Type::float32,
        [](const Expr& out, const std::vector<Expr>& in) {
          Element(_1 = _2 / 2, out->val(), in[0]->val());
        },
        [](const Expr& out, const std::vector<Expr>& in) {
          Add(_1 / 2, in[0]->grad(), out->grad());
        });
  }

  void build() {
    // Few handles stay, so that most nodes are the graph's alone when a pass starts.
    std::vector<Expr> live{matrix(), matrix(), matrix()};
    for (int step = 0; step < kSteps; ++step) {
      const int target = below(4) == 0 ? below(3) : 0;
      const int other = below(3);
      Expr y = below(3) == 0 ? structural(live[target], live[other])
                             : pointwise(live[target], live[other]);
      if (below(8) == 0) held_.emplace(formatMessage("step {} ({})", step, y->type()), y);
      if (below(6) == 0) checkpoint(y);
      Expr& neighbour = live[(target + 1) % 3];
      if (below(6) == 0) neighbour = (neighbour + y) * 0.5f;
      live[target] = std::move(y);
      if (below(20) == 0) g_->forward();
      if (const Expr& any = live[other]; below(6) == 0 && repeats_ && any->trainable())
        g_->backward(total(any));
    }
    const Expr sum = plus(live);
    held_.emplace("the root", sum * constant_like(sum, randomFloats(sum->shape(), 1)));
  }

  std::mt19937 random_;
  Graph g_;
  int rows_, columns_;
  bool repeats_;
  std::map<std::string, Expr> held_;
};

void expectAsTheReference(Settings settings, uint32_t firstSeed, uint32_t programs,
                          bool repeats = false) {
  // The last two are large enough to be fused and to be split across threads.
  constexpr std::array<Size, 5> kSizes{{{3, 5}, {17, 33}, {67, 67}, {130, 67}, {211, 130}}};
  for (uint32_t seed = firstSeed; seed < firstSeed + programs; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Size size = kSizes[seed % kSizes.size()];
    const auto want = RandomProgram(seed, {.instructionSet = "reference"}, size).observe();
    settings.threads = 1 + seed % 3;
    std::map<std::string, Floats> got;
    EXPECT_NO_THROW(got = RandomProgram(seed, settings, size, repeats).observe());
    for (const auto& [what, values] : want) {
      if (settings.inference && what.starts_with("gradient")) continue;
      EXPECT_VALUES(got[what], values, relativeToLargest(values, 2e-5)) << what;
    }
  }
}

TEST(RandomGraphs, OnEachInstructionSet) {
  for (const std::string& name : tunedInstructionSets()) {
    SCOPED_TRACE(name);
    expectAsTheReference({.instructionSet = name}, 0, 25);
  }
}

TEST(RandomGraphs, Fused) { expectAsTheReference({}, 100, 60); }
TEST(RandomGraphs, Unfused) { expectAsTheReference({.fusion = false}, 200, 20); }
TEST(RandomGraphs, Inference) { expectAsTheReference({.inference = true}, 300, 40); }
TEST(RandomGraphs, Checkpointed) { expectAsTheReference({.checkpointing = true}, 400, 40); }
TEST(RandomGraphs, CheckpointedAndUnfused) {
  expectAsTheReference({.fusion = false, .checkpointing = true}, 500, 20);
}

TEST(RandomGraphs, EarlierBackwardPassesChangeNoGradient) {
  expectAsTheReference({}, 700, 40, true);
  expectAsTheReference({.checkpointing = true}, 800, 20, true);
}

TEST(RandomGraphs, CapturedStepsHaveTheBitsOfRebuiltOnes) {
  constexpr std::array<Size, 5> kSizes{{{2, 4}, {3, 5}, {17, 33}, {130, 67}, {701, 192}}};
  const size_t sizes =
      testsGpu() ? 3 : kSizes.size();  // the others are for threads and fused regions
  for (uint32_t seed = 900; seed < 970; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Settings settings{.inference = seed % 7 == 0,
                            .fusion = seed % 7 != 1,
                            .checkpointing = seed % 7 == 2,
                            .threads = 1 + seed % 3};
    const auto observe = [&](bool captures) {
      return RandomProgram(seed, settings, kSizes[seed % sizes], seed % 7 == 3)
          .observeSteps(captures);
    };
    auto captured = observe(true);
    for (const auto& [what, values] : observe(false))
      EXPECT_VALUES(captured[what], values, kExact) << what;
  }
}

// Large enough for fused regions, whose strips depend on the threads.
TEST(RandomGraphs, LargeOnesAgreeUnfusedAndHaveTheSameBitsOnAnyThreads) {
  constexpr std::array<Size, 3> kSizes{{{640, 53}, {701, 192}, {1203, 48}}};
  for (uint32_t seed = 600; seed < 630; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const auto observe = [&](bool fusion, size_t threads) {
      const Settings settings{.inference = seed % 5 == 0,
                              .fusion = fusion,
                              .checkpointing = seed % 5 == 1,
                              .threads = threads};
      return RandomProgram(seed, settings, kSizes[seed % kSizes.size()]).observe();
    };
    auto unfused = observe(false, 2);
    auto onThree = observe(true, 3);
    for (const auto& [what, values] : observe(true, 1)) {
      EXPECT_VALUES(unfused[what], values, relativeToLargest(values, 2e-6)) << what;
      EXPECT_VALUES(onThree[what], values, kExact) << what;
    }
  }
}

}  // namespace
}  // namespace weft::test
