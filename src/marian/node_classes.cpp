#include "graph/operators/call.h"
#include "weft/weft.h"

namespace weft {
namespace {

constexpr const char* kReduceLabels[] = {"sum", "mean", "rms",  "meanSqr",
                                         "min", "max",  "prod", "logSumExp"};

Expr reduced(const Expr& a, int axis, ReduceNodeOpCode code) {
  switch (code) {
    case ReduceNodeOpCode::sum:
      return sum(a, axis);
    case ReduceNodeOpCode::mean:
      return mean(a, axis);
    case ReduceNodeOpCode::min:
      return min(a, axis);
    case ReduceNodeOpCode::max:
      return max(a, axis);
    case ReduceNodeOpCode::prod:
      return prod(a, axis);
    case ReduceNodeOpCode::logSumExp:
      return logsumexp(a, axis);
    default:
      break;
  }
  Call call("ReduceNodeOp");
  call.floats(a);
  const ir::Ref meanSquare = &coreOf(mean(square(cast(a)), axis));
  return call.rounded(code == ReduceNodeOpCode::rms ? sqrtFlatAtZero(meanSquare).node : meanSquare,
                      nullptr);
}

Expr contiguousSlice(const Expr& a, int axis, const Slice& s) {
  Call call("SliceViewNodeOp");
  const ir::Ref whole = call.operand(a);
  const ir::Ref part = &coreOf(slice(a, axis, s));
  if (part != whole && !part->isAlias()) call.fail("the selection is not contiguous in memory");
  return call.result(part);
}

auto poolingOf(const std::string& mode) {
  if (mode != "avg" && mode != "max")
    throwError("PoolingOp: the mode is '{}', not avg or max", mode);
  return mode == "avg" ? avg_pooling : max_pooling;
}

std::vector<Expr> listOf(const Expr2& pair) { return {get<0>(pair), get<1>(pair)}; }

}  // namespace

ConstantNode::ConstantNode(Ptr<ExpressionGraph> graph, const Shape& shape,
                           const Ptr<inits::NodeInitializer>& init, Type type)
    : Node(std::move(graph), shape, type), init_(init) {
  if (!init) throwError("ConstantNode: the initializer is null");
  trainable_ = false;
}

void ConstantNode::init() {
  if (init_) std::exchange(init_, nullptr)->apply(val_);
}

OperatorNode::OperatorNode(const std::vector<Expr>& inputs, std::string label)
    : NaryNodeOp(inputs, inputs.at(0)->shape(), inputs.at(0)->value_type()),
      label_(std::move(label)) {}

void OperatorNode::forward() { val_ = child(0)->val(); }

void OperatorNode::backward() {
  if (child(0)->trainable()) AddCast(child(0)->grad(), adj_);
}

ReduceNodeOp::ReduceNodeOp(Expr a, int axis, ReduceNodeOpCode code)
    : OperatorNode({reduced(a, axis, code)}, kReduceLabels[static_cast<int>(code)]) {}

SliceViewNodeOp::SliceViewNodeOp(Expr a, int axis, Slice s)
    : OperatorNode({contiguousSlice(a, axis, s)}, "sliceView") {}

PoolingOp::PoolingOp(Expr x, int height, int width, int padHeight, int padWidth, int strideHeight,
                     int strideWidth, std::string mode)
    : OperatorNode(
          {poolingOf(mode)(x, height, width, padHeight, padWidth, strideHeight, strideWidth)},
          "layer_pooling") {}

TopKNodeOp::TopKNodeOp(Expr a, int k, int axis, bool descending)
    : OperatorNode(listOf(topk(a, k, axis, descending)), "topk") {}

void TopKNodeOp::forward() {
  OperatorNode::forward();
  tupleVal_ = child(1)->val();
}

void TopKNodeOp::free() {
  OperatorNode::free();
  freeTuple();
}

Expr TopKNodeOp::tupleView() { return Expression<TupleViewNodeOp>(this, shape(), Type::uint32); }

}  // namespace weft
