// The sizes at which a GPU's kernels take another way than at those of the case table.
#include "support/gpu.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using Model = std::function<Expr(const Graph&)>;

Expr randomLeaf(const Graph& g, const Shape& shape) {
  const size_t number = g->params()->size();
  return g->param(std::to_string(number), shape, inits::fromVector(randomFloats(shape, number)));
}

/// The value, and each parameter's gradient.
std::vector<Floats> resultsOf(const Model& model, const Settings& settings,
                              const std::string& gemmType = "float32") {
  const Graph g = makeGraph(settings);
  g->getBackend()->setGemmType(gemmType);
  const Expr y = model(g);
  backprop(y, randomFloats(y->shape(), 99));
  std::vector<Floats> results{valuesOf(y)};
  for (const Expr& parameter : *g->params()) results.push_back(valuesOf(parameter->grad()));
  return results;
}

void expectClose(const std::vector<Floats>& got, const std::vector<Floats>& want, double share) {
  for (size_t i = 0; i < want.size(); ++i)
    EXPECT_VALUES(got.at(i), want[i], relativeToLargest(want[i], share)) << "result " << i;
}

/// Also that a second run gives the same bits.
void expectAsOnTheCpu(const Model& model) {
  const std::vector<Floats> got = resultsOf(model, {});
  expectClose(got, resultsOf(model, {.instructionSet = "reference"}), 1e-5);
  EXPECT_TRUE(got == resultsOf(model, {}));
}

class GpuKernels : public GraphTest {
 protected:
  void SetUp() override { ONLY_ON_A_GPU(); }
};

TEST_F(GpuKernels, LongRowsTakeABlock) {
  for (const int columns : {1024, 1025, 8193}) {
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
