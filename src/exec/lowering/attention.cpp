// Turns attention and its gradient into kernels.
#include "core/shapes.h"
#include "exec/lowering/lower.h"

namespace weft::exec {
namespace {

using ir::AttentionArgs;
using ir::Node;

/// From the inputs that the forward and the gradient node share, and so without its outputs.
kernel::Attention attentionKernel(const Context& context, const Node& node) {
  const auto args = node.args.as<AttentionArgs>();
  const Node& q = node.input(0);
  const int headWidth = q.shape.back() / args.heads;
  const Node& starts = node.input(AttentionArgs::kStartsInput);
  const Node* keyRows = args.hasKeyRows ? &node.input(AttentionArgs::kKeyRowsInput) : nullptr;
  kernel::Attention attention{
      .heads = args.heads,
      .keyHeads = node.input(1).shape.back() / headWidth,
      .headWidth = headWidth,
      .sequences = starts.count / 2 - 1,
      .queries = rowCount(q.shape),
      .keys = keyRows ? keyRows->count : rowCount(node.input(1).shape),
      .starts = starts.values<uint32_t>(),
      .keyRows = keyRows ? keyRows->values<uint32_t>() : nullptr,
      .causal = args.causal,
      .window = args.window,
      .scale = args.scale,
      .cap = args.cap,
      .dropout = args.dropout,
      .seed = args.hasSeed() ? node.input(args.seedInput()).values<uint32_t>() : nullptr,
      .q = q.values(),
      .k = node.input(1).values(),
      .v = node.input(2).values(),
      .type = isNarrowFloat(q.type) ? q.type : Type::float32,
      .operandType = context.tensorCoreType(),
      .longestQuery = args.longestQuery};
  if (!args.hasMask) return attention;
  const Node& mask = node.input(args.maskInput());
  attention.mask = mask.values();
  for (int axis = 0; axis < 3; ++axis)
    attention.maskStrides[axis] =
        mask.shape[axis] == 1 ? 0 : extentProduct(mask.shape, axis + 1, 4);
  return attention;
}

}  // namespace

void lowerAttention(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  kernel::Attention attention = attentionKernel(lowering.context, node);
  attention.statistics = lowering.output(node, 1);
  attention.out = node.values();
  lowering.emit(attention);
}

void lowerAttentionGrad(const Lowering& lowering, Node& node) {
  const auto args = node.args.as<AttentionArgs>();
  lowering.allocate(node);
  const RequiredOutput dk(lowering, node, 1, node.input(1).bytes());
  const RequiredOutput dv(lowering, node, 2, node.input(2).bytes());
  kernel::AttentionGrad grad{attentionKernel(lowering.context, node),
                             node.input(args.dyInput()).values(),
                             node.values(),
                             dk,
                             dv,
                             lowering.output(node, 3),
                             args.hasMask ? args.longestKeys : 0};
  grad.forward.out = node.input(args.resultInput()).values();
  grad.forward.statistics = node.input(args.statisticsInput()).values();
  lowering.emit(grad);
}

}  // namespace weft::exec
