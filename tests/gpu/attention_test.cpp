// Attention on the tensor cores, and in decoding.
#include <numeric>

#include "against_cpu.h"

namespace weft::test {
namespace {

int sumOf(const Indices& lengths) { return std::accumulate(lengths.begin(), lengths.end(), 0U); }

struct AttentionCase {
  const char* name;
  Indices queries, keys;
  int width;
  AttentionOptions options;
  bool hasMask = false;
  /// Rows that no sequence owns, in a layout with bounds.
  int spare = 0;
};

Expr attendIn(const Graph& on, const AttentionCase& c, Type values, Type arrays) {
  AttentionOptions options = c.options;
  const int keyHeads = options.keyHeads != 0 ? options.keyHeads : options.heads;
  const auto leaf = [&](const Indices& lengths, int heads) {
    return cast(leafWithin(values, on, {sumOf(lengths) + c.spare, heads * c.width}), arrays);
  };
  const Expr q = leaf(c.queries, options.heads);
  const Expr k = leaf(c.keys, keyHeads);
  const Expr v = leaf(c.keys, keyHeads);
  AttentionLayout layout(
      on, AttentionBounds{c.keys.size() + c.spare, static_cast<size_t>(q->shape()[0]),
                          static_cast<size_t>(k->shape()[0]), std::ranges::max(c.queries),
                          std::ranges::max(c.keys)});
  layout.set(c.queries, c.keys);
  if (c.hasMask) {
    options.mask = randomLeaf(on, {1, options.heads, static_cast<int>(std::ranges::max(c.queries)),
                                   static_cast<int>(std::ranges::max(c.keys))});
  }
  return cast(packedAttention(q, k, v, layout, options), Type::float32);
}

class TensorCoreAttention : public OnGpu, public testing::WithParamInterface<Type> {};

// The weights are rounded before their product, and with 16-bit arrays the result is too.
TEST_P(TensorCoreAttention, FollowsTheReferenceBothWays) {
  const Type type = GetParam();
  const AttentionCase cases[] = {
      {"short sentences", {25, 9, 1, 32, 17}, {25, 9, 1, 32, 17}, 64, {.heads = 2, .causal = true}},
      {"across", {3, 0, 40}, {33, 5, 2}, 32, {.heads = 3, .dropout = 0.2f, .keyHeads = 1}},
      {"long", {150}, {170}, 16, {.causal = true, .dropout = 0.1f}},
      {"one long among short", {2, 100, 1, 1, 1, 1, 1}, {2, 100, 1, 1, 1, 1, 1}, 8, {.heads = 2}},
      {"window", {90}, {100}, 24, {.heads = 2, .causal = true, .window = 20}},
      {"window both ways", {70}, {70}, 8, {.window = 5}},
      {"odd width, cap and mask", {20, 35}, {37, 4}, 35, {.heads = 2, .scale = 1, .cap = 2}, true},
      {"spare rows", {5, 18}, {7, 18}, 20, {.heads = 2}, false, 9},
      {"several chunks", {33}, {40}, 144, {.heads = 2, .causal = true, .keyHeads = 1}},
      {"the widest", {70}, {35}, 256, {}},
      {"too wide", {5}, {6}, 260, {}}};
  for (const AttentionCase& c : cases) {
    SCOPED_TRACE(c.name);
    const auto model = [&](Type arrays) -> Model {
      return [&, arrays](const Graph& on) { return attendIn(on, c, type, arrays); };
    };
    const auto want = resultsOf(model(Type::float32), {.instructionSet = "reference"});
    const auto got = resultsOf(model(type), {}, typeName(type));
    expectClose(got, want, 4 * roundingOf(type));
    EXPECT_TRUE(got == resultsOf(model(type), {}, typeName(type)));
    expectClose(resultsOf(model(Type::float32), {}, typeName(type)), want, 4 * roundingOf(type));
  }
}

TEST_P(TensorCoreAttention, AQueryThatIsLeftNoKeyGetsZeros) {
  g->getBackend()->setGemmType(typeName(GetParam()));
  const Expr x = randomParam({2, 16});
  const Expr y = attention(x, x, x, {.mask = constant({2, 2}, {-kInf, -kInf, 0, -kInf})});
  backprop(y, Floats(32, 1));
  Floats want(16);
  std::ranges::copy(run(slice(x, 0, 0)), std::back_inserter(want));
  EXPECT_VALUES(y, want, {.rtol = roundingOf(GetParam())});
  Floats gradient(32);
  std::fill_n(gradient.begin(), 16, 1);
  EXPECT_VALUES(x->grad(), gradient, {.atol = 1e-5});
}

TEST_P(TensorCoreAttention, DecodingReadsListedRowsBesideAPrompt) {
  for (const auto& [width, queries] :
       {std::pair(64, Indices{1, 4, 8}), {35, {1, 50, 3}}, {256, {1, 1, 1}}, {260, {1, 20, 2}}}) {
    SCOPED_TRACE(width);
    const auto result = [&, width = width, queries = queries](const Settings& settings,
                                                              Type arrays) {
      const Graph on = makeGraph(settings);
      if (arrays != Type::float32) on->getBackend()->setGemmType(typeName(arrays));
      const auto leaf = [&](int rows, int heads) {
        return cast(leafWithin(GetParam(), on, {rows, heads * width}), arrays);
      };
      const Indices keys{700, 60, 9};
      const AttentionLayout layout(on, queries, keys, randomIndices(sumOf(keys), 1, 100));
      const Expr q = leaf(sumOf(queries), 2);
      const Expr k = leaf(100, 1);
      return run(
          packedAttention(q, k, leaf(100, 1), layout, {.heads = 2, .causal = true, .keyHeads = 1}));
    };
    const Floats want = result({.instructionSet = "reference", .inference = true}, Type::float32);
    expectClose({result({.inference = true}, GetParam())}, {want}, 2 * roundingOf(GetParam()));
    expectClose({result({.inference = true}, Type::float32)}, {want}, 1e-5);
  }
}

// Two heads then share a warp, and finding a query's sequence takes three rounds.
TEST_P(TensorCoreAttention, DecodesAThousandSequences) {
  const auto result = [&](const Settings& settings, Type arrays) {
    const Graph on = makeGraph(settings);
    if (arrays != Type::float32) on->getBackend()->setGemmType(typeName(arrays));
    const auto leaf = [&](int rows) {
      return cast(leafWithin(GetParam(), on, {rows, 96}), arrays);
    };
    Indices queries = randomIndices(1100, 1, 3);
    Indices keys = randomIndices(1100, 2, 12);
    for (Indices* counts : {&queries, &keys}) {
      for (IndexType& count : *counts) ++count;
    }
    const AttentionLayout layout(on, queries, keys, randomIndices(sumOf(keys), 3, 100));
    const Expr q = leaf(sumOf(queries));
    const Expr k = leaf(100);
    return run(packedAttention(q, k, leaf(100), layout, {.heads = 2}));
  };
  const Floats want = result({.instructionSet = "reference", .inference = true}, Type::float32);
  expectClose({result({.inference = true}, GetParam())}, {want}, 2 * roundingOf(GetParam()));
}

TEST_P(TensorCoreAttention, TakesMemoryInALineWithItsLength) {
  ONLY_ON_THE_EMULATION();
  const SkippedKernels skipped;
  g->getBackend()->setGemmType(typeName(GetParam()));
  const Expr x = cast(g->param("x", {1 << 16, 64}, inits::zeros()), GetParam());
  g->backward(attention(x, x, x));
  EXPECT_LT(g->allocator()->peak() + g->getBackend()->takeScratchPeak(), size_t{200} << 20);
}

INSTANTIATE_TEST_SUITE_P(, TensorCoreAttention, testing::Values(Type::float16, Type::bfloat16),
                         [](const auto& test) { return std::string(typeName(test.param)); });

}  // namespace
}  // namespace weft::test
