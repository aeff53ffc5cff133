// What each operator computes, on numbers small enough to check by eye or against the C library.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

class Formulas : public InstructionSetTest {
 protected:
  /// 1 2 3 / 4 5 6
  Expr matrix() { return constant({2, 3}, {1, 2, 3, 4, 5, 6}); }

  void expectFunction(const std::string& name, ActivationFunction* op, double (*want)(double),
                      float low, float high, Tolerance tolerance = {2e-6, 2e-7}) {
    const Floats x = randomFloats(1003, 1, low, high);
    Floats y(x.size());
    std::ranges::transform(x, y.begin(), want);
    EXPECT_VALUES(run(op(constant(x))), y, tolerance) << name << " from " << low << " to " << high;
  }
};

TEST_P(Formulas, PointwiseFunctionsFollowTheCLibrary) {
  const Tolerance relative{2e-6, 0};
  expectFunction("exp", exp, std::exp, -87, 88, relative);
  expectFunction("log", log, std::log, 0.5f, 2, relative);
  expectFunction("log", log, std::log, 1e-37f, 1e-30f);
  expectFunction("log", log, std::log, 1, 3e38f);
  expectFunction("tanh", tanh, std::tanh, -1e-3f, 1e-3f, relative);
  expectFunction("sigmoid", sigmoid, logistic, -80, 20, relative);
  for (const float range : {1.f, 12.f, 1e4f}) {
    expectFunction("sin", sin, std::sin, -range, range);
    expectFunction("cos", cos, std::cos, -range, range);
    expectFunction("tan", tan, std::tan, -range, range);
    expectFunction("tanh", tanh, std::tanh, -range, range);
    expectFunction("abs", abs, std::abs, -range, range);
    expectFunction("square", square, [](double x) { return x * x; }, -range, range);
    expectFunction("swish", swish, [](double x) { return x * logistic(x); }, -range, range);
    expectFunction("gelu", gelu, [](double x) { return x * logistic(1.702 * x); }, -range, range);
    expectFunction("geluErf", geluErf,
                   [](double x) { return x * (1 + std::erf(x / std::sqrt(2.0))) / 2; }, -range,
                   range, {2e-6, 1e-6});
  }
}

TEST_P(Formulas, Elementwise) {
  const Expr x = constant({-2, 0, 3});
  EXPECT_VALUES(run(-x), {2, 0, -3});
  EXPECT_VALUES(run(sqrt(x, 6)), {2, 2.4494897, 3});
  EXPECT_VALUES(run(relu(x)), {0, 0, 3});
  EXPECT_VALUES(run(prelu(x, 0.5f)), {-1, 0, 3});
  EXPECT_VALUES(run(prelu(x)), {-0.02, 0, 3});
  EXPECT_VALUES(run(leakyrelu(x)), {-0.02, 0, 3});
  EXPECT_VALUES(run(clip(x, 1)), {-1, 0, 1});
  EXPECT_VALUES(run(1 - x), {3, 1, -2});
  EXPECT_VALUES(run(6 / (x + 3)), {6, 2, 1});
  EXPECT_VALUES(run(pow(2, x)), {0.25, 1, 8});
  EXPECT_VALUES(run(maximum(x, 0) + minimum(1, x)), {-2, 0, 4});
  EXPECT_VALUES(run(logaddexp(x, x) - x), {0.6931472, 0.6931472, 0.6931472});
  EXPECT_VALUES(run(lt(x, 0) + 2 * le(x, 0) + 4 * eq(x, 0)), {3, 6, 0});
  EXPECT_VALUES(run(gt(x, 0) + 2 * ge(x, 0) + 4 * ne(x, 0)), {4, 2, 7});
  EXPECT_VALUES(run(plus({x, matrix(), x})), {-3, 2, 9, 0, 5, 12});
}

