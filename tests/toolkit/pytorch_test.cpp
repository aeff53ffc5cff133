// Operators, layers and optimizers against what tests/pytorch/make_cases.py had PyTorch compute.
#include <weft/nn.h>
#include <weft/optim.h>
#include <weft/weft.h>

#include "support/fixture.h"

namespace weft::test {
namespace {

using Builder = std::function<Expr(const Graph&)>;

// clang-format off
#define WITH_OPERANDS(expression)                                                           \
  [](const Graph& g) -> Expr {                                                              \
    [[maybe_unused]] const Expr a = g->get("a"), b = g->get("b"), c = g->get("c"), d = g->get("d"); \
    return expression;                                                                      \
  }
// clang-format on

Expr constantIn(const Graph& g, const Shape& shape, const Floats& values, Type type) {
  return g->constant(shape, inits::fromVector(values), type);
}

/// A mask that hides all keys of the second of two sequences.
Expr secondHidden(const Graph& g) { return constantIn(g, {2, 1, 1, 1}, {0, -kInf}, Type::float32); }

Expr placesIn(const Graph& g) { return reshape(g->indices({2, 0, 2, 1, 1, 1}), {2, 3}); }

/// The squared gradients, end to end.
Expr penaltyOf(const Expr& y, const std::vector<Expr>& inputs) {
  std::vector<Expr> slopes = grad(sin(y), inputs);
  for (Expr& slope : slopes) slope = flatten(square(slope));
  return concatenate(slopes);
}

template <class Layer>
Expr onRaggedBatch(const Layer& layer, const Expr& x, const nn::RecurrentState& initial) {
  const Expr mask =
      constantIn(x->graph(), {3, 4}, {1, 1, 1, 1, 1, 1, 0, 0, 1, 1, 1, 0}, x->value_type());
  const auto [outputs, state] = layer.run(x, initial, mask);
  std::vector<Expr> parts{flatten(outputs), flatten(state.hidden)};
  if (state.cell) parts.push_back(flatten(state.cell));
  return concatenate(parts);
}

const std::map<std::string, Builder>& builders() {
  static const std::map<std::string, Builder> table{
      {"softplus", WITH_OPERANDS(softplus(a * 8))},
      {"log1p", WITH_OPERANDS(log1p(square(a)))},
      {"expm1", WITH_OPERANDS(expm1(a))},
      {"erf", WITH_OPERANDS(erf(a))},
      {"geluTanh", WITH_OPERANDS(geluTanh(a * 2))},
      {"where", WITH_OPERANDS(where(gt(a, b), a * 2, b))},
      {"sumOverAxes", WITH_OPERANDS(sum(a, {0, -1}))},
      {"meanOverAxes", WITH_OPERANDS(mean(a, {1, 2}))},
      {"meanAll", WITH_OPERANDS(meanAll(a))},
      {"logsoftmax", WITH_OPERANDS(logsoftmax(a, 1))},
      {"stack", WITH_OPERANDS(stack({a, b, a}, -2))},
      {"split", WITH_OPERANDS(split(a, 1, {2, 4, 3})[1])},
      {"pad", WITH_OPERANDS(pad(a, 0, 1, 2, 0.5f))},
      {"squaredError", WITH_OPERANDS(squaredError(a, b))},
      {"binaryCrossEntropy", WITH_OPERANDS(binaryCrossEntropy(a * 5, sigmoid(b)))},
      {"ignoredLabel", WITH_OPERANDS(cross_entropy(a, g->indices({4, -100U, 0}), {0.1f, -100}))},
      {"conv1d", WITH_OPERANDS(conv1d(a, b, c, {2, 3, 2, 2}))},
      {"conv2d", WITH_OPERANDS(conv2d(a, b, nullptr, {{3, 2}, {1, 2}, {2, 1}}))},
      {"depthwise", WITH_OPERANDS(conv2d(a, b, nullptr, {2, 1, 1, 5}))},
      {"channelsLast",
       WITH_OPERANDS(conv2d(a, b, nullptr, {.padding = 1, .channels = Channels::last}))},
      {"maxPool2d", WITH_OPERANDS(maxPool2d(relu(a), 3, {2, 1}))},
      {"avgPool2d", WITH_OPERANDS(avgPool2d(a, {2, 3}, {.padding = 1}))},
      {"batchNorm", WITH_OPERANDS(batchNorm(a, b, c))},
      {"attention", WITH_OPERANDS(attention(a, b, c, {.heads = 4, .keyHeads = 2, .mask = d}))},
      {"hiddenRow",
       WITH_OPERANDS(attention(
           a, b, c, {.heads = 2, .scale = 0.5f, .keyHeads = 1, .mask = secondHidden(g)}))},
      {"rotary", WITH_OPERANDS(rotaryEmbedding(a, {2, 3}))},
      {"rotaryInterleaved", WITH_OPERANDS(rotaryEmbedding(a, {3, 0, 50, true}))},
      {"arcs", WITH_OPERANDS(atan2(a, b) + asin(tanh(a)) * acos(tanh(b)) + atan(a))},
      {"hyperbolic", WITH_OPERANDS(sinh(a) + rsqrt(hypot(a, b)) * cosh(b))},
      {"logarithms", WITH_OPERANDS(log2(abs(a)) + log10(abs(a)) * logsigmoid(a))},
      {"bounded", WITH_OPERANDS(elu(a, 0.7) + clamp(relu(a), 0, 1))},
      {"remainders", WITH_OPERANDS(remainder(a * 3, b) + fmod(a, b) * round(a))},
      {"cumprod", WITH_OPERANDS(cumprod(relu(a + 0.5), 1) + cumprod(a * lt(a, 1), 0))},
      {"triangles", WITH_OPERANDS(tril(a, -1) * 2 + triu(a, 1))},
      {"diagonal", WITH_OPERANDS(diagonal(a, -1, 2, 0))},
      {"moved",
       WITH_OPERANDS(broadcast_to(repeat_interleave(roll(flip(a, 0), -11, 1), 2, 0), {2, 6, 9}))},
      {"scatter_add", WITH_OPERANDS(scatter_add(a, 1, placesIn(g), b))},
      {"one_hot", WITH_OPERANDS(one_hot(cast(placesIn(g), Type::int64), 4) * a)},
      {"einsum", WITH_OPERANDS(einsum("...ij,kj...,ll", {a, b, c}))},
      {"attentionPenalty",
       WITH_OPERANDS(
           penaltyOf(attention(a, b, c, {.heads = 4, .keyHeads = 2, .mask = d + secondHidden(g)}),
                     {a, b, c, d}))},
      {"poolingPenalty", WITH_OPERANDS(penaltyOf(maxPool2d(a, 3, {2, 1}), {a}))},
      {"jvp", WITH_OPERANDS(jvp(logcumsumexp(a, 1), {a}, {b}))},
      {"jacobian", WITH_OPERANDS(jacobian(dot(softmax(a), a, false, true), {a})[0])},
      {"Linear", WITH_OPERANDS((nn::Linear{"layer", 4}(a)))},
      {"Embedding",
       WITH_OPERANDS((nn::Embedding{"layer", 5, 4}(reshape(g->indices({3, 0, 3, 1}), {2, 2}))))},
      {"Conv1d", WITH_OPERANDS((nn::Conv1d{"layer", 4, 3, {.padding = 1}}(a)))},
      {"Conv2d", WITH_OPERANDS((nn::Conv2d{"layer", 6, {1, 2}, {.groups = 2}, false}(a)))},
      {"LayerNorm", WITH_OPERANDS(nn::LayerNorm{"layer"}(a))},
      {"RmsNorm", WITH_OPERANDS(nn::RmsNorm{"layer"}(a))},
      {"BatchNormTraining", WITH_OPERANDS(nn::BatchNorm{"layer"}(a))},
      {"BatchNormEvaluating", WITH_OPERANDS((g->setTraining(false), nn::BatchNorm{"layer"}(a)))},
      {"Attention", WITH_OPERANDS((nn::Attention{
                        "layer", {.heads = 4, .causal = true, .keyHeads = 2}, true, 100}(a)))},
      {"Lstm", WITH_OPERANDS(onRaggedBatch(nn::Lstm{"layer", 5, 2, true}, a, {b, c}))},
      {"convTranspose1d", WITH_OPERANDS(convTranspose1d(a, b, c, {3, 2, 1, 2, 2}))},
      {"convTranspose2d",
       WITH_OPERANDS(convTranspose2d(a, b, nullptr, {{2, 1}, {0, 2}, {1, 2}, {1, 3}}))},
      {"nearest", WITH_OPERANDS(interpolate(a, {.scale = {2, 1.7}}))},
      {"nearestExact", WITH_OPERANDS(interpolate(a, {{3, 11}, {}, Interpolation::nearestExact}))},
      {"bilinear", WITH_OPERANDS(interpolate(a, {{}, {2.3, 0.6}, Interpolation::linear}))},
      {"alignedCorners", WITH_OPERANDS(interpolate(a, {{9, 1}, {}, Interpolation::linear, true}))},
      {"bicubic", WITH_OPERANDS(interpolate(a, {{8, 4}, {}, Interpolation::cubic}))},
      {"groupNorm", WITH_OPERANDS(groupNorm(a, 2, b, c, {.channels = Channels::last}))},
      {"ConvTranspose1d", WITH_OPERANDS((nn::ConvTranspose1d{"layer", 6, 3, {.groups = 2}}(a)))},
      {"ConvTranspose2d", WITH_OPERANDS((nn::ConvTranspose2d{"layer", 3, 4, {2, 1}}(a)))},
      {"Upsample", WITH_OPERANDS((nn::Upsample{{.scale = {2}, .mode = Interpolation::linear}}(a)))},
      {"GroupNorm", WITH_OPERANDS((nn::GroupNorm{"layer", 3}(a)))},
      {"Gru", WITH_OPERANDS(onRaggedBatch(nn::Gru{"layer", 5, 2, true}, a, {b}))}};
  return table;
}

class AgainstPyTorch : public InstructionSetTest {
 protected:
  /// The arrays whose names start with `prefix`, without that.
  std::vector<io::Item> under(const std::string& prefix) const {
    std::vector<io::Item> found;
    for (const io::Item& item : stored) {
      if (item.name.starts_with(prefix)) found.emplace_back(item).name.erase(0, prefix.size());
    }
    return found;
  }

