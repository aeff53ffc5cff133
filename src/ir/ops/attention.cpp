#include <array>

#include "core/convert.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "ir/tape.h"

namespace weft::ir {
namespace {

Ref softmaxStatisticsOf(const Ref& y) {
  return outputOf(y, 1, y->tape->real,
                  {y->args.as<AttentionArgs>().heads, 2, toExtent(rowCount(y->shape))});
}

/// The gradient of k, v or the mask. That of q is the kernel's own value.
Ref furtherGradient(const Gradient& g, const Ref& kernel, int input) {
  const Shape& shape = g.x(input)->shape;
  if (input < AttentionArgs::kStartsInput) return outputOf(kernel, input, kernel->type, shape);
  const auto args = g.node.args.as<AttentionArgs>();
  const Shape scores{g.x(AttentionArgs::kStartsInput)->shape[0] / 2 - 1, args.heads,
                     args.longestQuery, args.longestKeys};
  return sumTo(outputOf(kernel, 3, kernel->tape->real, scores), shape);
}

/// Hands on the kernel's gradients of the `receivers` in a form that can be differentiated again.
void addDifferentiably(const Gradient& g, const Ref& kernel, std::span<const int> receivers) {
  std::vector<Ref> parts;
  for (const int i : receivers) {
    const Ref share = asFloat(i == 0 ? kernel : furtherGradient(g, kernel, i));
    parts.push_back(reshape(share, {toExtent(share->count)}));
  }
  const Ref joined = concat(parts, 0);
  std::vector<Ref> inputs(g.node.inputs().begin(), g.node.inputs().end());
  inputs.insert(inputs.end(), {g.dy, joined});
  const Ref gradients =
      g.node.tape->add(Op::AttentionGradients, joined->type, joined->shape, inputs, g.node.args);
  int64_t offset = 0;
  for (const int i : receivers) {
    if (g.wants(i)) g.add(i, part(gradients, offset, g.x(i)->shape));
    offset += g.x(i)->count;
  }
}

void differentiateAttention(Gradient& g) {
  if (!g.node.recorded) throwError("grad: attention keeps no statistics on an inference graph");
  const auto args = g.node.args.as<AttentionArgs>();
  if (args.hasKeyRows) return;
  std::array<Ref, 10> inputs;
  for (int i = 0; i < args.resultInput(); ++i) inputs[i] = g.x(i);
  inputs[args.resultInput()] = g.y();
  inputs[args.statisticsInput()] = softmaxStatisticsOf(g.y());
  inputs[args.dyInput()] = g.dy;
  Ref fresh = g.node.tape->add(Op::AttentionGrad, g.node.type, g.node.shape,
                               std::span(inputs.data(), args.dyInput() + 1), args);
  const int withMask[] = {0, 1, 2, args.maskInput()};
  const std::span receivers(withMask, args.hasMask && g.wants(args.maskInput()) ? 4 : 3);
  if (g.mustCompose()) return addDifferentiably(g, fresh, receivers);
  // Handed over with no other reference, it is computed straight into a parameter's gradient.
  Node* const kernel = fresh.get();
  if (g.wants(0)) g.add(0, std::move(fresh));
  for (const int i : receivers.subspan(1)) {
    if (g.wants(i)) g.add(i, furtherGradient(g, kernel, i));
  }
}

}  // namespace

const OpRow kAttentionRow{.label = "attention",
                          .differentiate = differentiateAttention,
                          .saves = always < kOutput | kFurtherOutputs | kEveryInput > };
const OpRow kAttentionGradRow{.label = "attention'"};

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
