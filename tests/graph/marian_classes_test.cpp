// Marian's node classes give the values and gradients of the operators they stand for.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

class MarianClasses : public GraphTest {
 protected:
  void expectSame(const std::function<Expr()>& byClass, const std::function<Expr()>& byOperator) {
    const auto outcome = [&](const std::function<Expr()>& build) {
      g->clear();
      const Expr y = build();
      backprop(y, randomFloats(y->shape(), 5));
      return std::tuple(y->shape(), valuesOf(y), valuesOf(x->grad()));
    };
    const auto [shape, value, gradient] = outcome(byClass);
    const auto [wantShape, wantValue, wantGradient] = outcome(byOperator);
    EXPECT_EQ(shape, wantShape);
    EXPECT_VALUES(value, wantValue);
    EXPECT_VALUES(gradient, wantGradient);
  }

  const Expr x = randomParam({2, 3, 4});
};

#define EXPECT_SAME(Class, arguments, expression)                                        \
  {                                                                                      \
    SCOPED_TRACE(#Class #arguments);                                                     \
    expectSame([&] { return Expression<Class> arguments; }, [&] { return expression; }); \
  }

TEST_F(MarianClasses, Pointwise) {
  EXPECT_SAME(NegNodeOp, (x), -x);
  EXPECT_SAME(AbsNodeOp, (x), abs(x));
  EXPECT_SAME(ExpNodeOp, (x), exp(x));
  EXPECT_SAME(LogNodeOp, (x + 2), log(x + 2));
  EXPECT_SAME(SinNodeOp, (x), sin(x));
  EXPECT_SAME(CosNodeOp, (x), cos(x));
  EXPECT_SAME(TanNodeOp, (x), tan(x));
  EXPECT_SAME(SquareNodeOp, (x), square(x));
  EXPECT_SAME(SigmoidNodeOp, (x), sigmoid(x));
  EXPECT_SAME(ReLUNodeOp, (x), relu(x));
  EXPECT_SAME(ScalarAddNodeOp, (x, 2.f), x + 2);
  EXPECT_SAME(ScalarMultNodeOp, (x, 2.f), x * 2);
  EXPECT_SAME(ClipNodeOp, (x, 0.5f), clip(x, 0.5f));
  EXPECT_SAME(ClipGradientNodeOp, (x, 0.5f), clipGradient(x, 0.5f));
  EXPECT_SAME(SqrtNodeOp, (x, 2.f), sqrt(x, 2));
  EXPECT_SAME(PReLUNodeOp, (0.3f, x), prelu(x, 0.3f));
  EXPECT_SAME(SwishNodeOp, (x), swish(x));
  EXPECT_SAME(SwishNodeOp, (x, 3.f), x * sigmoid(3 * x));
  EXPECT_SAME(TanhNodeOp, (std::vector{x, x}), tanh(x, x));
  EXPECT_SAME(CastNodeOp, (x, Type::float16), cast(x, Type::float16));
}

TEST_F(MarianClasses, Reductions) {
  using Code = ReduceNodeOpCode;
  EXPECT_SAME(SoftmaxNodeOp, (x), softmax(x));
  EXPECT_SAME(LogSoftmaxNodeOp, (x), logsoftmax(x));
  EXPECT_SAME(ReduceNodeOp, (x, 1, Code::sum), sum(x, 1));
  EXPECT_SAME(ReduceNodeOp, (x, 1, Code::mean), mean(x, 1));
  EXPECT_SAME(ReduceNodeOp, (x, 1, Code::min), min(x, 1));
  EXPECT_SAME(ReduceNodeOp, (x, 1, Code::max), max(x, 1));
  EXPECT_SAME(ReduceNodeOp, (x, 1, Code::prod), prod(x, 1));
  EXPECT_SAME(ReduceNodeOp, (x, -1, Code::logSumExp), logsumexp(x, -1));
  EXPECT_SAME(ReduceNodeOp, (x, 0, Code::meanSqr), mean(square(x)));
  EXPECT_SAME(ReduceNodeOp, (x, 0, Code::rms), sqrt(mean(square(x))));
  EXPECT_SAME(ReduceNodeOp, (x * 0, 0, Code::rms), sum(x * 0));
  EXPECT_EQ(Expression<ReduceNodeOp>(x, 0, Code::rms)->type(), "rms");
  EXPECT_EQ(Expression<ReduceNodeOp>(x, 0, Code::meanSqr)->type(), "meanSqr");
}

TEST_F(MarianClasses, Structure) {
  const auto image = [&] { return atleast_4d(x); };
  const auto mask = [&] { return constant({2, 1, 4}, {1, 1, 0, 1, 0, 1, 1, 1}); };
  EXPECT_SAME(ReshapeNodeOp, (x, Shape{6, 4}), reshape(x, {6, 4}));
  EXPECT_SAME(TransposeNodeOp, (x, std::vector{2, 0, 1}), transpose(x, {2, 0, 1}));
  EXPECT_SAME(ShiftNodeOp, (x, Shape{0, 1}, 2.f), shift(x, {0, 1}, 2));
  EXPECT_SAME(CallbackNodeOp, (x, [](const Expr&) {}), x);
  EXPECT_SAME(SliceViewNodeOp, (x, 0, Slice(1)), slice(x, 0, 1));
  EXPECT_SAME(TopKNodeOp, (x, 2, -1), topkValues(x, 2, -1));
  EXPECT_SAME(PoolingOp, (image(), 2, 3, 1, 0, 1, 2, "avg"),
              avg_pooling(image(), 2, 3, 1, 0, 1, 2));
  EXPECT_SAME(PoolingOp, (image(), 2, 3, 1, 0, 1, 2, "max"),
              max_pooling(image(), 2, 3, 1, 0, 1, 2));
  EXPECT_SAME(PoolingWithMaskingOp, (x, mask(), 2, true), pooling_with_masking(x, mask(), 2, true));
  EXPECT_EQ(Expression<SliceViewNodeOp>(x, 0, Slice(1))->type(), "sliceView");
  EXPECT_ERROR(Expression<SliceViewNodeOp>(x, 1, Slice(1)), "contiguous");
  EXPECT_ERROR(Expression<PoolingOp>(image(), 2, 2, 0, 0, 1, 1, "sum"), "sum");
}

TEST_F(MarianClasses, TopKIsATupleNode) {
  const Expr values = Expression<TopKNodeOp>(x, 2, 1, false);
  const Expr positions = dynamic_cast<TupleNode&>(*values).tupleView();
  EXPECT_EQ(positions->type(), "tupleView");
  EXPECT_EQ(positions->value_type(), Type::uint32);
  const Floats want = run(topkIndices(x, 2, 1, false));
  EXPECT_VALUES(positions, want);
}

TEST_F(MarianClasses, Leaves) {
  const Expr c = Expression<ConstantNode>(g, Shape{2}, inits::fromValue(3));
  const Expr p = Expression<ParamNode>(g, Shape{2}, inits::fromValue(2));
  const Expr fixed = Expression<ParamNode>(g, Shape{2}, inits::ones(), Type::float16, true);
  backprop(p * c * cast(fixed));
  EXPECT_EQ(c->type() + " " + p->type(), "const param");
  EXPECT_FALSE(c->trainable() || fixed->trainable());
  EXPECT_VALUES(p->grad(), {3, 3});
}

}  // namespace
}  // namespace weft::test
