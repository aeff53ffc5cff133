// Turns the nodes that compute into kernels.
#include "exec/launch.h"

#include "core/shapes.h"
#include "ir/tape.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;

int64_t rowsOf(const Node& node) { return extentProduct(node.shape, 0, rankOf(node.shape) - 1); }

void allocateOver(const Resources& resources, Node& node, const Node& input) {
  if (!takeOver(node, input)) resources.allocate(node);
}

void launchScan(const Resources& resources, Node& node) {
  const auto args = node.args.as<ir::ScanArgs>();
  resources.allocate(node);
  resources.launch(
      kernel::Scan{args.fold, extentProduct(node.shape, 0, args.axis), node.shape[args.axis],
                   extentProduct(node.shape, args.axis + 1, rankOf(node.shape)), args.reverse,
                   args.exclusive, node.input(0).values(), node.values()});
}

// The kernels below take the inputs that forward and gradient nodes share from `node`, and what
// the forward node left behind its value from `y`.

kernel::CrossEntropy crossEntropyKernel(const Node& node, const Node& y) {
  const Node& logits = node.input(0);
  return {y.count,
          logits.shape.back(),
          node.args.as<ir::CrossEntropyArgs>().smoothing,
          logits.values(),
          node.input(1).values<uint32_t>(),
          y.valuesFrom(y.count),
          y.values()};
}

kernel::Norm normKernel(const Node& node) {
  const auto args = node.args.as<ir::NormArgs>();
  const Node& x = node.input(0);
  return {rowsOf(x), x.shape.back(), args.centered, args.eps, x.values(), node.input(1).values()};
}

kernel::Attention attentionKernel(const Node& node, const Node& y) {
  const auto args = node.args.as<ir::AttentionArgs>();
  const int headWidth = y.shape.back() / args.heads;
  const Node& starts = node.input(ir::AttentionArgs::kStartsInput);
  const Node* keyRows = args.hasKeyRows ? &node.input(ir::AttentionArgs::kKeyRowsInput) : nullptr;
  kernel::Attention attention{
      .heads = args.heads,
      .keyHeads = node.input(1).shape.back() / headWidth,
      .headWidth = headWidth,
      .sequences = starts.count / 2 - 1,
      .queries = y.shape[0],
      .keys = keyRows ? keyRows->count : node.input(1).shape[0],
      .starts = starts.values<uint32_t>(),
      .keyRows = keyRows ? keyRows->values<uint32_t>() : nullptr,
      .causal = args.causal,
      .window = args.window,
      .scale = args.scale,
      .dropout = args.dropout,
      .seed = args.hasSeed() ? node.input(args.seedInput()).values<uint32_t>() : nullptr,
      .q = node.input(0).values(),
      .k = node.input(1).values(),
      .v = node.input(2).values(),
      .statistics = y.valuesFrom(y.count),
      .out = y.values()};
  if (!args.hasMask) return attention;
  const Node& mask = node.input(args.maskInput());
  attention.mask = mask.values();
  for (int axis = 0; axis < 3; ++axis)
    attention.maskStrides[axis] =
        mask.shape[axis] == 1 ? 0 : extentProduct(mask.shape, axis + 1, 4);
  return attention;
}

void launchAttention(const Resources& resources, Node& node) {
  const auto args = node.args.as<ir::AttentionArgs>();
  const bool keepsStatistics = node.recorded && !args.hasKeyRows;
  resources.allocate(node,
                     keepsStatistics ? sizeOf(node.type) * 2 * args.heads * node.shape[0] : 0);
  kernel::Attention attention = attentionKernel(node, node);
  if (!keepsStatistics) attention.statistics = nullptr;
  resources.launch(attention);
}

void launchAttentionGrad(const Resources& resources, Node& node) {
  resources.allocate(node);
  const int64_t queries = node.input(0).count;
  const int64_t keys = node.input(1).count;
  const auto args = node.args.as<ir::AttentionArgs>();
  resources.launch(kernel::AttentionGrad{
      attentionKernel(node, node.input(args.resultInput())), node.input(args.dyInput()).values(),
      node.values(), node.valuesFrom(queries), node.valuesFrom(queries + keys),
      args.givesScores ? node.valuesFrom(queries + 2 * keys) : nullptr, args.longestQuery,
      args.givesScores ? node.input(args.maskInput()).shape.back() : 0});
}

}  // namespace