  static void expectClose(const Tensor& got, const io::Item& item) {
    const auto* first = reinterpret_cast<const float*>(item.data());
    const Floats want(first, first + item.shape.elements());
    EXPECT_EQ(got->shape(), item.shape) << item.name;
    EXPECT_VALUES(got, want, relativeToLargest(want, 1e-5)) << item.name;
  }

  const std::vector<io::Item> stored =
      io::loadItems(projectFile("tests/pytorch/cases.safetensors"));
};

TEST_P(AgainstPyTorch, ValuesGradientsAndRunningMoments) {
  const auto isResult = [](const io::Item& item) { return item.name.ends_with("/out"); };
  EXPECT_EQ(std::ranges::count_if(stored, isResult), builders().size());
  for (const auto& [name, build] : builders()) {
    SCOPED_TRACE(name);
    g = makeGraph({.instructionSet = GetParam()});
    g->load(under(name + "/in/"));
    const Expr y = build(g);
    g->backward(y * constant_like(y, inits::fromItem(under(name + "/upstream").at(0))));
    expectClose(y->val(), under(name + "/out").at(0));
    for (const io::Item& item : under(name + "/grad/"))
      expectClose(g->get(item.name)->grad(), item);
    for (const io::Item& item : under(name + "/after/"))
      expectClose(g->get(item.name)->val(), item);
  }
}

TEST_P(AgainstPyTorch, SpecialValuesAndTheSignsOfZeros) {
  g->load(under("edges/"));
  const Expr a = g->get("a");
  const Expr b = g->get("b");
  const std::map<std::string, Expr> results{{"floor", floor(b)},
                                            {"ceil", ceil(b)},
                                            {"trunc", trunc(b)},
                                            {"round", round(b)},
                                            {"sign", sign(b)},
                                            {"isnan", isnan(b)},
                                            {"isinf", isinf(b)},
                                            {"isfinite", isfinite(b)},
                                            {"nan_to_num", nan_to_num(b)},
                                            {"log2", log2(b)},
                                            {"log10", log10(b)},
                                            {"asin", asin(b)},
                                            {"acos", acos(b)},
                                            {"atan", atan(b)},
                                            {"rsqrt", rsqrt(b)},
                                            {"clamp", clamp(b, -1, 2)},
                                            {"elu", elu(b)},
                                            {"atan2", atan2(a, b)},
                                            {"hypot", hypot(a, b)},
                                            {"remainder", remainder(a, b)},
                                            {"floor_divide", floor_divide(a, b)},
                                            {"fmod", fmod(a, b)}};
  g->forward();
  for (const auto& [name, result] : results) {
    const Floats got = valuesOf(result);
    const Floats want = valuesOf(g->get(name));
    // Results below the normal range may be flushed to zero.
    EXPECT_VALUES(got, want, {3e-7, std::numeric_limits<float>::min()}) << name;
    for (size_t i = 0; i < want.size(); ++i)
      EXPECT_TRUE(want[i] != 0 || std::signbit(got[i]) == std::signbit(want[i]))
          << name << " at " << i;
  }
}

TEST_P(AgainstPyTorch, Optimizers) {
  const auto sgd = optim::Algorithm::sgd;
  const std::map<std::string, optim::OptimizerOptions> cases{
      {"momentum", {.algorithm = sgd, .momentum = 0.9f, .weightDecay = 0.1f}},
      {"nesterov", {.algorithm = sgd, .momentum = 0.9f, .nesterov = true}},
      {"adamW", {.weightDecay = 2}}};
  for (const auto& [name, options] : cases) {
    SCOPED_TRACE(name);
    g = makeGraph({.instructionSet = GetParam()});
    const Expr x = param({1.5f, -2, 0.25f, 3, -0.75f});
    optim::Optimizer optimizer(g, options);
    while (optimizer.steps() < 5) {
      g->clear();
      g->backward(x * x * x);
      optimizer.update(0.005f);
    }
    expectClose(x->val(), under(name).at(0));
  }
}

TEST_P(AgainstPyTorch, ItsHalfPrecisionArraysLoad) {
  g->load(projectFile("tests/pytorch/cases.safetensors"));
  EXPECT_VALUES(g->get("float16"), {1.5f, -0.25f}, kExact);
  EXPECT_VALUES(g->get("bfloat16"), {bfloat16(3e38f), -0.25f}, kExact);
  EXPECT_STREQ(under("special:format").at(0).data(), "pt");
}

ON_EACH_INSTRUCTION_SET(AgainstPyTorch);

}  // namespace
}  // namespace weft::test
