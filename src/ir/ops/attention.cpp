#include <array>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

// The kernel writes the gradients of q, k, v and the scores one after the other.
void differentiateAttention(Gradient& g) {
  if (!g.node.recorded) throwError("grad: attention keeps no statistics on an inference graph");
  auto args = g.node.args.as<AttentionArgs>();
  args.givesScores = args.hasMask && g.wants(args.maskInput());
  const int sequences = g.x(AttentionArgs::kStartsInput)->shape[0] / 2 - 1;
  const Shape scores = args.givesScores ? Shape{sequences, args.heads, args.longestQuery,
                                                g.x(args.maskInput())->shape.back()}
                                        : Shape{0};
  std::array<Ref, 9> inputs;
  for (int i = 0; i < args.resultInput(); ++i) inputs[i] = g.x(i);
  inputs[args.resultInput()] = g.y();
  inputs[args.dyInput()] = g.dy;
  const int64_t count = g.x(0)->count + 2 * g.x(1)->count + scores.elements<int64_t>();
  const Ref all = g.node.tape->add(Op::AttentionGrad, g.node.type, {toExtent(count)},
                                   std::span(inputs.data(), args.dyInput() + 1), args);
  int64_t offset = 0;
  for (size_t i = 0; i < 3; offset += g.x(i++)->count) {
    if (g.wants(i)) g.add(i, part(all, offset, g.x(i)->shape));
  }
  if (args.givesScores)
    g.add(args.maskInput(), sumTo(part(all, offset, scores), g.x(args.maskInput())->shape));
}

}  // namespace

// The gradient reads every input, the output, and the statistics that lie behind the output.
const OpRow kAttentionRow{.label = "attention",
                          .differentiate = differentiateAttention,
                          .saves = always < kOutput | 0b1111111 > };
const OpRow kAttentionGradRow{
    .label = "attention'", .differentiate = [](Gradient& /*g*/) {
      throwError("attention has no second derivative; spell it with bdot and softmax");
    }};

Ref attention(const AttentionInputs& in, AttentionArgs args) {
  const auto operand = [&](const Ref& a) {
    return asFloat(in.keyRows && a->trainable ? detach(a) : a);
  };
  args.hasKeyRows = static_cast<bool>(in.keyRows);
  args.hasMask = static_cast<bool>(in.mask);
  Ref inputs[7] = {operand(in.q), operand(in.k), operand(in.v), in.starts};
  if (args.hasKeyRows) inputs[AttentionArgs::kKeyRowsInput] = in.keyRows;
  if (args.hasMask) inputs[args.maskInput()] = operand(in.mask);
  if (args.hasSeed()) inputs[args.seedInput()] = in.seed;
  Tape& tape = *in.q->tape;
  return cast(
      tape.add(Op::Attention, tape.real, in.q->shape, std::span(inputs, args.resultInput()), args),
      in.q->type);
}

}  // namespace weft::ir
