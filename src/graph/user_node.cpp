// The base classes of user-defined nodes, and the hook through which the engine calls them.
#include <algorithm>
#include <typeinfo>

#include "core/hash.h"
#include "graph/node_handle.h"
#include "graph/state.h"
#include "ir/build.h"
#include "ir/gradient.h"
#include "weft/functional.h"
#include "weft/node.h"

namespace weft {
namespace {

using detail::GraphState;

class UserHook final : public ir::Hook {
 public:
  void run(ir::Node& node) override {
    const Expr handle = node.handle;
    handle->allocate();
    handle->init();
    handle->forward();
    adopt(node, handle->val());
  }

  // The step is a Host node that reads the incoming gradient and adds to the inputs' accumulators.
  void differentiate(ir::Gradient& g) override {
    std::vector<ir::Ref> operands{g.dy};
    std::vector<ir::Ref> receivers;
    for (size_t i = 0; i < g.node.operandCount(); ++i) {
      if (!g.wants(i) || std::ranges::find(receivers, g.x(i)) != receivers.end()) continue;
      if (g.mustCompose()) {
        throwError("grad: {} is user-defined, so its derivative is not an expression",
                   describe(g.node));
      }
      receivers.push_back(g.x(i));
      operands.push_back(g.accumulator(i));
    }
    operands.push_back(g.y());
    operands.insert(operands.end(), g.node.inputs().begin(), g.node.inputs().end());
    const bool isRoot = &g.node == GraphState::of(g.node).root;
    ir::host(*g.node.tape, Type::float32, {0}, operands,
             [receivers, isRoot](ir::Node& step) { runBackward(step, receivers, isRoot); });
  }

