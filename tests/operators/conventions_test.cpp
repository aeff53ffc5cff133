// What holds of operators beside their numbers: identities, labels, overloads and side effects.
#include "support/graphs.h"
#include "weft/weft.h"

namespace {

// As in a program that says `using namespace weft`.
namespace program {
using namespace weft;
// NOLINTNEXTLINE(performance-type-promotion-in-math-fn): the unqualified call is the point
double reachesTheCLibrary() { return tanh(0.f) + exp(0.0) + sqrt(4.0) + pow(2.0, 2) + abs(-8); }
}  // namespace program

}  // namespace

namespace weft::test {
namespace {

using Conventions = GraphTest;

TEST_F(Conventions, IdentitiesReturnTheirOperand) {
  const Expr a = randomParam({2, 1, 3});
  int position = 0;
  // clang-format off
  for (const Expr& same : {a + 0, 0 + a, a - 0, a * 1, 1 * a, a / 1,
                           clip(a, 0), clipGradient(a, 0), cast(a), reshape(a, {2, 1, 3}),
                           atleast_1d(a), atleast_2d(a), atleast_3d(a), atleast_nd(a, 0),
                           swapAxes(a, 2, -1), slice(a, 0, Slice()), narrow(a, 2, 0, 3),
                           repeat(a, 1), concatenate({a}), plus({a}),
                           dropout(a, 0.f), dropout(a, nullptr), dropout(a, 0, {3}),
                           sum(a, 1), mean(a, 1), min(a, 1), max(a, 1), prod(a, 1), logsumexp(a, 1),
                           checkpoint(a), removeAsRoot(a)}) {
    EXPECT_EQ(same, a) << "number " << position;
    ++position;
  }
  // clang-format on
}

#define EXPECT_LABEL(expression, label) EXPECT_EQ((expression)->type(), label)

TEST_F(Conventions, PointwiseLabels) {
  const Expr a = randomParam({2, 2});
  const Expr b = randomConstant({2, 2});
  EXPECT_LABEL(a, "param");
  EXPECT_LABEL(b, "const");
  // clang-format off
  for (const auto& [node, label] : std::vector<std::pair<Expr, std::string>>{
           {-a, "negate"}, {exp(a), "exp"}, {log(a), "log"}, {sin(a), "sin"}, {cos(a), "cos"},
           {tan(a), "tan"}, {sqrt(a), "sqrt"}, {sqrt(a, 1), "sqrt"}, {square(a), "square"},
           {abs(a), "abs"}, {sigmoid(a), "sigmoid"}, {tanh(a), "tanh"}, {relu(a), "ReLU"},
           {prelu(a, 0.2f), "PReLU"}, {leakyrelu(a), "PReLU"}, {swish(a), "swish"},
           {gelu(a), "swish"}, {geluErf(a), "gelu"}, {clip(a, 1), "clip"},
           {cast(a, Type::float16), "cast"}, {a + b, "+"}, {a - b, "-"}, {a * b, "*"}, {a / b, "/"},
           {a + 2, "scalar_add"}, {a - 2, "scalar_add"}, {2 * a, "scalar_mult"},
           {a / 4, "scalar_mult"}, {pow(a, b), "pow"}, {logaddexp(a, b), "logaddexp"},
           {maximum(a, b), "max"}, {minimum(a, b), "min"}, {lt(a, b), "lt"}, {le(a, b), "le"},
           {eq(a, b), "eq"}, {ne(a, b), "ne"}, {ge(a, b), "ge"}, {gt(a, b), "gt"}}) {
    EXPECT_LABEL(node, label);
  }
  // clang-format on
}

TEST_F(Conventions, StructuralLabels) {
  const Expr a = randomParam({2, 2});
  const Expr row = randomParam({2});
  const Expr labels = g->indices({0, 1});
  const Expr at = indices({2, 2}, {0, 1, 1, 0});
  const Expr offsets = g->indices({0, 1, 2});
  EXPECT_LABEL(sum(a), "sum");
  EXPECT_LABEL(mean(a), "mean");
  EXPECT_LABEL(max(a, 0), "max");
  EXPECT_LABEL(min(a, 0), "min");
  EXPECT_LABEL(prod(a, 0), "prod");
  EXPECT_LABEL(logsumexp(a, 0), "logSumExp");
  EXPECT_LABEL(scalar_product(a, a), "scalar-product");
  EXPECT_LABEL(get<0>(topk(a, 1, 0)), "topk");
  EXPECT_LABEL(softmax(a), "softmax");
  EXPECT_LABEL(softmax(a, 0), "softmax");
  EXPECT_LABEL(logsoftmax(a), "logsoftmax");
  EXPECT_LABEL(cross_entropy(a, labels), "x-ent");
  EXPECT_LABEL(layerNorm(a), "layer_normalization");
  EXPECT_LABEL(rmsNorm(a, row, row), "rms_normalization");
  EXPECT_LABEL(dot(a, a), "dot");
  EXPECT_LABEL(affine(a, a, row), "affine");
  EXPECT_LABEL(affineDefault(a, a, row), "affine");
  EXPECT_LABEL(bdot(a, a), "bdot");
  EXPECT_LABEL(bdot_legacy(a, a), "bdot_legacy");
  EXPECT_LABEL(csr_dot({2, 2}, row, labels, offsets, a), "csr_dot");
  EXPECT_LABEL(dot_csr(a, {2, 2}, row, labels, offsets), "csr_dot");
  EXPECT_LABEL(reshape(a, {4}), "reshape");
  EXPECT_LABEL(transpose(a), "transpose");
  EXPECT_LABEL(concatenate({a, a}), "concat");
  EXPECT_LABEL(shift(a, {1}), "shift");
  EXPECT_LABEL(gather(a, 0, at), "gather");
  EXPECT_LABEL(scatter(a, 0, at, a), "scatter");
  EXPECT_LABEL(highway(a, a, a), "highway");
  EXPECT_LABEL(clipGradient(a, 1), "clipGradient");
  EXPECT_LABEL(callback(a, [](const Expr&) {}), "callback");
  EXPECT_LABEL(lambda({a}, {1}, Type::float32, [](const Expr&, const std::vector<Expr>&) {}),
               "lambda");
}

TEST_F(Conventions, OverloadsResolveAsMarianProgramsExpect) {
  const Expr a = constant({-1, 2});
  EXPECT_EQ(program::reachesTheCLibrary(), 15);
  for (auto* activation :
       {(ActivationFunction*)relu, (ActivationFunction*)tanh, (ActivationFunction*)sigmoid,
        (ActivationFunction*)swish, (ActivationFunction*)gelu, (ActivationFunction*)leakyrelu}) {
    EXPECT_GT(run(activation(a))[1], 0.8f);
  }
  EXPECT_EQ(tanh(a, a, a, a), tanh({a, a, a, a}));
  EXPECT_VALUES(run(maximum(a, 0)), {0, 2});
}

TEST_F(Conventions, SomeResultsHaveNoGradient) {
  const Expr a = randomParam({2, 2});
  EXPECT_FALSE(lt(a, a)->trainable());
  EXPECT_FALSE(stopGradient(a)->trainable());
  EXPECT_FALSE(topkIndices(a, 1, 0)->trainable());
  EXPECT_EQ(topkIndices(a, 1, 0)->value_type(), Type::uint32);
  EXPECT_FALSE(softmax(g->ones({2, 2}), a)->trainable());
  EXPECT_TRUE(a->trainable());
}

TEST_F(Conventions, MasksOfCellsAndPoolingGetNoGradient) {
  const Expr cellMask = param({1, 1}, {1});
  const Expr poolMask = param({1, 1, 2}, {1, 1});
  const Expr state = randomParam({1, 1});
  const auto cell = [&](int gates) {
    return std::vector{state, randomParam({1, gates}), g->ones({1, gates}), g->ones({gates}),
                       cellMask};
  };
  backprop(plus({rnn::gruOps(cell(3)), rnn::lstmOpsC(cell(4)), rnn::lstmOpsO(cell(4)),
                 pooling_with_masking(randomParam({1, 1, 2}), poolMask, 2)}));
  EXPECT_NE(state->grad()->scalar(), 0);
  EXPECT_VALUES(cellMask->grad(), {0}, kExact);
  EXPECT_VALUES(poolMask->grad(), {0, 0}, kExact);
}

TEST_F(Conventions, SelectingNothingGivesExtentZero) {
  const Expr a = randomParam({3, 2});
  const Expr none = softmax(tanh(rows(a, Indices{})));
  EXPECT_EQ(none->shape(), Shape({0, 2}));
  backprop(concatenate({none, a}));
  EXPECT_VALUES(a->grad(), Floats(6, 1));
}

TEST_F(Conventions, LeadingAxesUpToRankEightChangeNothing) {
  const Expr matrix = randomParam({3, 4});
  const Expr w = randomParam({4, 4});
  const auto outcome = [&](size_t rank) {
    const Expr x = atleast_nd(matrix, rank);
    const Expr at = atleast_nd(indices({3, 1}, {2, 0, 3}), rank);
    const Expr gates = repeat(x, 4, -1);
    const Expr bias = flatten(repeat(slice(w, 0, 0), 4));
    std::vector<int> offsets(rank);
    offsets.back() = 1;
    std::vector<Expr> results{var(x, -1),
                              prod(x, -2),
                              logsumexp(x, -2),
                              topkValues(x, 2, -2),
                              cumsum(x, -2),
                              logcumsumexp(x, -1),
                              softmax(x, -2),
                              sparsemax(x, -2),
                              cross_entropy(x, at),
                              unlikelihood(x, at),
                              layerNorm(x),
                              rmsNorm(x),
                              dot(x, w),
                              dot(x, matrix, true),
                              bdot(x, w),
                              bdot_legacy(x, w),
                              transpose(x),
                              shift(x, offsets),
                              gather(x, -1, at),
                              scatter(x, -1, at, sum(x, -1)),
                              cols(x, {1, 1}),
                              slice(x, -1, Slice(3, 0, -2)),
                              rnn::lstmOpsC({x, gates, gates, bias})};
    for (Expr& y : results) {
      EXPECT_EQ(y->shape().size(), rank) << y->type();
      y = flatten(y);
    }
    const Expr all = concatenate(results);
    backprop(sin(all));
    return std::pair(valuesOf(all), valuesOf(matrix->grad()));
  };
  const auto [wantValues, wantGradient] = outcome(2);
  const auto [values, gradient] = outcome(8);
  EXPECT_VALUES(values, wantValues);
  EXPECT_VALUES(gradient, wantGradient);
}

TEST_F(Conventions, ChooseUsesUpTheOtherNodes) {
  const Expr a = param({1, 2});
  const Expr y = choose({square(a), a * 3}, 1);
  backprop(y);
  EXPECT_VALUES(y, {3, 6});
  EXPECT_VALUES(a->grad(), {3, 3});
}

TEST_F(Conventions, LambdaTakesMixedTypesAndSeesItsInputsValues) {
  const Expr y = lambda({param({10, 20}) + 1, g->indices({1})}, {1}, Type::int32,
                        [](const Expr& out, const std::vector<Expr>& in) {
                          out->val()->set(in[0]->val()->get(in[1]->val()->scalar<size_t>()));
                        });
  EXPECT_FALSE(y->trainable());
  EXPECT_EQ(y->value_type(), Type::int32);
  EXPECT_VALUES(run(y), {21});
}

class Dropout : public GraphTest {
 protected:
  /// How many of the first matrix's rows, and how many of its columns, are of one value throughout.
  static std::pair<int, int> uniformLines(const Expr& y) {
    const Expr matrix = slice(y, 0, 0);
    return {run(total(eq(max(matrix, 2), min(matrix, 2))))[0],
            run(total(eq(max(matrix, 1), min(matrix, 1))))[0]};
  }

