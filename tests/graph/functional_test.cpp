// Element, Add, Reduce, the casting copies and Prod, which work on tensors at once.
#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using namespace functional;

class Functional : public InstructionSetTest {
 protected:
  Tensor tensor(const Shape& shape, const Floats& values, Type type = Type::float32) {
    held_.push_back(g->constant(shape, inits::fromVector(values), type));
    g->forward();
    return held_.back()->val();
  }
  Tensor tensor(const Floats& values) { return tensor({static_cast<int>(values.size())}, values); }
  Tensor filled(const Shape& shape, float value) {
    return tensor(shape, Floats(shape.elements(), value));
  }
  /// 1 2 3 / 4 5 6
  Tensor matrix() { return tensor({2, 3}, {1, 2, 3, 4, 5, 6}); }

  /// `_2` stands for `x`.
  Floats at(const Floats& x, const Formula& f) {
    const Tensor out = tensor(Floats(x.size(), kNaN));
    Element(_1 = f, out, tensor(x));
    return valuesOf(out);
  }

 private:
  std::vector<Expr> held_;
};

TEST_P(Functional, ArithmeticAndLogic) {
  const Floats x{-2, 0, 3};
  EXPECT_VALUES(at(x, 7), {7, 7, 7});
  EXPECT_VALUES(at(x, _2), x);
  EXPECT_VALUES(at(x, (1 - _2) * -_2 / 2 + 0.5), {3.5, 0.5, 3.5});
  EXPECT_VALUES(at(x, (_2 < 0) + 2 * (_2 <= 0) + 4 * (_2 == 0)), {3, 6, 0});
  EXPECT_VALUES(at(x, (_2 > 0) + 2 * (_2 >= 0) + 4 * (_2 != 0)), {4, 2, 7});
  EXPECT_VALUES(at(x, !_2 + 2 * (_2 && _2 - 3) + 4 * (_2 || 0)), {6, 1, 4});
  EXPECT_VALUES(at(x, if_then_else(_2, 6 / _2, 9)), {-3, 9, 2});
}

TEST_P(Functional, Functions) {
  const Floats x{-2.5, 0, 1.25};
  EXPECT_VALUES(at(x, log(exp(_2))), x);
  EXPECT_VALUES(at(x, sqrt(sqr(_2)) + abs(_2)), {5, 0, 2.5});
  EXPECT_VALUES(at(x, sgn(_2)), {-1, 0, 1});
  EXPECT_VALUES(at(x, sin(_2)), {-0.5984721, 0, 0.9489846});
  EXPECT_VALUES(at(x, cos(_2)), {-0.8011436, 1, 0.3153224});
  EXPECT_VALUES(at(x, tan(_2)), {0.7470223, 0, 3.0095697});
  EXPECT_VALUES(at(x, tanh(_2)), {-0.9866143, 0, 0.8482836});
  EXPECT_VALUES(at(x, erf(_2)), {-0.9995930, 0, 0.9229001});
  EXPECT_VALUES(at(x, sigmoid(_2)), {0.0758582, 0.5, 0.7772999});
  EXPECT_VALUES(at({-2.6, 0.4, 1e10}, round(_2)), {-3, 0, 1e10});
  EXPECT_VALUES(at(x, floor(_2)), {-3, 0, 1});
  EXPECT_VALUES(at(x, ceil(_2)), {-2, 0, 2});
  EXPECT_VALUES(at(x, ReLU(_2) + 10 * ReLUback(_2)), {0, 0, 11.25});
  EXPECT_VALUES(at(x, PReLU(_2, 2) + 10 * PReLUback(_2, 2)), {15, 20, 11.25});
  EXPECT_VALUES(at(x, min(_2, 1) + 10 * max(_2, 1)), {7.5, 10, 13.5});
  EXPECT_VALUES(at(x, pow(_2, 2)), {6.25, 0, 1.5625});
  EXPECT_VALUES(at(x, exp(logaddexp(_2, 0)) - exp(_2)), {1, 1, 1});
  EXPECT_VALUES(at(x, clip(_2, 1.25) + 10 * bump(_2, 1.25)), {-1.25, 10, 1.25});
}

TEST_P(Functional, ElementUpdatesInPlaceAndBroadcasts) {
  const Tensor out = matrix();
  Element(_1 += _2, out, tensor({10, 20, 30}));
  Element(_1 -= _2, out, tensor({2, 1}, {1, 4}));
  Element(_1 *= _2, out, out);
  Element(_1 /= 4, out);
  EXPECT_VALUES(out, {25, 110.25, 256, 25, 110.25, 256});
  const Tensor one = filled({1}, 1);
  Element(_1 = _2 + _3 + _4 + _5 + _6 + _7 + _8 + _9, out, one, one, one, one, one, one, one, one);
  EXPECT_VALUES(out, Floats(6, 8));
}

