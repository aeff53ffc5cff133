#include <cmath>

#include "core/flatten.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

/// The gradient of operand `slot`, in any algebra.
template <class T>
T gradientOf(Fn fn, int slot, const T& dy, const T& a, const T& b, [[maybe_unused]] const T& c,
             const T& y) {
  switch (fn) {  // NOLINTBEGIN(bugprone-branch-clone)
#define FN(Id, name, arity, label, value, da, db, dc) \
  case Fn::Id:                                        \
    return slot == 0 ? T(da) : slot == 1 ? T(db) : T(dc);
#include "core/pointwise.def"
  }  // NOLINTEND(bugprone-branch-clone)
  return 0;
}

/// The algebra whose values are the sets of things that a formula reads.
struct Reads : Algebra<Reads> {
  static constexpr Saves kIncoming = 1 << 3;
  Reads(double /*number*/) {}
  Reads(int /*number*/) {}
  explicit Reads(Saves set) : bits(set) {}
  static Reads apply(Fn /*fn*/, const Reads& a, const Reads& b, const Reads& c) {
    return Reads(a.bits | b.bits | c.bits);
  }
  Saves bits = 0;
};

/// What the gradient of operand `slot` reads: bit `i` is operand `i`. Empty if it has none.
inline Saves readsOf(Fn fn, int slot) {
  static const auto table = [] {
    std::array<std::array<Saves, 3>, kFnCount> reads{};
    for (int i = 0; i < kFnCount * 3; ++i) {
      reads[i / 3][i % 3] = gradientOf(static_cast<Fn>(i / 3), i % 3, Reads(Reads::kIncoming),
                                       Reads(1U), Reads(2U), Reads(4U), Reads(kOutput))
                                .bits;
    }
    return reads;
  }();
  return table[static_cast<int>(fn)][slot];
}

/// Calls `visit(slot, input number)` for each operand that is a node.
template <class Visitor>
void forEachInput(const PointwiseArgs& args, const Visitor& visit) {
  size_t input = 0;
  for (int slot = 0; slot < kArity[static_cast<int>(args.fn)]; ++slot) {
    if ((args.numberSlots >> slot & 1) == 0) visit(slot, input++);
  }
}

WEFT_FLATTEN Saves savesOfPointwise(const Node& node) {
  const auto args = node.args.as<PointwiseArgs>();
  Saves slots = 0;
  forEachInput(args, [&](int slot, size_t i) {
    if (node.input(i).trainable) slots |= readsOf(args.fn, slot);
  });
  Saves saves = slots & kOutput;
  forEachInput(args, [&](int slot, size_t i) { saves |= (slots >> slot & 1) << i; });
  return saves;
}

void differentiatePointwise(Gradient& g) {
  const auto args = g.node.args.as<PointwiseArgs>();
  Term operands[3] = {0, 0, 0};
  if (args.numberSlots != 0) {
    for (int slot = 0; slot < 3; ++slot) operands[slot].number = args.numbers[slot];
  }
  forEachInput(args, [&](int slot, size_t i) { operands[slot] = g.x(i); });
  forEachInput(args, [&](int slot, size_t i) {
    if (!g.wants(i)) return;
    Ref share = gradientOf<Term>(args.fn, slot, g.dy, operands[0], operands[1], operands[2], g.y());
    if (!share) return;
    Node& input = g.node.input(i);
    if (share->shape != input.shape) share = sumTo(std::move(share), input.shape);
    addToAdjoint(input, std::move(share));
  });
}

/// Comparisons are, and the arithmetic that stands for and, or and not.
bool givesBooleans(const PointwiseArgs& args, std::span<const Ref> inputs) {
  if (isComparison(args.fn)) return true;
  const bool isAndOr = args.numberSlots == 0 &&
                       (args.fn == Fn::Multiply || args.fn == Fn::Min || args.fn == Fn::Max);
  const bool isNot = args.fn == Fn::Subtract && args.numberSlots == 1 && args.numbers[0] == 1;
  return (isAndOr || isNot) && std::ranges::all_of(inputs, &Node::isBoolean);
}

