// Turns the nodes that compute into kernels.
#include "exec/lowering/lower.h"

#include <array>

#include "core/shapes.h"
#include "ir/tape.h"

namespace weft::exec {
namespace {

using ir::Node;
using ir::Op;

void allocateOver(const Lowering& lowering, Node& node, const Node& input) {
  if (!lowering.takeOver(node, input)) lowering.allocate(node);
}

void lowerScan(const Lowering& lowering, Node& node) {
  const auto args = node.args.as<ir::ScanArgs>();
  lowering.allocate(node);
  lowering.emit(kernel::Scan{args.fold, extentProduct(node.shape, 0, args.axis),
                             node.shape[args.axis],
                             extentProduct(node.shape, args.axis + 1, rankOf(node.shape)),
                             args.reverse, args.exclusive, node.input(0).values(), node.values()});
}

// The kernels below take the inputs that forward and gradient nodes share from `node`.

kernel::CrossEntropy crossEntropyKernel(const Node& node, float* statistics) {
  const Node& logits = node.input(0);
  return {rowCount(logits.shape),
          logits.shape.back(),
          node.args.as<ir::CrossEntropyArgs>().smoothing,
          logits.values(),
          node.input(1).values<uint32_t>(),
          statistics,
          nullptr,
          isNarrowFloat(logits.type) ? logits.type : Type::float32};
}

void lowerCrossEntropy(const Lowering& lowering, Node& node) {
  lowering.allocate(node);
  const RequiredOutput statistics(lowering, node, 1, 2 * node.bytes());
  kernel::CrossEntropy loss = crossEntropyKernel(node, statistics);
  loss.out = node.values();
  lowering.emit(loss);
}

kernel::Norm normKernel(const Node& node) {
  const auto args = node.args.as<ir::NormArgs>();
  const Node& x = node.input(0);
  return {rowCount(x.shape), x.shape.back(), args.centered,
          args.eps,          x.values(),     node.input(1).values()};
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

void lower(const Lowering& lowering, Node& node) {
  const auto in = [&](size_t i) -> Node& { return node.input(i); };
  switch (node.op) {
    case Op::Constant:
    case Op::Host:
    case Op::User:
    case Op::Param:
    case Op::Pointwise:
      throwError("{} has no kernel of its own", describe(node));
    case Op::Output:
      return;
    case Op::View:
    case Op::Detach:
      return lowerView(lowering, node);
    case Op::Expand:
      return lowerExpand(lowering, node);
    case Op::Transpose:
      return lowerTranspose(lowering, node);
    case Op::Slice:
      return lowerSlice(lowering, node);
    case Op::Pad:
      return lowerPad(lowering, node);
    case Op::Paste:
      return lowerPaste(lowering, node);
    case Op::Concat:
      return lowerConcat(lowering, node);
    case Op::Gather:
      return lowerGather(lowering, node);
    case Op::ScatterAdd:
      return lowerScatterAdd(lowering, node);
    case Op::Scatter:
      return lowerScatter(lowering, node);
    case Op::WriteRows:
      return lowerWriteRows(lowering, std::array{&node});
    case Op::Scan:
      return lowerScan(lowering, node);
    case Op::Gemm:
      return lowerGemm(lowering, node);
    case Op::PackedRows:
      return lowerPackedRows(lowering, node);
    case Op::Attention:
      return lowerAttention(lowering, node);
    case Op::Compare:
      lowering.allocate(node);
      return lowering.emit(kernel::Compare{node.args.as<ir::PointwiseArgs>().fn, node.type,
                                           node.count, in(0).data, in(1).data, node.data});
    case Op::Cast:
      lowering.allocate(node);
      return lowering.emit(kernel::Cast{node.count, in(0).data, in(0).type, node.data, node.type});
    case Op::TopK:
      lowering.allocate(node);
      return lowering.emit(kernel::TopK{rowCount(node.shape), in(0).shape.back(), node.shape.back(),
                                        node.args.as<ir::TopKArgs>().descending, in(0).type,
                                        in(0).data, node.values<uint32_t>()});
    case Op::TopKLogSoftmax:
      return lowerTopKLogSoftmax(lowering, node);
    case Op::Reduce: {
      prepareOutput(lowering, node);
      const kernel::Operand source{in(0).values()};
      return lowering.emit(reduceKernel(node, {in(0).count, {&source, 1}, {}}));
    }
    case Op::Softmax:
      allocateOver(lowering, node, in(0));
      return lowering.emit(kernel::Softmax{rowCount(node.shape), node.shape.back(),
                                           node.args.as<ir::SoftmaxArgs>().logarithm,
                                           in(0).values(), node.values()});
    case Op::SoftmaxGrad:
      if (!lowering.takeOver(node, in(0))) allocateOver(lowering, node, in(1));
      return lowering.emit(kernel::SoftmaxGrad{rowCount(node.shape), node.shape.back(),
                                               node.args.as<ir::SoftmaxArgs>().logarithm,
                                               in(0).values(), in(1).values(), node.values()});
    case Op::CrossEntropy:
      return lowerCrossEntropy(lowering, node);
    case Op::CrossEntropyGrad:
      allocateOver(lowering, node, in(0));
      return lowering.emit(kernel::CrossEntropyGrad{crossEntropyKernel(node, in(2).values()),
                                                    in(3).values(), node.values()});
    case Op::Norm: {
      allocateOver(lowering, node, in(0));
      kernel::Norm norm = normKernel(node);
      norm.beta = in(2).values();
      norm.out = node.values();
      return lowering.emit(norm);
    }
    case Op::NormGrad:
      if (!lowering.takeOver(node, in(2))) allocateOver(lowering, node, in(0));
      return lowering.emit(kernel::NormGrad{normKernel(node), in(2).values(), node.values()});
    case Op::AttentionGrad:
      return lowerAttentionGrad(lowering, node);
    case Op::AttentionGradients:
      return lowerAttentionGradients(lowering, node);
    case Op::Convolution:
      return lowerConvolution(lowering, node);
    case Op::InputGrad:
      return lowerInputGrad(lowering, node);
    case Op::FilterGrad:
      return lowerFilterGrad(lowering, node);
    case Op::MaxPool:
      return lowerMaxPool(lowering, node);
    case Op::MaxPoolGrad:
      return lowerMaxPoolGrad(lowering, node);
  }
}

}  // namespace weft::exec
