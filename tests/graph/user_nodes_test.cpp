// Nodes that a program defines.
#include <thread>

#include "support/graphs.h"
#include "weft/weft.h"

namespace weft::test {
namespace {

using functional::_1, functional::_2, functional::_3;

/// The geometric mean of two inputs.
struct GeometricMean : ElementBinaryNodeOp {
  using ElementBinaryNodeOp::ElementBinaryNodeOp;
  const std::string type() override { return "geometricMean"; }
  NodeOps forwardOps() override {
    return {NodeOp(Element(_1 = sqrt(_2 * _3), val_, child(0)->val(), child(1)->val()))};
  }
  NodeOps backwardOps() override { return {NodeOp(passTo(child(0))), NodeOp(passTo(child(1)))}; }
  void passTo(const Expr& input) {
    Add(_1 * _2 / _3, 0.5f, input->grad(), adj_, val_, input->val());
  }
};

/// Every one has the same hash, so only `equal` tells them apart.
struct Scale : UnaryNodeOp {
  Scale(Expr a, float by) : UnaryNodeOp(std::move(a)), factor(by) {}
  const std::string type() override { return "scale"; }
  NodeOps forwardOps() override {
    return {NodeOp(Element(_1 = _2 * factor, val_, child(0)->val()))};
  }
  size_t hash() override { return 1; }
  bool equal(Expr other) override {
    const auto same = std::dynamic_pointer_cast<Scale>(other);
    return same && NaryNodeOp::equal(other) && same->factor == factor;
  }
  float factor;
};

/// The identity; it notes the hooks that the graph calls.
struct Spy : UnaryNodeOp {
  Spy(Expr a, std::string& notes) : UnaryNodeOp(std::move(a)), log(notes) {}
  const std::string type() override { return "spy"; }
  void allocate() override {
    log += "allocate ";
    UnaryNodeOp::allocate();
  }
  void init() override { log += "init "; }
  void forward() override {
    log += std::this_thread::get_id() == builder ? "forward " : "forward-on-another-thread ";
    val_->copyFrom(child(0)->val());
  }
  void init_dependent() override {
    log += "init_dependent ";
    UnaryNodeOp::init_dependent();
  }
  void set_zero_adjoint() override {
    log += "set_zero_adjoint ";
    UnaryNodeOp::set_zero_adjoint();
  }
  void backward() override {
    log += "backward ";
    Add(_1, child(0)->grad(), adj_);
  }
  std::string& log;
  std::thread::id builder = std::this_thread::get_id();
};

/// A leaf that owns no tensor: it shows one of the caller's.
struct Window : Node {
  Window(const Ptr<ExpressionGraph>& graph, const Tensor& shown) : Node(graph, shown->shape()) {
    val_ = shown;
    destroy_ = false;
    trainable_ = false;
  }
  const std::string type() override { return "window"; }
  size_t hash() override { return reinterpret_cast<size_t>(this); }
  bool equal(Expr other) override { return other.get() == this; }
};

/// The absolute value, with the sign as a second result.
struct Polar : UnaryNodeOp, TupleNode {
  using UnaryNodeOp::UnaryNodeOp;
  const std::string type() override { return "polar"; }
  void allocate() override {
    UnaryNodeOp::allocate();
    allocateTuple();
  }
  void free() override {
    freeTuple();
    UnaryNodeOp::free();
  }
  void allocateTuple() override { graph()->getTensorAllocator()->allocate(tupleVal_, shape()); }
  void freeTuple() override {
    if (tupleVal_ && graph()) graph()->free(tupleVal_);
    tupleVal_ = nullptr;
  }
  Expr tupleView() override { return Expression<TupleViewNodeOp>(this, shape(), Type::float32); }
  NodeOps forwardOps() override {
    return {NodeOp(Element(_1 = abs(_2), val_, child(0)->val())),
            NodeOp(Element(_1 = sgn(_2), tupleVal_, child(0)->val()))};
  }
  NodeOps backwardOps() override {
    return {NodeOp(Add(_1 * _2, child(0)->grad(), adj_, tupleVal_))};
  }
};

Expr secondResult(const Expr& node) { return dynamic_cast<TupleNode&>(*node).tupleView(); }

using UserNodesEverywhere = InstructionSetTest;

TEST_P(UserNodesEverywhere, BroadcastAndDifferentiate) {
  const Expr a = param({2, 1}, {1, 4});
  const Expr b = param({4, 9, 16});
  const Expr y = Expression<GeometricMean>(a, b);
  EXPECT_EQ(y->shape(), Shape({2, 3}));
  EXPECT_VALUES(run(y), {2, 3, 4, 4, 6, 8});
  for (const bool checkpointing : {false, true}) {
    g->setCheckpointing(checkpointing);
    const GradientCheckResult result = checkGradients(g, [&] {
      const Expr inner = Expression<GeometricMean>(transpose(transpose(a) + 1), square(b));
      return log(checkpoint(Expression<GeometricMean>(inner, inner) * b) + inner);
    });
    EXPECT_TRUE(result) << result.toString();
  }
}

ON_EACH_INSTRUCTION_SET(UserNodesEverywhere);

using UserNodes = GraphTest;

TEST_F(UserNodes, OnlyTrainableInputsGetTheirClosure) {
  const Expr b = param(Floats{4});
  const Expr fixed = constant(Floats{9});
  backprop(Expression<GeometricMean>(fixed, b));
  EXPECT_VALUES(b->grad(), {0.75});
  EXPECT_FALSE(fixed->grad());
  EXPECT_FALSE(Expression<GeometricMean>(fixed, fixed)->trainable());
}

TEST_F(UserNodes, HooksRunInOrderOnTheCallingThread) {
  std::string inner;
  std::string root;
  const Expr x = param(Floats(100'000, 1));
  Expression<Spy>(Expression<Spy>(x, inner) * 3, root);
  g->forward();
  EXPECT_EQ(inner, "allocate init forward ");
  inner.clear();
  root.clear();
  g->backward();
  EXPECT_EQ(root, "init_dependent backward ");
  EXPECT_EQ(inner, "set_zero_adjoint backward ");
  EXPECT_VALUES(x->grad(), Floats(100'000, 3));
}

TEST_F(UserNodes, BackwardAddsToTheGradientSoFar) {
  std::string log;
  const Expr x = param({2, 2}, {1, 2, 3, 4});
  const Expr inner = x * 2;
  const Expr before = inner * 10;
  const Expr spied = Expression<Spy>(slice(inner, 0, 1), log) + Expression<Spy>(inner, log);
  backprop(before + spied + inner * 100);
  EXPECT_VALUES(x->grad(), {222, 222, 226, 226});
}

TEST_F(UserNodes, EqualDecidesWhereHashesCollide) {
  for (const bool inference : {false, true}) {
    g = makeGraph({.inference = inference});
    const Expr x = param({1, 2});
    const Expr twice = Expression<Scale>(x, 2.f);
    EXPECT_EQ(Expression<Scale>(x, 2.f), twice);
    EXPECT_EQ(Expression<GeometricMean>(x, twice), Expression<GeometricMean>(x, twice));
    EXPECT_NE(Expression<GeometricMean>(x, twice), Expression<GeometricMean>(twice, x));
    EXPECT_VALUES(run(twice), {2, 4});
    g->clear();
    EXPECT_EQ(twice->memoize(), inference);
    EXPECT_VALUES(run(Expression<Scale>(x, 3.f)), {3, 6});
    EXPECT_VALUES(run(Expression<Scale>(x, 2.f)), {2, 4});
  }
}

TEST_F(UserNodes, AreNotMergedOverArgumentsThatTheyDoNotCompare) {
  struct Times : UnaryNodeOp {
    Times(Expr a, float by) : UnaryNodeOp(std::move(a)), factor(by) {}
    const std::string type() override { return "times"; }
    void forward() override { Element(_1 = _2 * factor, val_, child(0)->val()); }
    float factor;
  };
  struct Twice : Times {
    explicit Twice(Expr a) : Times(std::move(a), 2) {}
  };
  struct Thrice : Times {
    explicit Thrice(Expr a) : Times(std::move(a), 3) {}
  };
  for (const bool inference : {false, true}) {
    g = makeGraph({.inference = inference});
    const Expr x = param({1, 2});
    EXPECT_VALUES(run(Expression<Times>(x, 2.f) + Expression<Times>(x, 5.f)), {7, 14});
    EXPECT_VALUES(run(Expression<Twice>(x) + Expression<Thrice>(x)), {5, 10});
    g->clear();
    EXPECT_VALUES(run(Expression<Times>(x, 4.f)), {4, 8});
  }
}

TEST_F(UserNodes, BaseClassesSupplyDefaults) {
  struct Plain : UnaryNodeOp {
    using UnaryNodeOp::UnaryNodeOp;
    const std::string type() override { return "plain"; }
  };
  const Expr x = g->ones({2}, Type::float16);
  const auto described = [](const Expr& node) {
    return formatMessage("{} {}", node->shape(), node->value_type());
  };
  EXPECT_EQ(described(INew<Plain>(x)), "shape=2 size=2 float16");
  EXPECT_EQ(described(INew<Plain>(x, Shape{3})), "shape=3 size=3 float16");
  EXPECT_EQ(described(INew<Plain>(x, Type::int8)), "shape=2 size=2 int8");
  EXPECT_EQ(described(INew<Plain>(x, Shape{3}, Type::int8)), "shape=3 size=3 int8");

  const auto node = INew<Plain>(x);
  EXPECT_EQ(node->getBackend(), g->getBackend());
  node->increaseEdges(3);
  node->decreaseEdges();
  EXPECT_EQ(node->edges(), 2);
  EXPECT_EQ(g->add(node), node);

  EXPECT_ERROR(NaryNodeOp::commonType({}));
  EXPECT_ERROR(Expression<GeometricMean>(x, g->ones({2})), "float16", "float32");
  EXPECT_ERROR(Expression<GeometricMean>(g->ones({2}), g->ones({3})));
  EXPECT_ERROR(Expression<Plain>(Expr()), "null");
  EXPECT_ERROR(Expression<Plain>(x, Shape{-1}));
  EXPECT_ERROR(makeGraph()->add(INew<Plain>(x)), "graph");
}

TEST_F(UserNodes, MayShowATensorTheyDoNotOwn) {
  TensorAllocator own(g->getBackend());
  Tensor shown;
  own.allocate(shown, {2});
  shown->set(3);
  EXPECT_VALUES(run(square(Expression<Window>(g, shown)) + 1), {10, 10});
  g->clear();
  EXPECT_VALUES(shown, {3, 3});
}

TEST_F(UserNodes, GiveBackTheirMemory) {
  g = makeGraph({.inference = true});
  Expr y = g->ones({10'000});
  for (int i = 0; i < 50; ++i) y = Expression<Scale>(y, -1.f);
  EXPECT_VALUES(run(y), Floats(10'000, 1));
  EXPECT_LT(g->allocator()->peak(), 5 * 40'000);
  g->clear();
  EXPECT_FALSE(y->val());
  EXPECT_EQ(g->allocator()->available(), g->allocator()->size());
}

TEST_F(UserNodes, ALongChainIsDroppedWithoutRecursion) {
  Expr y = g->ones({1});
  const Expr one = y;
  for (int i = 0; i < 200'000; ++i) y = Expression<GeometricMean>(y, one);
  EXPECT_EQ(y->getId(), 200'000);
  g.reset();
  y.reset();
}

TEST_F(UserNodes, ATupleViewKeepsItsOriginAlive) {
  for (const bool inference : {false, true}) {
    g = makeGraph({.inference = inference});
    const Expr signs = secondResult(Expression<Polar>(constant({-2, 3})));
    EXPECT_EQ(signs->type(), "tupleView");
    EXPECT_VALUES(run(signs * 2), {-2, 2});
    EXPECT_VALUES(run(g->ones({2}) + signs), {0, 2});
    EXPECT_VALUES(signs, {-1, 1});
  }
}

TEST_F(UserNodes, ATupleViewHasNoGradient) {
  const Expr x = param({-2, 3});
  const Expr polar = Expression<Polar>(x);
  const Expr signs = secondResult(polar);
  backprop(polar * signs);
  EXPECT_VALUES(x->grad(), {1, 1});
  EXPECT_FALSE(signs->trainable());
  EXPECT_ERROR(signs->grad());
}

TEST_F(UserNodes, GradRefusesToLookInside) {
  const Expr x = param({1, 2});
  EXPECT_ERROR(grad(Expression<GeometricMean>(x, x), {x}), "grad", "geometricMean");
}

}  // namespace
}  // namespace weft::test
