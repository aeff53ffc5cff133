// What is masked, ignored or impossible sends back 0.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using MaskedEntries = InstructionSetTest;
ON_EACH_INSTRUCTION_SET(MaskedEntries);

TEST_P(MaskedEntries, OfASoftmax) {
  const Expr x = param({3, 3}, {0, 0, 5, 1, 2, 3, 0, kNaN, 0});
  const Expr y = softmax(x, constant({3, 3}, {1, 1, 0, 0, 0, 0, 1, 0, 1}));
  backprop(y, {0, 1, 2, 0, 1, 2, 0, 1, 2});
  EXPECT_VALUES(x->grad(), {-0.25, 0.25, 0, 0, 0, 0, -0.5, 0, 0.5});
}

TEST_P(MaskedEntries, OfASoftmaxWhoseLogarithmIsTaken) {
  const Expr x = param({0, 0, 0});
  backprop(log(softmax(x + constant({0, 0, -kInf}))), {1, 0, 1});
  EXPECT_VALUES(x->grad(), {0.5, -0.5, 0});
}

TEST_P(MaskedEntries, OfAnIgnoredLabel) {
  for (const float smoothing : {0.f, 0.5f}) {
    g->clear();
    const Expr x = param({3, 2}, {0, 0, -kInf, -kInf, kNaN, kInf});
    const Expr losses =
        cross_entropy(x, indices({3}, {0, 9, 9}), {.smoothing = smoothing, .ignoredLabel = 9});
    backprop(losses, {1, 1, 1});
    EXPECT_VALUES(losses, {std::log(2.f), 0, 0});
    EXPECT_VALUES(x->grad(), {smoothing / 2 - 0.5f, 0.5f - smoothing / 2, 0, 0, 0, 0});
  }
}

TEST_P(MaskedEntries, OfSumsInLogSpace) {
  const Expr x = param({2, 2}, {-kInf, -kInf, -kInf, 2});
  for (const bool isPairwise : {false, true}) {
    g->clear();
    const Expr inner = isPairwise ? logaddexp(slice(x, 1, 0), slice(x, 1, 1)) : logsumexp(x, 1);
    backprop(logsumexp(inner, 0));
    EXPECT_VALUES(inner, {-kInf, 2});
    EXPECT_VALUES(x->grad(), {0, 0, 0, 1});
  }
  g->clear();
  backprop(logsumexp(x, 1), {1, 1});
  EXPECT_VALUES(x->grad(), {0, 0, 0, 1});
}

TEST_P(MaskedEntries, OfAttention) {
  const Floats keeps = {1, 1, 0, 0, 1, 0, 0, 0, 0};
  Floats added = keeps;
  for (float& each : added) each = each > 0 ? 0 : -kInf;
  const Expr q = randomParam({1, 3, 4});
  const Expr kv = randomParam({1, 3, 4});
  const auto observe = [&](const std::function<Expr()>& mask) {
    g->clear();
    const Expr y = attention(q, kv, kv, {.heads = 2, .mask = mask()});
    backprop(y, randomFloats(12, 1));
    return std::array{valuesOf(y), valuesOf(q->grad()), valuesOf(kv->grad())};
  };
  const auto want = observe([&] { return constant({3, 3}, added); });
  // The last query sees no key, and no query sees the last key.
  for (const Floats& each : want) EXPECT_VALUES(Floats(each.begin() + 8, each.end()), {0, 0, 0, 0});
  const auto compared = [&] { return gt(constant({3, 3}, keeps), 0); };
  for (const auto& got :
       {observe(compared), observe([&] { return reshape(compared() * compared(), {1, 1, 3, 3}); }),
        observe([&] { return cast(constant({3, 3}, keeps), Type::uint8); })}) {
    for (size_t i = 0; i < want.size(); ++i) EXPECT_VALUES(got[i], want[i]);
  }
}

TEST_P(MaskedEntries, ArgminFindsTheNanThatMinGives) {
  const Expr x = constant({2, 3}, {3, kNaN, 1, 2, 1, 3});
  EXPECT_VALUES(run(min(x, 1)), {kNaN, 1});
  EXPECT_VALUES(run(get<0>(argmin(x, 1))), {kNaN, 1});
  EXPECT_VALUES(run(get<1>(argmin(x, 1))), {1, 1});
}

}  // namespace
}  // namespace weft::test
