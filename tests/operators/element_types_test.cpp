// Casts, and operators on types other than float32.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

template <class T>
std::vector<T> exactValues(const Expr& node) {
  node->graph()->forward();
  std::vector<T> values;
  node->val()->get(values);
  return values;
}

constexpr std::array kPlainTypes{Type::int8,    Type::int16,    Type::int32,   Type::int64,
                                 Type::uint8,   Type::uint16,   Type::uint32,  Type::uint64,
                                 Type::float16, Type::bfloat16, Type::float32, Type::float64};

using ElementTypes = InstructionSetTest;

TEST_P(ElementTypes, CastsToFloatsRoundToNearestEven) {
  EXPECT_VALUES(run(cast(constant({2049, 2051, 2049.5, 65519, 65520, kNaN}), Type::float16)),
                {2048, 2052, 2050, 65504, kInf, kNaN}, kExact);
  EXPECT_VALUES(run(cast(constant({257, 259, 257.5, -kInf, kNaN}), Type::bfloat16)),
                {256, 260, 258, -kInf, kNaN}, kExact);
  // Rounding to float32 on the way would make this a tie.
  const Expr wide = g->constant({1}, inits::fromVector(std::vector{2049.00000001}), Type::float64);
  EXPECT_VALUES(run(cast(wide, Type::float16)), {2050}, kExact);
}

TEST_P(ElementTypes, CastsToIntegersTruncateAndSaturate) {
  const Expr x = constant({1.9, -1.9, 1e30, -kInf, kNaN});
  EXPECT_EQ(exactValues<int8_t>(cast(x, Type::int8)), (std::vector<int8_t>{1, -1, 127, -128, 0}));
  EXPECT_EQ(exactValues<uint32_t>(cast(x, Type::uint32)), (Indices{1, 0, UINT32_MAX, 0, 0}));
  EXPECT_EQ(exactValues<int64_t>(cast(x, Type::int64)),
            (std::vector<int64_t>{1, -1, INT64_MAX, INT64_MIN, 0}));
}

TEST_P(ElementTypes, CastsWorkBetweenAllPlainTypes) {
  const Expr x = param({0, 1, 100});
  for (const Type from : kPlainTypes) {
    for (const Type to : kPlainTypes) {
      const Expr y = cast(cast(x, from), to);
      EXPECT_EQ(y->value_type(), to);
      EXPECT_EQ(y->trainable(), isFloat(from) && isFloat(to)) << from << " to " << to;
      EXPECT_VALUES(run(y), {0, 1, 100}, kExact) << from << " to " << to;
    }
  }
  EXPECT_ERROR(cast(x, Type::intgemm8), "cast", "intgemm8");
}

TEST_P(ElementTypes, DataMovesComparesAndRanksInAnyPlainType) {
  for (const Type type : kPlainTypes) {
    SCOPED_TRACE(type);
    const Expr x = cast(constant({2, 3}, {3, 1, 2, 4, 6, 5}), type);
    const Expr at = indices({2, 1}, {2, 0});
    const auto expect = [&](const Expr& y, const Floats& want) {
      EXPECT_EQ(y->value_type(), type);
      EXPECT_VALUES(run(y), want, kExact) << y->type();
    };
    expect(transpose(x), {3, 4, 1, 6, 2, 5});
    expect(concatenate({x, slice(x, 1, 0)}, 1), {3, 1, 2, 3, 4, 6, 5, 4});
    expect(shift(x, {0, 1}, 9), {9, 3, 1, 9, 4, 6});
    expect(cols(x, {2, 0}), {2, 3, 5, 4});
    expect(gather(x, 1, at), {2, 4});
    expect(scatter(x, 1, at, slice(x, 1, 1)), {3, 1, 1, 6, 6, 5});
    expect(ge(x, 4), {0, 0, 0, 1, 1, 1});
    expect(lt(x, slice(x, 1, 2)), {0, 1, 0, 1, 0, 0});
    expect(get<0>(sort(x, 1)), {3, 2, 1, 6, 5, 4});
  }
}

TEST_P(ElementTypes, LargeIntegersDoNotPassThroughFloats) {
  const std::vector<int64_t> values{INT64_MAX - 1, INT64_MAX, INT64_MAX - 2};
  const Expr x = g->constant({3}, inits::fromVector(values), Type::int64);
  EXPECT_VALUES(run(eq(x, slice(x, 0, 0))), {1, 0, 0});
  EXPECT_VALUES(run(topkIndices(x, 3, 0)), {1, 0, 2});
  EXPECT_EQ(exactValues<int64_t>(cast(cast(x, Type::uint64), Type::int64)), values);
}

TEST_P(ElementTypes, HalfTypesSumInFloat32) {
  for (const Type type : {Type::float16, Type::bfloat16}) {
    const Expr ones = g->ones({1, 4096}, type);
    EXPECT_EQ(sum(ones, 1)->value_type(), type);
    EXPECT_VALUES(run(sum(ones, 1)), {4096}, kExact) << type;
    EXPECT_VALUES(run(dot(ones, ones, false, true)), {4096}, kExact) << type;
    EXPECT_VALUES(run(slice(cumsum(ones, 1), 1, -1)), {4096}, kExact) << type;
    EXPECT_VALUES(run(softmax(ones)), Floats(4096, 0x1p-12f), kExact) << type;
  }
}

TEST_P(ElementTypes, HalfTypesRoundAtEveryNodeFusedOrNot) {
  const Expr x = g->constant({40'000}, inits::fromValue(2048), Type::float16);
  EXPECT_VALUES(run(x + 1 + 1), Floats(40'000, 2048), kExact);
}

TEST_P(ElementTypes, AGradientHasItsNodesType) {
  const Expr x = g->param("x", {2}, inits::fromValue(3), Type::float16);
  backprop(square(cast(x)));
  EXPECT_EQ(x->grad()->type(), Type::float16);
  EXPECT_VALUES(x->grad(), {6, 6});
}

TEST_P(ElementTypes, CrossEntropyHasAnOutputType) {
  const Expr logits = g->zeros({1, 2}, Type::float16);
  EXPECT_VALUES(run(cross_entropy(logits, g->indices({0}))), {0.6931472});
  EXPECT_EQ(cross_entropy(logits, g->indices({0}), 0, Type::float16)->value_type(), Type::float16);
}

TEST_P(ElementTypes, ArithmeticNeedsOneFloatType) {
  const Expr single = g->ones({2, 2});
  const Expr half = g->ones({2, 2}, Type::float16);
  const Expr whole = g->ones({2, 2}, Type::int32);
  EXPECT_ERROR(single + half, "float32", "float16");
  EXPECT_ERROR(dot(single, half), "dot", "float32", "float16");
  EXPECT_ERROR(concatenate({single, half}), "concat", "float32", "float16");
  EXPECT_ERROR(lt(single, whole), "lt", "int32");
  EXPECT_ERROR(whole * whole, "int32");
  EXPECT_ERROR(sum(whole), "sum", "int32");
  EXPECT_ERROR(softmax(whole), "softmax", "int32");
  EXPECT_ERROR(exp(g->ones({2}, Type::float64)), "exp", "float64");
  EXPECT_ERROR(gather(single, 0, whole), "gather", "int32");
  EXPECT_ERROR(cross_entropy(single, g->ones({2})), "uint32");
}

ON_EACH_INSTRUCTION_SET(ElementTypes);

}  // namespace
}  // namespace weft::test
