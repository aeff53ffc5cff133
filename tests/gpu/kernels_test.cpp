// The sizes at which a GPU's kernels take another way than at those of the case table.
#include <cmath>

#include "against_cpu.h"

namespace weft::test {
namespace {

using GpuKernels = OnGpu;

TEST_F(GpuKernels, LongRowsTakeABlock) {
  for (const int columns : {1024, 1025, 4097, 8193}) {
    SCOPED_TRACE(columns);
    expectAsOnTheCpu([&](const Graph& on) {
      const Expr x = randomLeaf(on, {3, columns});
      const Expr normed = layerNorm(x, randomLeaf(on, {1, columns}), randomLeaf(on, {1, columns}));
      const Expr best = std::get<0>(topk(x, 5, -1));
      return concatenate(
          {softmax(normed), logsoftmax(x), best, cross_entropy(x, on->indices({0, 1000, 7}), 0.1f)},
          -1);
    });
  }
}

TEST_F(GpuKernels, LongReductionsAreCutIntoParts) {
  for (const Shape& shape :
       {Shape{1, 20011, 1}, Shape{3, 2050, 1}, Shape{2, 301, 130}, Shape{1, 5000, 3}}) {
    SCOPED_TRACE(shape);
    expectAsOnTheCpu([&](const Graph& on) {
      const Expr x = randomLeaf(on, shape);
      return concatenate({mean(square(x), 1), max(x, 1), logsumexp(x, 1)}, 1);
    });
  }
}

TEST_F(GpuKernels, ManyBestAreSorted) {
  expectAsOnTheCpu([](const Graph& on) {
    // Rounding makes ties, which go by position.
    const Expr x = randomLeaf(on, {5, 300});
    const Expr coarse = cast(cast(x * 8, Type::int32), Type::float32);
    return concatenate({gather(x, -1, std::get<1>(topk(coarse, 100, -1))),
                        gather(x, -1, std::get<1>(topk(coarse, 32, -1, false)))},
                       -1);
  });
}

TEST_F(GpuKernels, RepeatedIndicesKeepTheirOrder) {
  for (const int count : {2048, 2049}) {
    expectAsOnTheCpu([&](const Graph& on) {
      const Expr at = on->indices(randomIndices(count, 1, 50));
      const Expr table = randomLeaf(on, {60, 3});
      const Expr written =
          overwriteRows(on->zeros({60, 3}), at, stopGradient(randomLeaf(on, {count, 3})));
      return concatenate({rows(table, at), written});
    });
  }
}

TEST_F(GpuKernels, AttentionOverUnequalLengths) {
  for (const Indices& queries : {Indices{1, 100, 0, 33}, Indices{1, 9, 0, 2}}) {
    for (const bool causal : {false, true}) {
      expectAsOnTheCpu([&](const Graph& on) {
        const int count = static_cast<int>(queries[0] + queries[1] + queries[3]);
        const Expr q = randomLeaf(on, {count, 4 * 35});
        const Expr k = randomLeaf(on, {140, 2 * 35});
        const Expr v = randomLeaf(on, {140, 2 * 35});
        return packedAttention(q, k, v, AttentionLayout(on, queries, {2, 101, 3, 34}),
                               {.heads = 4, .causal = causal, .dropout = 0.2f, .keyHeads = 2});
      });
    }
  }
}

TEST_F(GpuKernels, MoreProductsThanOneCallTakes) {
  expectAsOnTheCpu([](const Graph& on) {
    const Expr a = randomLeaf(on, {65540, 1, 2});
    return bdot(a, randomLeaf(on, {65540, 2, 1}));
  });
}

TEST_F(GpuKernels, NarrowProductsRoundTheirOperands) {
  for (const Type type : {Type::float16, Type::bfloat16}) {
    SCOPED_TRACE(type);
    const auto model = [](const std::function<Expr(Expr)>& prepare) -> Model {
      return [=](const Graph& on) {
        const Expr a = prepare(randomLeaf(on, {2, 37, 45}));
        const Expr b = prepare(randomLeaf(on, {45, 45}));
        return concatenate({dot(a, b), dot(a, b, false, true), bdot(a, a, false, true)}, -1);
      };
    };
    const auto got = resultsOf(model([](Expr x) { return x; }), {}, typeName(type));
    const auto want =
        resultsOf(model([&](const Expr& x) { return cast(cast(x, type), Type::float32); }),
                  {.instructionSet = "reference"});
    expectClose(got, {want[0]}, 1e-5);
    expectClose(got, want, type == Type::float16 ? 0x1p-9 : 0x1p-6);
  }
}

TEST_F(GpuKernels, TheLossReadsSixteenBitLogitsOnce) {
  for (const Type type : {Type::float16, Type::bfloat16}) {
    for (const int columns : {7, 2048, 9001}) {
      const Model model = [&](const Graph& on) {
        return cross_entropy(cast(randomLeaf(on, {3, columns}) * 9 + 100, type),
                             on->indices({0, 6, 3}), 0.1f);
      };
      const auto got = resultsOf(model, {});
      const auto want = resultsOf(model, {.instructionSet = "reference"});
      expectClose(got, {want[0]}, 1e-6);
      expectClose(got, want, 2 * roundingOf(type));
    }
  }
}

TEST_F(GpuKernels, TheBestOfASoftmaxAreThoseOfTheCpu) {
  for (const auto& [columns, k] :
       {std::pair(5, 5), {1000, 40}, {9001, 6}, {300'001, 3}, {1100, 300}}) {
    SCOPED_TRACE(columns);
    const auto best = [columns = columns, k = k](const Settings& settings) {
      const Graph on = makeGraph(settings);
      // Few distinct values make ties, which go by column.
      Floats logits = randomFloats(Shape{2, columns}, 1, 0, 500);
      for (float& logit : logits) logit = std::round(logit) / 64;
      Floats excluded = randomFloats(columns, 2);
      for (float& flag : excluded) flag = flag > 0.5f ? 1 : 0;
      Indices asked = randomIndices(80, 3, columns);
      asked.back() = INT32_MAX;
      const auto [values, places] =
          topkLogSoftmax(on->constant({2, columns}, inits::fromVector(logits)), k,
                         on->constant({1, columns}, inits::fromVector(excluded)),
                         on->constant({2, 40}, inits::fromVector(asked), Type::uint32));
      const Floats scores = run(values);
      return std::pair(scores, valuesOf(places));
    };
    const auto [values, places] = best({.inference = true});
    const auto [wantValues, wantPlaces] = best({.instructionSet = "reference", .inference = true});
    EXPECT_VALUES(values, wantValues);
    EXPECT_VALUES(places, wantPlaces, kExact);
  }
}

TEST_F(GpuKernels, Tf32KeepsTenBits) {
  const Model model = [](const Graph& on) {
    const Expr a = randomLeaf(on, {64, 64});
    return dot(a, randomLeaf(on, {64, 64}));
  };
  expectClose(resultsOf(model, {}, "tf32"), resultsOf(model, {.instructionSet = "reference"}),
              0x1p-9);
}

TEST_F(GpuKernels, FormulasOutgrowTheArgumentAndTheSlots) {
  using namespace functional;
  const Expr x = constant({1, 2, 3, 4, 5});
  run(x);
  Formula chain = _1;
  Formula nested = _1;
  for (int i = 0; i < 300; ++i) chain = chain + 1;
  for (int i = 0; i < 40; ++i) nested = _1 * 2 + -nested;
  Element({_1 = nested, _1 = chain}, {x->val()});
  EXPECT_VALUES(x, {301, 302, 303, 304, 305});
}

}  // namespace
}  // namespace weft::test