  const Expr ones = g->ones({2, 100, 120});
};

TEST_F(Dropout, DropsTheGivenShareAndKeepsTheMean) {
  const Floats y = run(dropout(ones, 0.25f));
  const auto dropped = std::ranges::count(y, 0.f);
  EXPECT_NEAR(dropped, 6000, 300);
  EXPECT_EQ(std::ranges::count_if(y, [](float v) { return std::abs(v - 4.f / 3) < 1e-6f; }),
            24000 - dropped);
}

TEST_F(Dropout, DrawsANewMaskEachTimeEvenInInference) {
  g->setInference(true);
  const Expr first = dropout(ones, 0.5f);
  const Expr second = dropout(ones, 0.5f);
  EXPECT_NEAR(run(total(eq(first, second)))[0], 12000, 400);
}

TEST_F(Dropout, TheMaskHasTheGivenShapeOrAxes) {
  EXPECT_EQ(uniformLines(dropout(ones, 0.5f)), std::pair(0, 0));
  EXPECT_EQ(uniformLines(dropout(ones, 0.5f, {100, 1})), std::pair(100, 0));
  EXPECT_EQ(uniformLines(dropout(ones, 0.5f, Shape{120})), std::pair(0, 120));
  EXPECT_EQ(uniformLines(dropout(ones, 0.5f, Shape::Axes{-1})), std::pair(0, 120));
  EXPECT_EQ(uniformLines(dropoutReluInplace(ones, 0.5f, {100, 1})), std::pair(100, 0));
  EXPECT_EQ(uniformLines(dropoutReluInplace(ones, 0.5f, Shape{120})), std::pair(0, 120));
  EXPECT_EQ(uniformLines(dropoutReluInplace(ones, 0.5f, Shape::Axes{1})), std::pair(100, 0));
  EXPECT_VALUES(run(dropoutReluInplace(constant({-1, 2}))), {0, 2});
}

TEST_F(Dropout, AfterAnAffineMapTheMaskSpansTheLastTwoAxes) {
  const Expr identity = g->constant({120, 120}, inits::eye());
  const Expr y = affineWithReluDropout(ones, identity, g->zeros({120}), 0.5f);
  EXPECT_EQ(uniformLines(y), std::pair(0, 0));
  EXPECT_EQ(run(slice(y, 0, 0)), run(slice(y, 0, 1)));
}

TEST_F(Dropout, TheGradientUsesTheForwardMask) {
  const Expr x = g->param("x", ones->shape(), inits::ones());
  const Expr y = dropout(x, 0.5f);
  backprop(y);
  EXPECT_VALUES(x->grad(), valuesOf(y), kExact);
}

}  // namespace
}  // namespace weft::test