TEST_P(Formulas, Reductions) {
  EXPECT_VALUES(run(sum(matrix())), {5, 7, 9});
  EXPECT_VALUES(run(mean(matrix(), -1)), {2, 5});
  EXPECT_VALUES(run(var(matrix(), 0)), {2.25, 2.25, 2.25});
  EXPECT_VALUES(run(weft::std(matrix(), 0)), {1.5, 1.5, 1.5});
  EXPECT_VALUES(run(var(constant({2, 1}, {3, 4}), 1)), {0, 0});
  EXPECT_VALUES(run(max(matrix(), 1)), {3, 6});
  EXPECT_VALUES(run(min(matrix(), 1)), {1, 4});
  EXPECT_VALUES(run(prod(matrix(), 1)), {6, 120});
  EXPECT_VALUES(run(logsumexp(log(matrix()), 1)), {1.7917595, 2.7080502});
  EXPECT_VALUES(run(scalar_product(matrix(), constant({1, 0, 2}), 1)), {7, 16});
  // The divisor sums the weights as they are, not as they broadcast.
  EXPECT_VALUES(run(weighted_average(matrix(), constant({1, 3}, {1, 2, 4}))), {5, 7, 9});
  EXPECT_EQ(sum(matrix(), 1)->shape(), Shape({2, 1}));
}