kernel::Reduce reduceKernel(const Node& node, const kernel::Map& source) {
  const auto args = node.args.as<ir::ReduceArgs>();
  const Shape& shape = node.input(0).shape;
  return {source,
          args.fold,
          extentProduct(shape, 0, args.first),
          extentProduct(shape, args.first, args.last),
          extentProduct(shape, args.last, rankOf(shape)),
          args.scale,
          node.hasAddend,
          node.values()};
}

void launch(const Resources& resources, Node& node) {
  const auto in = [&](size_t i) -> Node& { return node.input(i); };
  switch (node.op) {
    case Op::Constant:
    case Op::Host:
      resources.allocate(node);
      [[fallthrough]];
    case Op::User:
      return node.hook->run(node);
    case Op::Param:
      if (node.isNarrow) resources.allocate(node);
      return node.hook->run(node);
    case Op::Pointwise:
      throwError("a pointwise node was launched outside a group");
    case Op::View:
    case Op::Detach:
      return launchView(node);
    case Op::Expand:
      return launchExpand(resources, node);
    case Op::Transpose:
      return launchTranspose(resources, node);
    case Op::Slice:
      return launchSlice(resources, node);
    case Op::Pad:
      return launchPad(resources, node);
    case Op::Paste:
      return launchPaste(resources, node);
    case Op::Concat:
      return launchConcat(resources, node);
    case Op::Gather:
      return launchGather(resources, node);
    case Op::ScatterAdd:
      return launchScatterAdd(resources, node);
    case Op::Scatter:
      return launchScatter(resources, node);
    case Op::Scan:
      return launchScan(resources, node);
    case Op::Gemm:
      return launchGemm(resources, node);
    case Op::PackedRows:
      return launchPackedRows(resources, node);
    case Op::Attention:
      return launchAttention(resources, node);
    case Op::Compare:
      resources.allocate(node);
      return resources.launch(kernel::Compare{node.args.as<ir::PointwiseArgs>().fn, node.type,
                                              node.count, in(0).data, in(1).data, node.data});
    case Op::Cast:
      resources.allocate(node);
      return resources.launch(
          kernel::Cast{node.count, in(0).data, in(0).type, node.data, node.type});
    case Op::TopK:
      resources.allocate(node);
      return resources.launch(kernel::TopK{rowsOf(node), in(0).shape.back(), node.shape.back(),
                                           node.args.as<ir::TopKArgs>().descending, in(0).type,
                                           in(0).data, node.values<uint32_t>()});
    case Op::TopKLogSoftmax:
      return launchTopKLogSoftmax(resources, node);
    case Op::Reduce: {
      prepareOutput(resources, node);
      const kernel::Operand source{in(0).values()};
      return resources.launch(reduceKernel(node, {in(0).count, {&source, 1}, {}}));
    }
    case Op::Softmax:
      allocateOver(resources, node, in(0));
      return resources.launch(kernel::Softmax{rowsOf(node), node.shape.back(),
                                              node.args.as<ir::SoftmaxArgs>().logarithm,
                                              in(0).values(), node.values()});
    case Op::SoftmaxGrad:
      if (!takeOver(node, in(0))) allocateOver(resources, node, in(1));
      return resources.launch(kernel::SoftmaxGrad{rowsOf(node), node.shape.back(),
                                                  node.args.as<ir::SoftmaxArgs>().logarithm,
                                                  in(0).values(), in(1).values(), node.values()});
    case Op::CrossEntropy:
      resources.allocate(node, 2 * node.bytes());
      return resources.launch(crossEntropyKernel(node, node));
    case Op::CrossEntropyGrad:
      allocateOver(resources, node, in(0));
      return resources.launch(
          kernel::CrossEntropyGrad{crossEntropyKernel(node, in(2)), in(3).values(), node.values()});
    case Op::Norm: {
      allocateOver(resources, node, in(0));
      kernel::Norm norm = normKernel(node);
      norm.beta = in(2).values();
      norm.out = node.values();
      return resources.launch(norm);
    }
    case Op::NormGrad:
      if (!takeOver(node, in(2))) allocateOver(resources, node, in(0));
      return resources.launch(kernel::NormGrad{normKernel(node), in(2).values(), node.values()});
    case Op::AttentionGrad:
      return launchAttentionGrad(resources, node);
    case Op::Convolution:
      return launchConvolution(resources, node);
    case Op::FilterGrad:
      return launchFilterGrad(resources, node);
    case Op::MaxPool:
      return launchMaxPool(resources, node);
    case Op::MaxPoolGrad:
      return launchMaxPoolGrad(resources, node);
  }
}

}  // namespace weft::exec