 private:
  static void runBackward(const ir::Node& step, const std::vector<ir::Ref>& receivers,
                          bool isRoot) {
    const Expr handle = step.input(receivers.size() + 1).handle;
    // In a plan a held receiver's whole gradient has memory already, which its handle would prefer.
    std::vector<ir::Ref> wholeGradients(receivers.size());
    for (size_t i = 0; i < receivers.size(); ++i) {
      const Expr receiver = exprOf(*receivers[i]);
      if (receivers[i]->op != ir::Op::Param) {
        wholeGradients[i].swap(receivers[i]->grad);
        receiver->grad() = tensorOf(step.input(i + 1));
      }
      receiver->set_zero_adjoint();
    }
    handle->forgetGradient();
    if (isRoot) {
      handle->init_dependent();
    } else {
      handle->set_zero_adjoint();
      AddCast(handle->grad(), tensorOf(step.input(0)));
    }
    handle->backward();
    for (size_t i = 0; i < receivers.size(); ++i) {
      if (receivers[i]->op == ir::Op::Param) continue;
      exprOf(*receivers[i])->grad().reset();
      wholeGradients[i].swap(receivers[i]->grad);
    }
  }
};

const Expr& firstOf(const std::vector<Expr>& inputs) {
  if (inputs.empty()) throwError("NaryNodeOp: there are no inputs");
  for (const Expr& input : inputs) usableCore("NaryNodeOp", input);
  return inputs[0];
}

Shape broadcastOf(const std::vector<Expr>& inputs) {
  firstOf(inputs);
  return Shape::broadcast(inputs);
}

}  // namespace

Expr ExpressionGraph::add(Expr node) {
  GraphState& state = state_->ready("add");
  const bool isNew = node && coreOf(node).op == ir::Op::User && !coreOf(node).hook &&
                     !coreOf(node).cleared && coreOf(node).tape == &state.tape;
  if (!isNew) {
    state.tape.enlist(state.own("add", node));
    return node;
  }

  detail::checkNodeShape(node->type(), node->shape(), node->value_type());
  std::vector<ir::Ref> inputs;
  for (const Expr& child : node->children()) inputs.emplace_back(&state.own("add", child));
  ir::Node& core = coreOf(node);
  core.hash = node->hash();
  core.shape = node->shape();
  core.count = core.shape.elements<int64_t>();
  core.type = node->value_type();
  core.trainable = node->trainable();
  core.memoized = node->memoize() && state.tape.inference;
  core.exposed = core.handleHasChildren = true;
  core.hook = std::make_unique<UserHook>();
  core.setInputs(inputs);
  return exprOf(*state.tape.append(&core, true));
}

Node::Node(Ptr<ExpressionGraph> graph, const Shape& shape, const Type& type)
    : shape_(shape), valueType_(type) {
  if (!graph) throwError("Node: the graph is null");
  GraphState& state = GraphState::of(*graph).ready("Node");
  detail::NodeAccess::attach(*this, *new ir::Node(state.tape, ir::Op::User, type, shape));
}

Node::~Node() = default;

void Node::setTrainable(bool trainable) {
  trainable_ = trainable;
  Chainable::setTrainable(trainable);
}

void Node::setMemoize(bool memoize) {
  memoize_ = memoize;
  Chainable::setMemoize(memoize);
}

Ptr<Backend> Node::getBackend() { return owner()->getBackend(); }

Ptr<ExpressionGraph> Node::owner() {
  Ptr<ExpressionGraph> alive = graph();
  if (!alive) throwError("the graph of a '{}' node is gone, or was not made with New", type());
  return alive;
}

void Node::allocate() { owner()->allocateForward(this); }

void Node::runForward(const NodeOps& ops) {
  for (const auto& op : ops) op();
}

void Node::runBackward(const NodeOps& ops) {
  for (size_t i = 0; i < ops.size(); ++i) {
    if (child(i)->trainable()) ops[i]();
  }
}

void Node::init_dependent() {
  if (adj_) return;
  owner()->allocateBackward(this);
  adj_->set(1);
}

void Node::set_zero_adjoint() {
  if (adj_) return;
  owner()->allocateBackward(this);
  adj_->set(0);
}

// The memory returns to the workspace with its last handle, so a borrowed tensor takes no harm.
void Node::free() {
  val_.reset();
  adj_.reset();
}

NaryNodeOp::NaryNodeOp(const std::vector<Expr>& inputs)
    : NaryNodeOp(inputs, firstOf(inputs)->shape()) {}

NaryNodeOp::NaryNodeOp(const std::vector<Expr>& inputs, Shape shape)
    : NaryNodeOp(inputs, shape, commonType(inputs)) {}

NaryNodeOp::NaryNodeOp(const std::vector<Expr>& inputs, Shape shape, Type type)
    : Node(firstOf(inputs)->graph(), shape, type) {
  children_ = inputs;
  trainable_ = std::ranges::any_of(inputs, [](const Expr& input) { return input->trainable(); });
  memoize_ = std::ranges::all_of(inputs, [](const Expr& input) { return input->memoize(); });
}

Type NaryNodeOp::commonType(const std::vector<Expr>& inputs) {
  const Type type = firstOf(inputs)->value_type();
  for (const Expr& input : inputs) {
    if (input->value_type() != type)
      throwError("NaryNodeOp: the inputs mix {} and {}", type, input->value_type());
  }
  return type;
}

size_t NaryNodeOp::hash() {
  if (hash_ == 0) {
    const std::hash<std::string> hashText;
    hash_ =
        hashStep(hashStep(hashText(type()), hashText(name())), static_cast<size_t>(value_type()));
    for (const Expr& input : children_) hash_ = hashStep(hash_, input->hash());
    if (!mayBeMerged_) hash_ = hashStep(hash_, std::hash<Node*>()(this));
  }
  return hash_;
}

bool NaryNodeOp::equal(Expr other) {
  if (!mayBeMerged_) return other.get() == this;
  const Chainable<Tensor>* const node = other.get();
  return node && typeid(*this) == typeid(*node) && type() == other->type() &&
         name() == other->name() && value_type() == other->value_type() &&
         shape() == other->shape() && children() == other->children();
}

UnaryNodeOp::UnaryNodeOp(Expr a, Type type) : NaryNodeOp({a}, firstOf({a})->shape(), type) {}

ElementBinaryNodeOp::ElementBinaryNodeOp(Expr a, Expr b)
    : NaryNodeOp({a, b}, broadcastOf({a, b})) {}

TupleViewNodeOp::TupleViewNodeOp(Expr origin, Shape shape, Type type)
    : UnaryNodeOp(origin, shape, type), origin_(origin) {
  if (!dynamic_cast<TupleNode*>(origin.get()))
    throwError("TupleViewNodeOp: '{}' is not a TupleNode", origin->type());
  trainable_ = false;
  detail::NodeAccess::core(*this).role = ir::RootRole::Transparent;
}

void TupleViewNodeOp::forward() { val_ = dynamic_cast<TupleNode&>(*origin_).tupleVal(); }

Tensor& TupleViewNodeOp::grad() {
  throwError("grad: the second result of a '{}' node has no gradient", origin_->type());
}

}  // namespace weft
