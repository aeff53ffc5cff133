// Dropout, residual and norm as one kernel, each way.
#include "against_cpu.h"

namespace weft::test {
namespace {

using GpuFusedRegions = OnGpu;

/// What follows a Transformer's sublayer. Its dropout has a row for each position.
Expr afterSublayer(const Expr& narrow, const Expr& input, const Expr& masks, const Expr& positions,
                   const Expr& gamma, const Expr& beta) {
  const Expr sum = cast(narrow, Type::float32) * rows(masks, positions) + input;
  return beta ? layerNorm(sum, gamma, beta) : rmsNorm(sum, gamma);
}

TEST_F(GpuFusedRegions, HaveTheBitsOfTheirStepsAndTheValuesOfTheCpu) {
  // The widest have too little shared memory for all that the backward pass keeps.
  for (const auto& [count, width] : {std::pair(1, 32), {70, 100}, {19, 512}, {11, 4096}}) {
    for (const bool isCentered : {true, false}) {
      SCOPED_TRACE(formatMessage("{} by {}", count, width));
      const Model model = [=, count = count, width = width](const Graph& on) {
        const Expr masks = on->dropoutMask(0.2f, {5, width});
        const Expr positions = on->indices(randomIndices(count, 1, 5));
        const Expr gamma = randomLeaf(on, {1, width});
        const Expr beta = isCentered ? randomLeaf(on, {1, width}) : nullptr;
        Expr x = randomLeaf(on, {count, width});
        for (int layer = 0; layer < 2; ++layer) {
          const Expr y = x * randomLeaf(on, {1, width});
          x = afterSublayer(y + randomLeaf(on, {count, 1}), x, masks, positions, gamma, beta);
        }
        return x;
      };
      expectAsOnTheCpu(model);
      EXPECT_TRUE(resultsOf(model, {}) == resultsOf(model, {.fusion = false}));
    }
  }
}

TEST_F(GpuFusedRegions, TakeOneLaunchForwardAndTwoBackward) {
  ONLY_ON_THE_EMULATION();
  const Expr narrow = g->param("narrow", {64, 512}, inits::ones(), Type::bfloat16);
  const Expr input = randomParam({64, 512});
  const Expr gamma = randomParam({1, 512});
  const Expr beta = randomParam({1, 512});
  const Expr masks = g->dropoutMask(0.1f, {8, 512});
  const Expr positions = g->indices(randomIndices(64, 1, 8));
  g->forward();
  const Expr y = cast(afterSublayer(narrow, input, masks, positions, gamma, beta), Type::bfloat16);
  EXPECT_EQ(countsOf([&] { g->forward(); }).kernels, 1U);
  // One more fills the rows of ones and zeros for the gradient of gamma.
  EXPECT_EQ(countsOf([&] { g->backward(y); }).kernels, 3U);
}

TEST_F(GpuFusedRegions, ReportABadIndex) {
  const Expr y = rows(randomConstant({3, 64}), g->indices({1, 3})) * 2;
  EXPECT_ERROR(run(y), "index 3", "extent 3");
}

}  // namespace
}  // namespace weft::test
