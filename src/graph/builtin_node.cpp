// The handle of every node that the engine computes itself.
#include "graph/node_handle.h"
#include "graph/state.h"

#include <array>

namespace weft {

class BuiltinNode final : public Chainable<Tensor>, public Recycled<BuiltinNode> {
 public:
  explicit BuiltinNode(ir::Node& node) { detail::NodeAccess::attach(*this, node); }

  Tensor& val() override {
    ir::Node& node = core();
    if (node.capture != 0) requireResult(node);
    if (node.isNarrow && node.tape) detail::GraphState::of(node).widen({&node});
    if (node.memoized && !node.inputs().empty() && !detail::GraphState::of(node).running)
      detail::GraphState::of(node).catchUpWithWrites(std::array{ir::Ref(&node)});
    if (canBeRebuilt(node)) detail::GraphState::of(node).recompute(node);
    return synced(value_, &node);
  }

  Tensor& grad() override {
    ir::Node& node = core();
    if (node.op == ir::Op::Param && !node.grad && node.tape)
      detail::GraphState::of(node).storeOf(node.type).allocateGradientIfDue(node);
    if (node.grad && node.grad->capture != 0) requireResult(*node.grad);
    if (node.grad && canBeRebuilt(*node.grad)) {
      node.grad->pinned = true;
      detail::GraphState::of(node).recompute(*node.grad);
    }
    return synced(gradient_, node.grad.get());
  }

  void forgetGradient() override { gradient_.reset(); }

  const std::string type() override { return core().label; }

  std::vector<Expr>& children() override {
    ir::Node& node = core();
    if (!node.handleHasChildren && !node.inputs().empty()) {
      for (ir::Node* input : node.inputs()) children_.push_back(exprOf(*input));
      node.handleHasChildren = true;
    }
    return children_;
  }

  size_t hash() override { return core().hash != 0 ? core().hash : std::hash<void*>()(&core()); }

  bool equal(Expr other) override {
    if (!other || other.get() == this) return other.get() == this;
    return core().op != ir::Op::User && ir::computeTheSame(core(), coreOf(other));
  }

  void free() override {
    value_.reset();
    gradient_.reset();
  }

 private:
  ir::Node& core() const { return detail::NodeAccess::core(*this); }

  static bool canBeRebuilt(const ir::Node& node) {
    return node.done && !node.data && !node.detached && node.tape;
  }

  // Handles to the tensor stay valid when the node gets other memory.
  static Tensor& synced(Tensor& cached, const ir::Node* source) {
    if (!source || !source->data) return cached;
    if (!cached) {
      cached = tensorOf(*source);
    } else if (!cached->memory() || cached->memory()->data() != source->data) {
      cached->reset(tensorOf(*source)->memory());
    }
    return cached;
  }

  Tensor value_;
  Tensor gradient_;
  std::vector<Expr> children_;
};

Expr exprOf(ir::Node& node) { return node.handle ? node.handle : new BuiltinNode(node); }

}  // namespace weft