TEST_P(Functional, SeveralAssignmentsSeeEachOther) {
  const Tensor first = filled({70'001}, 1);
  const Tensor second = filled({70'001}, 2);
  Element({_1 += _2 * _3, _2 = _1 * _2, _1 -= 1}, {first, second, filled({1}, 3)});
  EXPECT_VALUES(first, Floats(70'001, 6));
  EXPECT_VALUES(second, Floats(70'001, 14));
}

TEST_P(Functional, ALongFormulaNeedsNoMoreRegistersThanThereAre) {
  Formula nested = _2;
  for (int i = 1; i <= 200; ++i) nested = (_2 + i) + nested;
  EXPECT_VALUES(at({0, 1}, nested), {20100, 20301});
}

TEST_P(Functional, AddAndReduceSumOverAxesOfExtentOne) {
  const Tensor columns = filled({1, 3}, 100);
  Add(_1 * _2, columns, matrix(), tensor({2, 1}, {1, 10}));
  EXPECT_VALUES(columns, {141, 152, 163});
  const Tensor rows = filled({2, 1}, kNaN);
  Reduce(_1, 2.f, rows, matrix());
  Add(_1, -1.f, rows, matrix());
  EXPECT_VALUES(rows, {6, 15});
  const Tensor all = filled({1}, kNaN);
  Reduce(sqr(_1), all, filled({300, 301}, 2));
  EXPECT_VALUES(all, {361200});
  const Tensor stretched = matrix();
  Add(_1, stretched, tensor({10, 20, 30}));
  EXPECT_VALUES(stretched, {11, 22, 33, 14, 25, 36});
}

TEST_P(Functional, ReduceFolds) {
  const Tensor rows = filled({2, 1}, kNaN);
  Reduce(-_1, max(_1, _2), -3.f, rows, matrix());
  EXPECT_VALUES(rows, {-1, -3});
  const Tensor columns = filled({3}, kNaN);
  Reduce(_1, _1 * _2, 2.f, columns, matrix());
  EXPECT_VALUES(columns, {8, 20, 36});
}

TEST_P(Functional, TypesAreConverted) {
  const Tensor half = tensor({2}, {0, 0}, Type::float16);
  CopyCast(half, tensor({2049, 1.5}));
  EXPECT_VALUES(half, {2048, 1.5});
  const Tensor single = tensor({1, 1});
  AddCast(single, half);
  EXPECT_VALUES(single, {2049, 2.5});
  Element(_1 = _1 / 2, half);
  EXPECT_VALUES(half, {1024, 0.75});
  CopyCast(single, tensor({2}, {3, 4}, Type::int8));
  EXPECT_VALUES(single, {3, 4});
}

TEST_P(Functional, Prod) {
  const Tensor square = filled({2, 2}, kNaN);
  Prod(square, matrix(), matrix(), false, true, 0, 1);
  EXPECT_VALUES(square, {14, 32, 32, 77});
  Prod(square, matrix(), matrix(), false, true, 0.5f, 2);
  EXPECT_VALUES(square, {35, 80, 80, 192.5});
  const Tensor folded = filled({1, 1}, 1);
  const Tensor column = tensor({2, 2, 1}, {1, 2, 3, 4});
  Prod(folded, column, column, true, false, 1, 1);
  EXPECT_VALUES(folded, {31});
}

TEST_P(Functional, Misuse) {
  EXPECT_ERROR(Element(_1 = _3, matrix(), matrix()), "_3");
  EXPECT_ERROR(Element(_1 = _2, matrix(), tensor({1, 2})), "[2, 3]", "[2]");
  EXPECT_ERROR(Element(_1 = _2, tensor({1, 2, 3}), matrix()), "[3]", "[2, 3]");
  EXPECT_ERROR(Element(_1 = _2, matrix(), Tensor()), "null");
  EXPECT_ERROR(Add(_1, tensor({1, 2}), matrix()), "[2]", "[2, 3]");
  EXPECT_ERROR(CopyCast(tensor({1, 2}), matrix()));
  EXPECT_ERROR(Prod(filled({2, 3}, 0), matrix(), matrix(), false, false, 0, 1), "Prod", "[2, 3]");
  EXPECT_ERROR(Prod(filled({2, 3}, 0), matrix(), matrix(), false, true, 0, 1), "Prod", "[2, 3]");
}

ON_EACH_INSTRUCTION_SET(Functional);

}  // namespace
}  // namespace weft::test
