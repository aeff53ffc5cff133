#include <array>

#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Ref softmaxStatisticsOf(const Ref& y) {
  return outputOf(y, 1, y->tape->real,
                  {y->args.as<AttentionArgs>().heads, 2, toExtent(rowCount(y->shape))});
}

void differentiateAttention(Gradient& g) {
  if (!g.node.recorded) throwError("grad: attention keeps no statistics on an inference graph");
  const auto args = g.node.args.as<AttentionArgs>();
  std::array<Ref, 10> inputs;
  for (int i = 0; i < args.resultInput(); ++i) inputs[i] = g.x(i);
  inputs[args.resultInput()] = g.y();
  inputs[args.statisticsInput()] = softmaxStatisticsOf(g.y());
  inputs[args.dyInput()] = g.dy;
  Ref fresh = g.node.tape->add(Op::AttentionGrad, g.node.type, g.node.shape,
                               std::span(inputs.data(), args.dyInput() + 1), args);
  // Handed over with no other reference, it is computed straight into a parameter's gradient.
  Node* const kernel = fresh.get();
  if (g.wants(0)) g.add(0, std::move(fresh));
  const Ref dq = kernel;
  for (const int i : {1, 2}) {
    if (g.wants(i)) g.add(i, outputOf(dq, i, dq->type, g.x(i)->shape));
  }
  if (!args.hasMask || !g.wants(args.maskInput())) return;
  const Shape& mask = g.x(args.maskInput())->shape;
  const Shape scores{g.x(AttentionArgs::kStartsInput)->shape[0] / 2 - 1, args.heads,
                     args.longestQuery, mask.back()};
  g.add(args.maskInput(), sumTo(outputOf(dq, 3, dq->tape->real, scores), mask));
}

}  // namespace

const OpRow kAttentionRow{.label = "attention",
                          .differentiate = differentiateAttention,
                          .saves = always < kOutput | kFurtherOutputs | 0b1111111 > };
const OpRow kAttentionGradRow{
    .label = "attention'", .differentiate = [](Gradient& /*g*/) {
      throwError("attention has no second derivative; spell it with bdot and softmax");
    }};

Ref attention(const AttentionInputs& in, AttentionArgs args, Type tensorCoreType) {
  Tape& tape = *in.q->tape;
  const Type type =
      isNarrowFloat(in.q->type) && in.q->type == tensorCoreType ? tensorCoreType : tape.real;
  const auto operand = [&](const Ref& a, Type as) {
    return cast(in.keyRows && a->trainable ? detach(a) : a, as);
  };
  args.hasKeyRows = static_cast<bool>(in.keyRows);
  args.hasMask = static_cast<bool>(in.mask);
  Ref inputs[7] = {operand(in.q, type), operand(in.k, type), operand(in.v, type), in.starts};
  if (args.hasKeyRows) inputs[AttentionArgs::kKeyRowsInput] = in.keyRows;
  if (args.hasMask) inputs[args.maskInput()] = operand(in.mask, tape.real);
  if (args.hasSeed()) inputs[args.seedInput()] = in.seed;
  const Ref y =
      tape.add(Op::Attention, type, in.q->shape, std::span(inputs, args.resultInput()), args);
  if (y->trainable && y->recorded) softmaxStatisticsOf(y);
  return cast(y, in.q->type);
}

}  // namespace weft::ir
