// Products in 16 bits, of odd sizes, and with constant weights.
#include <cmath>

#include "against_cpu.h"
#include "support/files.h"

namespace weft::test {
namespace {

using GpuProducts = OnGpu;

Graph inferenceIn(const std::string& gemmType, const std::string& instructionSet = "") {
  Graph on = makeGraph({.instructionSet = instructionSet, .inference = true});
  on->getBackend()->setGemmType(gemmType);
  return on;
}

Expr inputOf(const Graph& on, const Shape& shape, float bound = 1) {
  return on->constant(shape, inits::fromVector(randomFloats(shape, 77, -bound, bound)));
}

/// An output layer and its loss, both ways.
Expr outputLayer(const Graph& on, Type type, int count, int words) {
  const Expr x = cast(randomLeaf(on, {count, 21}), type);
  const Expr table = randomLeaf(on, {words, 21});
  const Expr logits = affine(x, table, cast(randomLeaf(on, {1, words}), type), false, true);
  return cross_entropy(logits, on->indices(randomIndices(count, 1, words)));
}

TEST_F(GpuProducts, OddSizesArePaddedForTheFastKernels) {
  const Model model = [](const Graph& on) { return outputLayer(on, Type::bfloat16, 13, 101); };
  expectClose(resultsOf(model, {}, "bfloat16"),
              resultsOf(model, {.instructionSet = "reference"}, "bfloat16"),
              2 * roundingOf(Type::bfloat16));
  ONLY_ON_THE_EMULATION();
  const auto everyKind = [] {
    for (const Type type : {Type::float16, Type::bfloat16})
      resultsOf([&](const Graph& on) { return outputLayer(on, type, 13, 101); }, {},
                typeName(type));
    resultsOf([](const Graph& on) { return outputLayer(on, Type::float32, 13, 101); }, {}, "tf32");
    const Graph on = inferenceIn("packed16");
    const Expr x = cast(cast(inputOf(on, {3, 21}), Type::float16), Type::float32);
    run(std::get<0>(
        topkLogSoftmax(affine(x, randomLeaf(on, {21, 101}), randomLeaf(on, {1, 101})), 2)));
  };
  EXPECT_EQ(countsOf(everyKind).misalignedProducts, 0U);
}

TEST_F(GpuProducts, NearlyAsManyRowsAskTheHeuristicOnce) {
  ONLY_ON_THE_EMULATION();
  int rows = 130;
  const auto multiply = [&] { run(dot(randomConstant({++rows, 59}), randomConstant({59, 7}))); };
  EXPECT_GT(countsOf(multiply).heuristics, 0U);
  EXPECT_EQ(countsOf(multiply).heuristics, 0U);
}

TEST_F(GpuProducts, AFusedReluKeepsANaN) {
  for (const char* type : {"float32", "tf32", "packed16", "bfloat16", "int8", "int4"}) {
    const Graph on = inferenceIn(type);
    const Expr x = on->constant({2, 2}, inits::fromVector(Floats{kNaN, 1, -1, -1}));
    const Expr w = on->param("w", {2, 1}, inits::ones());
    EXPECT_VALUES(run(affineWithRelu(x, w, on->zeros({1, 1}))), {kNaN, 0}) << type;
  }
}

/// Three maps of one input, of which the last has an activation.
std::vector<Expr> siblingsOf(const Graph& on, const Expr& x, int outputs) {
  const auto map = [&](int width) {
    const Expr weight = leafWithin(Type::bfloat16, on, {x->shape()[-1], width});
    return std::pair(weight, randomLeaf(on, {1, width}));
  };
  const std::pair<Expr, Expr> maps[] = {map(outputs), map(outputs / 2 + 1), map(7)};
  on->forward();
  const Expr first = affine(x, maps[0].first, maps[0].second);
  const Expr second = dot(x, maps[1].first, false, false, 0.5);
  return {first, second, tanh(affine(x, maps[2].first, maps[2].second, false, false, 1e-6))};
}

// The last two sizes have enough tiles for those of 64 and of 128.
TEST_F(GpuProducts, SiblingsWithConstantWeightsFollowTheReference) {
  for (const std::string type : {"packed16", "bfloat16", "int8", "int4"}) {
    for (const auto& [m, k, n] :
         {std::tuple(1, 600, 40), {19, 33, 17}, {130, 70, 500}, {520, 70, 1100}}) {
      SCOPED_TRACE(formatMessage("{}, {} rows", type, m));
      const auto results = [&, m = m, k = k, n = n](const Graph& on) {
        // Integer weights take activations beyond the range of float16.
        const Expr x = type[0] == 'i'
                           ? inputOf(on, {m, k}, 1e6f)
                           : cast(cast(inputOf(on, {m, k}), Type::bfloat16), Type::float32) * 1024;
        std::vector<Floats> all;
        for (const Expr& y : siblingsOf(on, x, n)) all.push_back(run(y));
        return all;
      };
      expectClose(results(inferenceIn(type)), results(inferenceIn(type, "reference")), 1e-5);
    }
  }
}

TEST_F(GpuProducts, SiblingsShareALaunch) {
  ONLY_ON_THE_EMULATION();
  for (const auto& [type, launches] : {std::pair("packed16", 1U), {"int8", 2U}, {"int4", 2U}}) {
    const Graph on = inferenceIn(type);
    const Expr x = inputOf(on, {4, 64});
    const Expr weights[] = {randomLeaf(on, {64, 32}), randomLeaf(on, {64, 16})};
    const auto multiply = [&] {
      const Expr both[] = {dot(x, weights[0]), relu(dot(x, weights[1]))};
      on->forward();
    };
    multiply();
    EXPECT_EQ(countsOf(multiply).kernels, launches) << type;
  }
}

TEST_F(GpuProducts, IntegerWeightsStaySmall) {
  if (standIn() && !standIn()->isEmulation) GTEST_SKIP() << "the strict device keeps floats";
  constexpr int kSide = 512;
  const TemporaryFolder folder;
  run(g->param("w", {kSide, kSide}, inits::normal()));
  g->save(folder.path("w.npz"));
  for (const auto& [type, bits] : {std::pair("packed16", 16.0), {"int8", 8.2}, {"int4", 4.7}}) {
    const auto weights = New<SharedWeights>(folder.path("w.npz"));
    const Graph on = inferenceIn(type);
    on->attach(weights);
    run(dot(inputOf(on, {1, kSide}), on->get("w")));
    EXPECT_LE(8.0 * static_cast<double>(weights->packedBytes() + weights->plainBytes()),
              bits * kSide * kSide)
        << type;
  }
}

}  // namespace
}  // namespace weft::test