inline Ref addPointwise(Tape& tape, const Shape& shape, std::span<const Ref> inputs,
                        const PointwiseArgs& args) {
  Ref node = args.numberSlots == 0 ? tape.add(Op::Pointwise, tape.real, shape, inputs,
                                              kArgsOfFunction[static_cast<int>(args.fn)])
                                   : tape.add(Op::Pointwise, tape.real, shape, inputs, args);
  if (node->exposed) return node;  // an equal node, which has its flags and label already
  node->label = labelOf(args.fn);
  if (!tape.buildingBackward) node->isBoolean = givesBooleans(args, inputs);
  if (node->trainable && (readsOf(args.fn, 0) | readsOf(args.fn, 1)) == 0) node->trainable = false;
  return node;
}

}  // namespace

const OpRow kPointwiseRow{
    .label = "pointwise", .differentiate = differentiatePointwise, .saves = savesOfPointwise};

Term Term::apply(Fn fn, const Term& a, const Term& b, const Term& c) {
  PointwiseArgs args{.fn = fn};
  Ref inputs[3];
  size_t count = 0;
  Type type = Type::float32;
  const auto take = [&](int slot, const Term& operand) {
    if (!operand.node) {
      args.numbers[slot] = operand.number;
      args.numberSlots |= 1 << slot;
      return;
    }
    type = operand.node->type;
    inputs[count++] = asFloat(operand.node);
  };
  const int arity = kArity[static_cast<int>(fn)];
  take(0, a);
  if (arity > 1) take(1, b);
  if (arity > 2) take(2, c);
  if (count == 0) return evaluate(fn, a.number, b.number, c.number);

  const Shape* shape = &inputs[0]->shape;
  std::optional<Shape> joint;
  for (size_t i = 1; i < count; ++i) {
    if (inputs[i]->shape != *shape)
      shape = &joint.emplace(tryBroadcast(*shape, inputs[i]->shape).value_or(*shape));
  }
  Ref node = addPointwise(*inputs[0]->tape, *shape, {inputs, count}, args);
  return node->type == type ? std::move(node) : cast(node, type);
}

Ref full(Tape& tape, Type type, const Shape& shape, double value) {
  const bool isRoundedOnTheWay = tape.real == Type::float32 && type != tape.real &&
                                 std::isfinite(value) && static_cast<float>(value) != value;
  if (isRoundedOnTheWay) {
    const Ref exact = computed<double>(tape, {1}, {}, [value](auto out, Node&) { out[0] = value; });
    return expand(cast(exact, type), shape);
  }
  return cast(addPointwise(tape, shape, {}, {{value}, Fn::Identity, 1}), type);
}

Ref fullLike(const Ref& like, double value) {
  return full(*like->tape, like->type, like->shape, value);
}

Ref scaledTo(const Ref& a, double scale, const Shape& shape) {
  if (scale == 1 && a->shape == shape) return a;
  return addPointwise(*a->tape, shape, {&a, 1}, {{0, scale}, Fn::Multiply, 2});
}

// A test of `a` alone would also drop the product's derivative by `a`, wherever that is 0.
Term productOrZero(const Term& a, const Term& b) {
  const auto beside = [](const Term& own, const Term& other) {
    return where(either(ne(other, 0), lt(abs(own), INFINITY)), own, 0);
  };
  return beside(a, b) * beside(b, a);
}

const OpRow kCompareRow{.label = "compare"};

Ref compare(Fn fn, const Ref& a, const Ref& b) {
  const Shape shape = Shape::broadcast({a->shape, b->shape});
  Ref result = a->tape->add(Op::Compare, a->type, shape, {expand(a, shape), expand(b, shape)},
                            PointwiseArgs{.fn = fn});
  result->isBoolean = true;
  return result;
}

const OpRow kCastRow{.label = "cast",
                     .differentiate = [](Gradient& g) { g.add(0, cast(g.dy, g.x(0)->type)); }};

}  // namespace weft::ir