TEST_P(Formulas, ALongSumStaysAccurate) {
  const Expr tenths = g->constant({1'000'000}, inits::fromValue(0.1f));
  EXPECT_VALUES(run(sum(tenths)), {1e5}, {1e-4, 0});
  EXPECT_VALUES(run(mean(reshape(tenths, {500'000, 2}))), {0.1, 0.1}, {1e-4, 0});
}

TEST_P(Formulas, RankingAndScans) {
  const Expr x = constant({3, 1, 4, 2});
  EXPECT_VALUES(run(topkValues(x, 2, 0)), {4, 3});
  EXPECT_VALUES(run(topkIndices(x, 2, 0, false)), {1, 3});
  EXPECT_VALUES(run(get<1>(argmax(x, 0))), {2});
  EXPECT_VALUES(run(get<0>(argmin(x, 0))), {1});
  EXPECT_VALUES(run(get<1>(sort(x, 0))), {2, 0, 3, 1});
  EXPECT_VALUES(run(cumsum(x, 0)), {3, 4, 8, 10});
  EXPECT_VALUES(run(cumsum(x, 0, true, true)), {7, 6, 2, 0});
  EXPECT_VALUES(run(exp(logcumsumexp(log(x), 0, false, true))), {0, 3, 4, 8});
}

TEST_P(Formulas, SoftmaxesLossesAndNorms) {
  const Expr logits = log(constant({1, 3}, {1, 2, 5}));
  EXPECT_VALUES(run(softmax(logits)), {0.125, 0.25, 0.625});
  EXPECT_VALUES(run(softmax(logits, 0)), {1, 1, 1});
  EXPECT_VALUES(run(softmax(logits, constant({1, 1, 0}))), {1 / 3., 2 / 3., 0});
  EXPECT_VALUES(run(exp(logsoftmax(logits))), {0.125, 0.25, 0.625});
  EXPECT_VALUES(run(sparsemax(constant({1, 0.5, -1}))), {0.75, 0.25, 0});
  EXPECT_VALUES(run(cross_entropy(logits, g->indices({1}))), {1.3862944});
  EXPECT_VALUES(run(cross_entropy(logits, g->indices({1}), 0.3f)), {1.3639800});
  EXPECT_VALUES(run(unlikelihood(logits, g->indices({1}))), {0.2876821});
  const Expr x = constant({1, 7});
  EXPECT_VALUES(run(layerNorm(x, constant({2, 3}), constant({10, 20}))), {8, 23});
  EXPECT_VALUES(run(layerNorm(x, nullptr, nullptr, 16)), {-0.6, 0.6});
  EXPECT_VALUES(run(rmsNorm(x, constant({5, 10}), constant(Floats{1}))), {2, 15});
}

TEST_P(Formulas, Products) {
  const Expr bias = constant({-20, 1});
  EXPECT_VALUES(run(affine(matrix(), matrix(), bias, false, true, 0.5f)), {-13, 17, -4, 39.5});
  EXPECT_VALUES(run(affineDefault(matrix(), transpose(matrix()), bias)), {-6, 33, 12, 78});
  EXPECT_VALUES(run(affineWithRelu(matrix(), matrix(), bias, false, true)), {0, 33, 12, 78});
  EXPECT_EQ(dot(bias, matrix())->shape(), Shape({3}));
  EXPECT_VALUES(run(bdot_legacy(constant({4, 1, 1}, {1, 2, 3, 4}), constant({2, 1, 1}, {1, 10}))),
                {1, 20, 3, 40});

  // 0 0 3 / 0 0 0 / 2 0 0: an empty row, unordered columns and a repeat.
  const Expr values = constant({1, 2, 0, 2});
  const Expr columns = g->indices({2, 2, 1, 0});
  const Expr offsets = g->indices({0, 2, 2, 4});
  const Expr dense = transpose(matrix());
  EXPECT_VALUES(run(csr_dot({3, 3}, values, columns, offsets, dense)), {9, 18, 0, 0, 2, 8});
  EXPECT_VALUES(run(csr_dot({3, 3}, values, columns, offsets, dense, true)), {6, 12, 0, 0, 3, 12});
  EXPECT_VALUES(run(dot_csr(matrix(), {3, 3}, values, columns, offsets)), {6, 0, 3, 12, 0, 12});
  EXPECT_VALUES(run(dot_csr(matrix(), {3, 3}, values, columns, offsets, true)),
                {9, 0, 2, 18, 0, 8});
}

TEST_P(Formulas, Shapes) {
  const Expr x = g->ones({2, 3, 4});
  EXPECT_EQ(flatten(x)->shape(), Shape({24}));
  EXPECT_EQ(flatten_2d(x)->shape(), Shape({6, 4}));
  EXPECT_EQ(atleast_4d(x)->shape(), Shape({1, 2, 3, 4}));
  EXPECT_EQ(transpose(x, {2, 0, 1})->shape(), Shape({4, 2, 3}));
  EXPECT_EQ(transpose(flatten(x))->shape(), Shape({24}));
  EXPECT_VALUES(run(transpose(matrix())), {1, 4, 2, 5, 3, 6});
  EXPECT_VALUES(run(concatenate({matrix(), g->zeros({2, 1})}, -1)), {1, 2, 3, 0, 4, 5, 6, 0});
  EXPECT_VALUES(run(repeat(constant({1, 2}), 2)), {1, 2, 1, 2});
  EXPECT_VALUES(run(shift(matrix(), {-1}, 9)), {4, 5, 6, 9, 9, 9});
  EXPECT_VALUES(run(shift(matrix(), {0, INT_MAX})), Floats(6, 0));
  EXPECT_VALUES(run(shift(matrix(), {INT_MIN})), Floats(6, 0));
  EXPECT_VALUES(run(constant_like(matrix(), Floats(6, 2))), Floats(6, 2));
}

TEST_P(Formulas, Selection) {
  EXPECT_VALUES(run(gather(matrix(), 1, indices({2, 2}, {2, 2, 0, 1}))), {3, 3, 4, 5});
  EXPECT_VALUES(run(gather(matrix(), 1, indices({1, 1}, {1}))), {2, 5});
  EXPECT_VALUES(run(scatter(matrix(), 1, indices({2, 1}, {2, 0}), constant({2, 1}, {7, 8}))),
                {1, 2, 7, 8, 5, 6});
  EXPECT_VALUES(run(rows(matrix(), {0})), {1, 2, 3});
  EXPECT_VALUES(run(cols(matrix(), Indices{2, 0})), {3, 1, 6, 4});
  EXPECT_VALUES(run(index_select(matrix(), 1, g->indices({1, 1}))), {2, 2, 5, 5});
  EXPECT_VALUES(run(slice(matrix(), 1, Slice(0, Slice::END, 2))), {1, 3, 4, 6});
  EXPECT_VALUES(run(slice(matrix(), 1, Slice(2, 0, -1))), {3, 2, 6, 5});
  EXPECT_VALUES(run(slice(matrix(), 1, -2)), {2, 5});
  EXPECT_VALUES(run(narrow(matrix(), 1, 1, 2)), {2, 3, 5, 6});
}

TEST_P(Formulas, RecurrentCells) {
  const Expr state = constant({2, 1}, {0.5, 0.5});
  const Expr mask = constant({2, 1}, {1, 0});
  const auto gates = [&](const Floats& row) { return repeat(atleast_2d(constant(row)), 2); };
  const auto oneRow = [](double value) { return Floats{static_cast<float>(value), 0.5f}; };

  const std::vector gru{state, gates({.1, .2, .3}), gates({.4, .5, .6}), constant({-1, 1, -2}),
                        mask};
  const double r = logistic(-0.5);
  const double u = logistic(1.7);
  EXPECT_VALUES(run(rnn::gruOps(gru)), oneRow(u * .5 + (1 - u) * std::tanh(.3 + r * .6 - 2)));
  EXPECT_VALUES(run(rnn::gruOps(gru, true)), oneRow(u * .5 + (1 - u) * std::tanh(.3 - r * 1.4)));

  const std::vector lstm{state, gates({1, 2, 3, 4}), gates({0, 0, -2, -1}), g->ones({4}), mask};
  EXPECT_VALUES(run(rnn::lstmOpsC(lstm)), oneRow(logistic(2) * .5 + logistic(3) * std::tanh(2.)));
  EXPECT_VALUES(run(rnn::lstmOpsO(lstm)), Floats(2, logistic(4) * std::tanh(.5)));
}

TEST_P(Formulas, Highways) {
  const Expr x = constant({1, 2}, {1, -2});
  EXPECT_VALUES(run(highway(x, g->zeros({1}), log(constant({3, 1})))), {0.75, -1});

  const Expr y = highway("gate", x);
  const auto layer = [&](const std::string& name) {
    EXPECT_EQ(g->get(name + "_W")->shape(), Shape({2, 2}));
    EXPECT_VALUES(run(g->get(name + "_b")), {0, 0});
    return affine(x, g->get(name + "_W"), g->get(name + "_b"));
  };
  const Expr gate = layer("gate_highway_d1");
  const Floats want = run(highway(relu(layer("gate_highway_d2")), x, gate));
  EXPECT_VALUES(y, want);
}

TEST_P(Formulas, Pooling) {
  const Expr x = -reshape(matrix(), {1, 1, 2, 3});
  EXPECT_VALUES(run(avg_pooling(x, 2, 2)), {-3, -4});
  EXPECT_VALUES(run(avg_pooling(x, 2, 2, 1, 1, 2, 2)), {-0.25, -1.25, -1, -2.75});
  EXPECT_VALUES(run(max_pooling(x, 2, 2, 1, 1, 2, 2)), {-1, -2, -4, -5});
  const Expr mask = constant({1, 1, 3}, {1, 0, 1});
  EXPECT_VALUES(run(pooling_with_masking(reshape(x, {1, 2, 3}), mask, 2)), {0, -3, 0, -6});
  EXPECT_VALUES(run(pooling_with_masking(reshape(-x, {1, 2, 3}), mask, 2, true)), {1, 4});

  const Expr timeMajor = reshape(matrix(), {2, 3, 1});
  const Expr batchMajor = convert2cudnnFormat(timeMajor);
  EXPECT_EQ(batchMajor->shape(), Shape({3, 1, 2, 1}));
  EXPECT_VALUES(run(batchMajor), {1, 4, 2, 5, 3, 6});
  EXPECT_EQ(convertFromcudnnFormat(batchMajor)->shape(), timeMajor->shape());
  EXPECT_VALUES(run(convertFromcudnnFormat(batchMajor)), valuesOf(timeMajor));
}

ON_EACH_INSTRUCTION_SET(Formulas);

}  // namespace
}  // namespace weft::test
