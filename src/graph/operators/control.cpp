// Operators that steer gradients or run the program's own code.
#include "core/hash.h"
#include "graph/operators/call.h"
#include "ir/gradient.h"
#include "weft/node.h"
#include "weft/operators.h"

namespace weft {
namespace {

class CallbackHook final : public ir::Hook {
 public:
  explicit CallbackHook(LambdaNodeCallback function) : function_(std::move(function)) {}

  void run(ir::Node& node) override {
    function_(exprOf(node.input(0)));
    node.bind(node.input(0).storage, node.input(0).data);
  }

  void differentiate(ir::Gradient& g) override {
    if (g.wants(0)) g.add(0, g.dy);
  }

 private:
  LambdaNodeCallback function_;
};

class LambdaNode final : public NaryNodeOp {
 public:
  LambdaNode(const std::vector<Expr>& inputs, const Shape& shape, Type type,
             LambdaNodeFunctor forward, LambdaNodeFunctor backward, size_t promise)
      : NaryNodeOp(inputs, shape, type),
        forward_(std::move(forward)),
        backward_(std::move(backward)),
        promise_(promise) {
    if (!forward_) throwError("lambda: the forward function is empty");
    trainable_ = trainable_ && backward_ && isFloat(type);
    memoize_ = memoize_ && promise != 0;
  }

  const std::string type() override { return "lambda"; }
  void forward() override { forward_(this, children_); }
  void backward() override {
    if (backward_) backward_(this, children_);
  }

  size_t hash() override {
    return promise_ != 0 ? hashStep(NaryNodeOp::hash(), promise_)
                         : scramble(reinterpret_cast<uintptr_t>(this));
  }

  bool equal(Expr other) override {
    const auto* node = dynamic_cast<LambdaNode*>(other.get());
    return node == this || (node && promise_ != 0 && promise_ == node->promise_ &&
                            trainable_ == node->trainable_ && NaryNodeOp::equal(other));
  }

 private:
  LambdaNodeFunctor forward_;
  LambdaNodeFunctor backward_;
  size_t promise_;
};

}  // namespace

Expr stopGradient(Expr a) {
  Call call("stopGradient");
  return call.result(ir::detachAsLeaf(call.operand(a)));
}

Expr debug(Expr a, const std::string& message) {
  ir::Node& node = usableCore("debug", a);
  a->debug(message);
  node.tape->enlist(node);
  return a;
}

Expr checkpoint(Expr a) {
  usableCore("checkpoint", a);
  a->markCheckpoint();
  return a;
}

Expr removeAsRoot(Expr a) {
  usableCore("removeAsRoot", a).role = ir::RootRole::Never;
  return a;
}

// The result is a view, so that the chosen node's other uses do not hide it as a root.
Expr choose(std::vector<Expr> nodes, size_t index) {
  Call call("choose");
  for (const Expr& node : nodes) call.operand(node);
  if (index >= nodes.size()) call.fail("there is no node {} among {}", index, nodes.size());
  for (const Expr& node : nodes) removeAsRoot(node);
  const ir::Ref chosen = &coreOf(nodes[index]);
  return call.result(ir::part(chosen, 0, chosen->shape), "choose");
}

Expr callback(Expr a, LambdaNodeCallback f) {
  Call call("callback");
  const ir::Ref input = call.operand(a);
  if (!f) call.fail("the function is empty");
  return call.result(ir::passThrough(input, std::make_unique<CallbackHook>(std::move(f))),
                     "callback");
}

Expr lambda(const std::vector<Expr>& inputs, Shape shape, Type type, LambdaNodeFunctor forward,
            size_t hash) {
  return lambda(inputs, shape, type, std::move(forward), nullptr, hash);
}

Expr lambda(const std::vector<Expr>& inputs, Shape shape, Type type, LambdaNodeFunctor forward,
            LambdaNodeFunctor backward, size_t hash) {
  if (inputs.empty()) throwError("lambda: needs at least one input");
  for (const Expr& input : inputs) usableCore("lambda", input);
  return Expression<LambdaNode>(inputs, shape, type, std::move(forward), std::move(backward), hash);
}

}  // namespace weft
