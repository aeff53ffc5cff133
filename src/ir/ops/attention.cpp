#include <array>
#include <numeric>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

/// For each score, the element of the mask that was added to it.
Ref maskPlaces(const Ref& starts, const Shape& mask, int heads, int scores) {
  return computed<IndexType>(*starts->tape, {scores}, {&starts, 1}, [=](auto out, Node& node) {
    HostView view = valueOnHost(node.input(0));
    const auto* start = view.data<std::array<int, 3>>();
    auto next = out.begin();
    for (int s = 0; s + 1 < node.input(0).shape[0]; ++s) {
      const int queries = start[s + 1][0] - start[s][0];
      const int keys = start[s + 1][1] - start[s][1];
      for (int row = 0; row < heads * queries; ++row, next += keys) {
        const int matrix = s % mask[0] * mask[1] + row / queries % mask[1];
        std::iota(next, next + keys, (matrix * mask[2] + row % queries % mask[2]) * mask[3]);
      }
    }
  });
}

// The kernel writes the gradients of q, k, v and the scores one after the other.
void differentiateAttention(Gradient& g) {
  if (!g.node.recorded) throwError("grad: attention keeps no weights on an inference graph");
  auto args = g.node.args.as<AttentionArgs>();
  args.givesScores = args.hasMask && g.wants(4);
  const int64_t scores = args.givesScores ? int64_t{args.pairs} * args.heads : 0;
  const Ref inputs[] = {
      g.x(0), g.x(1), g.x(2), g.x(3), g.y(), g.dy, args.hasMask ? g.x(4) : nullptr};
  const Ref all = g.node.tape->add(Op::AttentionGrad, g.node.type,
                                   {toExtent(g.x(0)->count + 2 * g.x(1)->count + scores)},
                                   std::span(inputs, args.hasMask ? 7 : 6), args);
  int64_t offset = 0;
  for (size_t i = 0; i < 3; offset += g.x(i++)->count) {
    if (g.wants(i)) g.add(i, part(all, offset, g.x(i)->shape));
  }
  if (!args.givesScores) return;
  const int sequences = g.x(3)->shape[0] - 1;
  const Shape& mask = g.x(4)->shape;
  const Shape shape{sequences, args.heads, g.x(0)->shape[0] / std::max(sequences, 1), mask[3]};
  if (args.hasEqualLengths) return g.add(4, sumTo(part(all, offset, shape), mask));
  const Ref places = maskPlaces(g.x(3), mask, args.heads, toExtent(scores));
  g.add(4, reshape(scatterAdd(part(all, offset, places->shape), 0, places, mask.elements()), mask));
}

}  // namespace

// The output is saved for the attention weights that lie behind it.
const OpRow kAttentionRow{.label = "attention",
                          .differentiate = differentiateAttention,
                          .saves = always < kOutput | 0b11111 > };
const OpRow kAttentionGradRow{
    .label = "attention'", .differentiate = [](Gradient& /*g*/) {
      throwError("attention has no second derivative; spell it with bdot and softmax");
    }};

Ref attention(const Ref& q, const Ref& k, const Ref& v, const Ref& starts, const Ref& keyRows,
              const Ref& mask, AttentionArgs args) {
  const auto operand = [&](const Ref& a) {
    return asFloat(keyRows && a->trainable ? detach(a) : a);
  };
  Ref inputs[6] = {operand(q), operand(k), operand(v), starts};
  size_t count = 4;
  if (keyRows) inputs[count++] = keyRows;
  if (mask) inputs[count++] = operand(mask);
  args.hasKeyRows = static_cast<bool>(keyRows);
  args.hasMask = static_cast<bool>(mask);
  return cast(q->tape->add(Op::Attention, q->tape->real, q->shape, std::span(inputs, count), args),
              q->type);
}

}  // namespace weft::ir
