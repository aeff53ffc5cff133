// Marian's node classes, for programs that name them: `Expression<ExpNodeOp>(a)` is `exp(a)`.
#pragma once

#include <string>
#include <vector>

#include "weft/node.h"
#include "weft/operators.h"

namespace weft {

/// A leaf that `init` fills.
class ConstantNode : public Node {
 public:
  ConstantNode(Ptr<ExpressionGraph> graph, const Shape& shape,
               const Ptr<inits::NodeInitializer>& init, Type type = Type::float32);

  void init() override;
  const std::string type() override { return "const"; }
  const std::string form() override { return "diamond"; }
  const std::string color() override { return "white"; }
  size_t hash() override { return std::hash<Node*>()(this); }
  bool equal(Expr other) override { return other.get() == this; }

 private:
  Ptr<inits::NodeInitializer> init_;
};

/// A trainable leaf outside the graph's parameter sets; `ExpressionGraph::param` makes one inside.
class ParamNode : public ConstantNode {
 public:
  ParamNode(Ptr<ExpressionGraph> graph, const Shape& shape, const Ptr<inits::NodeInitializer>& init,
            bool fixed = false)
      : ParamNode(std::move(graph), shape, init, Type::float32, fixed) {}
  ParamNode(Ptr<ExpressionGraph> graph, const Shape& shape, const Ptr<inits::NodeInitializer>& init,
            Type type, bool fixed = false)
      : ConstantNode(std::move(graph), shape, init, type) {
    trainable_ = !fixed;
  }

  const std::string type() override { return "param"; }
  const std::string form() override { return "hexagon"; }
  const std::string color() override { return "orangered"; }
};

/// Passes on the value and the gradient of an operator's result, which is its first input.
class OperatorNode : public NaryNodeOp {
 public:
  const std::string type() override { return label_; }
  void allocate() override {}
  void forward() override;
  void backward() override;
  /// The arguments are all in the operator's result.
  bool equal(Expr other) override { return NaryNodeOp::equal(other); }

 protected:
  OperatorNode(const std::vector<Expr>& inputs, std::string label);

 private:
  std::string label_;
};

#define WEFT_NODE_CLASS(Name, parameters, result, label) \
  struct Name : OperatorNode {                           \
    Name parameters : OperatorNode({result}, label) {}   \
  }

// clang-format off
WEFT_NODE_CLASS(NegNodeOp, (Expr a), -a, "negate");
WEFT_NODE_CLASS(AbsNodeOp, (Expr a), abs(a), "abs");
WEFT_NODE_CLASS(ExpNodeOp, (Expr a), exp(a), "exp");
WEFT_NODE_CLASS(LogNodeOp, (Expr a), log(a), "log");
WEFT_NODE_CLASS(SinNodeOp, (Expr a), sin(a), "sin");
WEFT_NODE_CLASS(CosNodeOp, (Expr a), cos(a), "cos");
WEFT_NODE_CLASS(TanNodeOp, (Expr a), tan(a), "tan");
WEFT_NODE_CLASS(SquareNodeOp, (Expr a), square(a), "square");
WEFT_NODE_CLASS(SigmoidNodeOp, (Expr a), sigmoid(a), "sigmoid");
WEFT_NODE_CLASS(ReLUNodeOp, (Expr a), relu(a), "ReLU");
WEFT_NODE_CLASS(SoftmaxNodeOp, (Expr a), softmax(a), "softmax");
WEFT_NODE_CLASS(LogSoftmaxNodeOp, (Expr a), logsoftmax(a), "logsoftmax");
WEFT_NODE_CLASS(ScalarAddNodeOp, (Expr a, float x), a + x, "scalar_add");
WEFT_NODE_CLASS(ScalarMultNodeOp, (Expr a, float x), a * x, "scalar_mult");
WEFT_NODE_CLASS(ClipNodeOp, (Expr a, float c), clip(a, c), "clip");
WEFT_NODE_CLASS(ClipGradientNodeOp, (Expr a, float c), clipGradient(a, c), "clipGradient");
WEFT_NODE_CLASS(SqrtNodeOp, (Expr a, float eps), sqrt(a, eps), "sqrt");
WEFT_NODE_CLASS(PReLUNodeOp, (float alpha, Expr a), prelu(a, alpha), "PReLU");
WEFT_NODE_CLASS(SwishNodeOp, (Expr a, float b = 1), a * sigmoid(a * b), "swish");
WEFT_NODE_CLASS(TanhNodeOp, (const std::vector<Expr>& terms), tanh(terms), "tanh");
WEFT_NODE_CLASS(CastNodeOp, (Expr a, Type to), cast(a, to), "cast");
WEFT_NODE_CLASS(ReshapeNodeOp, (Expr a, Shape to), reshape(a, to), "reshape");
WEFT_NODE_CLASS(TransposeNodeOp, (Expr a, const std::vector<int>& axes), transpose(a, axes), "transpose");
WEFT_NODE_CLASS(ShiftNodeOp, (Expr a, Shape by, float pad), shift(a, by, pad), "shift");
WEFT_NODE_CLASS(CallbackNodeOp, (Expr a, LambdaNodeCallback f), callback(a, std::move(f)), "callback");
WEFT_NODE_CLASS(PoolingWithMaskingOp, (Expr x, Expr mask, int width, bool isEven = false), pooling_with_masking(x, mask, width, isEven), "layer_pooling");
// clang-format on

#undef WEFT_NODE_CLASS

/// `meanSqr` is the mean of the squares, and `rms` its square root.
enum class ReduceNodeOpCode { sum, mean, rms, meanSqr, min, max, prod, logSumExp };

struct ReduceNodeOp : OperatorNode {
  ReduceNodeOp(Expr a, int axis, ReduceNodeOpCode code);
};

/// `slice`, but an Error unless the selection is contiguous in memory.
struct SliceViewNodeOp : OperatorNode {
  SliceViewNodeOp(Expr a, int axis, Slice s);
};

/// `mode` is `avg` or `max`.
struct PoolingOp : OperatorNode {
  PoolingOp(Expr x, int height, int width, int padHeight, int padWidth, int strideHeight,
            int strideWidth, std::string mode);
};

/// The values of `topk`; its `tupleView()` is the indices.
struct TopKNodeOp : OperatorNode, TupleNode {
  TopKNodeOp(Expr a, int k, int axis, bool descending = true);

  void forward() override;
  void free() override;
  void allocateTuple() override {}
  void freeTuple() override { tupleVal_.reset(); }
  Expr tupleView() override;
};

}  // namespace weft
