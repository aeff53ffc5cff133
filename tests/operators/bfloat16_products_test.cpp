// The bfloat16 mode must give what float32 products give on operands that were rounded beforehand.
#include <random>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

Floats rounded(Floats values) {
  for (float& value : values) value = bfloat16(value);
  return values;
}

struct Sizes {
  int m, n, k;
  bool transA, transB;
};

/// The product and the gradients of both operands.
std::vector<Floats> productAndGradients(const Graph& g, const Sizes& s, bool roundsFirst) {
  const auto valuesFor = [&](const Shape& shape, int seed) {
    return roundsFirst ? rounded(randomFloats(shape, seed)) : randomFloats(shape, seed);
  };
  const Shape left = s.transA ? Shape{s.k, s.m} : Shape{s.m, s.k};
  const Shape right = s.transB ? Shape{s.n, s.k} : Shape{s.k, s.n};
  const Expr a = g->param("a", left, inits::fromVector(valuesFor(left, 1)), g->isInference());
  const Expr b = g->param("b", right, inits::fromVector(valuesFor(right, 2)));
  const Expr bias = g->constant({s.n}, inits::fromVector(randomFloats(s.n, 3)));
  const Expr y = affine(a, b, bias, s.transA, s.transB, 0.5f);
  if (g->isInference()) return {run(y)};
  backprop(y, valuesFor(y->shape(), 4));
  return {valuesOf(y), valuesOf(a->grad()), valuesOf(b->grad())};
}

using Bfloat16Products = InstructionSetTest;

TEST_P(Bfloat16Products, EqualFloat32ProductsOfRoundedOperands) {
  std::mt19937 random(1);
  std::vector<Sizes> cases{
      {400, 70, 33, false, false}, {7, 130, 1027, false, true}, {65, 9, 515, true, false}};
  for (int i = 0; i < 32; ++i) {
    const auto size = [&] { return 1 + static_cast<int>(random() % 70); };
    cases.push_back({size(), size(), size(), i % 2 == 0, i % 4 < 2});
  }
  for (const Sizes& sizes : cases) {
    SCOPED_TRACE(formatMessage("{} x {} x {}, {} {}", sizes.m, sizes.n, sizes.k, sizes.transA,
                               sizes.transB));
    const std::vector<Floats> want =
        productAndGradients(makeGraph({.instructionSet = "reference"}), sizes, true);
    for (const bool inference : {false, true}) {
      const Graph graph = makeGraph({.instructionSet = GetParam(), .inference = inference});
      graph->getBackend()->setGemmType("bfloat16");
      const std::vector<Floats> got = productAndGradients(graph, sizes, false);
      for (size_t i = 0; i < got.size(); ++i)
        EXPECT_VALUES(got[i], want[i], relativeToLargest(want[i], 2e-6));
    }
  }
}

TEST_P(Bfloat16Products, RoundToEvenAndKeepSpecialValues) {
  g->getBackend()->setGemmType("bfloat16");
  EXPECT_EQ(g->getBackend()->getGemmType(), GemmType::BFloat16);
  const Expr x = constant({5, 1}, {1 + 0x1p-8f, 1 + 0x3p-8f, kInf, -kInf, kNaN});
  EXPECT_VALUES(run(dot(x, g->ones({1, 1}))), {1, 1 + 0x1p-6f, kInf, -kInf, kNaN}, kExact);
}

TEST_P(Bfloat16Products, ChangingTheTypeRepacksConstantWeights) {
  g->setInference(true);
  const Expr w = param({1, 1}, {1 + 0x1p-10f});
  EXPECT_VALUES(run(dot(g->ones({1, 1}), w)), {1 + 0x1p-10f}, kExact);
  g->getBackend()->setGemmType("bfloat16");
  EXPECT_VALUES(run(dot(g->ones({1, 1}), w)), {1}, kExact);
}

ON_EACH_INSTRUCTION_SET(Bfloat16Products);

}  // namespace
}  // namespace weft::test
