#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

// The kernel writes the gradients of q, k and v one after the other.
void differentiateAttention(Gradient& g) {
  if (!g.node.recorded) throwError("grad: packedAttention keeps no weights on an inference graph");
  const int64_t rows = int64_t{g.x(0)->shape[0]} + 2 * int64_t{g.x(1)->shape[0]};
  Ref all =
      g.node.tape->add(Op::AttentionGrad, Type::float32, {toExtent(rows), g.node.shape.back()},
                       {g.x(0), g.x(1), g.x(2), g.x(3), g.y(), g.dy}, g.node.args);
  int64_t offset = 0;
  for (size_t i = 0; i < 3; offset += g.x(i++)->count) {
    if (g.wants(i)) g.add(i, part(all, offset, g.x(i)->shape));
  }
}

}  // namespace

// The output is saved for the attention weights that lie behind it.
const OpRow kAttentionRow{.label = "attention",
                          .differentiate = differentiateAttention,
                          .saves = always < kOutput | 0b1111 > };
const OpRow kAttentionGradRow{
    .label = "attention'", .differentiate = [](Gradient& /*g*/) {
      throwError("packedAttention has no second derivative; spell it with bdot and softmax");
    }};

Ref attention(const Ref& q, const Ref& k, const Ref& v, const Ref& starts, const Ref& keyRows,
              const AttentionArgs& args) {
  const auto operand = [&](const Ref& a) {
    return asFloat(keyRows && a->trainable ? detach(a) : a);
  };
  const Ref inputs[] = {operand(q), operand(k), operand(v), starts, keyRows};
  return cast(q->tape->add(Op::Attention, Type::float32, q->shape,
                           std::span(inputs, keyRows ? 5 : 4), args),
              q->type);
}

}  // namespace weft::ir
