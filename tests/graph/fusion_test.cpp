// What the engine saves is counted, not timed: kernels, bytes and calls of the allocator.
#include <algorithm>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

constexpr int kRows = 1003;

class Fusion : public GraphTest {
 protected:
  Fusion() { g->getBackend()->setProfile(profile); }

  size_t calls(const std::string& kernel) const {
    const std::vector<Profile::Total> totals = profile->totals();
    const auto found = std::ranges::find(totals, kernel, &Profile::Total::kernel);
    return found == totals.end() ? 0 : found->calls;
  }

  /// The kernels of the next `forward()`, but for the packing of weights.
  std::vector<std::string> kernelsOfForward() {
    profile->clear();
    g->forward();
    std::vector<std::string> names;
    for (const Profile::Total& total : profile->totals()) {
      if (total.kernel != "pack") names.insert(names.end(), total.calls, total.kernel);
    }
    return names;
  }

  Ptr<Profile> profile = New<Profile>();
};

using Names = std::vector<std::string>;

TEST_F(Fusion, BiasActivationResidualAndNormRunWithTheirProduct) {
  const Expr x = randomParam({kRows, 64});
  const Expr y = layerNorm(relu(affine(x, randomParam({64, 64}), randomParam({64}))) + x,
                           randomParam({64}), randomParam({64}));
  EXPECT_EQ(kernelsOfForward(), Names{"gemm + map + norm"});
}

TEST_F(Fusion, AttentionSpeltByHandIsOneKernelEachWay) {
  const Shape shape{8, 4, 70, 16};
  const Expr mask = constant({8, 1, 1, 70}, Floats(8 * 70, 0));
  const Expr y = bdot(softmax(bdot(randomParam(shape), transpose(randomParam(shape))) + mask),
                      randomParam(shape));
  EXPECT_EQ(kernelsOfForward(), Names{"gemm + map + softmax"});
  profile->clear();
  g->backward();
  EXPECT_EQ(calls("gemm + map + softmax gradient"), 1);
  EXPECT_EQ(calls("gemm"), 0);
}

TEST_F(Fusion, ANormAndACrossEntropySpeltByHandAreOneKernelEach) {
  const Expr x = randomParam({kRows, 100});
  const auto normalized = [&] {
    const Expr centered = x - mean(x, -1);
    return centered / sqrt(mean(square(centered), -1), 1e-6f);
  };
  const Expr y = normalized();
  EXPECT_EQ(kernelsOfForward(), Names{"map + reduce"});
  const Expr loss = -gather(logsoftmax(x), -1, indices({kRows, 1}, randomIndices(kRows, 1, 100)));
  EXPECT_EQ(kernelsOfForward(), Names{"gather + map + softmax"});
}

TEST_F(Fusion, AnInferenceGraphNeverStoresWhatOnlyItsFusedRegionReads) {
  g->setInference(true);
  const Expr x = randomParam({kRows, 16});
  const Expr y =
      dot(tanh(dot(x + randomConstant({1}), randomParam({16, 2048}))), randomParam({2048, 16}));
  g->forward();
  EXPECT_LT(g->allocator()->peak(), kRows * 2048 * sizeof(float) / 8);
}

TEST_F(Fusion, ABadIndexInsideAFusedRegionNamesItsNodeAndPosition) {
  Indices labels(kRows, 0);
  labels[777] = 100;
  cross_entropy(tanh(randomParam({kRows, 100})), g->indices(labels));
  EXPECT_ERROR(g->forward(), "x-ent", "index 100", "position 777");
  g->clear();
  EXPECT_VALUES(run(softmax(g->zeros({kRows, 128}) * 2)), Floats(kRows * 128, 1.f / 128));
}

TEST_F(Fusion, ARecurrencePacksItsWeightOnceEachWayAndMergesItsGradient) {
  constexpr int kSteps = 10;
  const Expr weight = randomParam({48, 48});
  Expr state = randomParam({8, 48});
  for (int t = 0; t < kSteps; ++t) state = tanh(dot(state, weight));
  g->backprop();
  EXPECT_EQ(calls("pack"), 2);
  EXPECT_EQ(calls("gemm"), 2 * kSteps + 1);
}

TEST_F(Fusion, SlicesThatCoverAnArrayWriteItsGradientWithoutZeros) {
  const Expr x = param({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto mapsFor = [&](int restFrom) {
    g->clear();
    const Expr y =
        concatenate({slice(x, 1, Slice(restFrom, 3)), slice(x, 1, 0), slice(x, 1, 1)}, 1);
    g->forward();
    profile->clear();
    g->backward();
    return calls("map");
  };
  const size_t covering = mapsFor(2);
  EXPECT_VALUES(x->grad(), Floats(6, 1));
  EXPECT_EQ(mapsFor(1), covering + 1);
  EXPECT_VALUES(x->grad(), (Floats{1, 2, 1, 1, 2, 1}));
}

TEST_F(Fusion, AWeightThatACallbackChangesIsPackedAgain) {
  const Expr weight = param({48, 48}, Floats(48 * 48, 1));
  const Expr x = g->ones({1, 48});
  const Expr first = callback(dot(x, weight), [&](const Expr&) { weight->val()->set(2); });
  EXPECT_VALUES(run(dot(first, weight)), Floats(48, 48 * 48 * 2));
}

TEST_F(Fusion, CheapValuesAreComputedAgainInsteadOfSaved) {
  const Expr x = randomParam({kRows, 256});
  const Expr loss = sum(sum(tanh(sigmoid(x * 2) * x), -1), 0);
  g->backprop();
  EXPECT_LT(g->allocator()->peak(), x->val()->size() * sizeof(float) / 8);
}

}  // namespace
}  // namespace weft::test
