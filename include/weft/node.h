// Base classes for user-defined nodes. For a single use, `lambda` in operators.h is shorter.
#pragma once

#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph.h"

/// One closure for `forwardOps()` or `backwardOps()`.
#define NodeOp(...) [=, this]() { __VA_ARGS__; }

namespace weft {

/// In `forward()` the graph calls `allocate()`, `init()` and `forward()`, with every input stored.
/// In `backward()` it calls `backward()`, which adds to the trainable inputs' `grad()`.
class Node : public Chainable<Tensor> {
 public:
  Node(Ptr<ExpressionGraph> graph, const Shape& shape, const Type& type = Type::float32);
  ~Node() override;

  const Shape& shape() override { return shape_; }
  const Type& value_type() override { return valueType_; }
  Tensor& val() override { return val_; }
  Tensor& grad() override { return adj_; }
  std::vector<Expr>& children() override { return children_; }
  const std::string& name() const override { return name_; }
  void set_name(const std::string& name) override { name_ = name; }
  bool trainable() override { return trainable_; }
  void setTrainable(bool trainable) override;
  bool memoize() override { return memoize_; }
  void setMemoize(bool memoize) override;

  void allocate() override;
  void forward() override { runForward(forwardOps()); }
  void backward() override { runBackward(backwardOps()); }
  /// Calls every closure.
  virtual void runForward(const NodeOps& ops);
  /// Calls closure `i` if input `i` is trainable.
  virtual void runBackward(const NodeOps& ops);
  /// If there is no gradient yet, allocate one of ones, or of zeros.
  void init_dependent() override;
  void set_zero_adjoint() override;
  void forgetGradient() override { adj_.reset(); }
  void free() override;

  Ptr<Backend> getBackend();
  /// A counter for the subclass's own use.
  size_t edges() const { return edges_; }
  void increaseEdges(size_t count = 1) { edges_ += count; }
  void decreaseEdges(size_t count = 1) { edges_ -= count; }

 protected:
  Tensor val_;
  Tensor adj_;
  std::vector<Expr> children_;
  Shape shape_;
  Type valueType_;
  std::string name_ = "none";
  bool trainable_ = true;
  bool memoize_ = false;
  /// False for a node that does not own its tensors.
  bool destroy_ = true;

 private:
  Ptr<ExpressionGraph> owner();

  size_t edges_ = 0;
};

/// Trainable if any input is, memoized if all are. Two nodes of one class with the same inputs
/// are merged. If the class takes other arguments too, it must extend `hash()` and `equal()` for
/// that.
class NaryNodeOp : public Node {
 public:
  NaryNodeOp(const std::vector<Expr>& inputs);
  NaryNodeOp(const std::vector<Expr>& inputs, Shape shape);
  NaryNodeOp(const std::vector<Expr>& inputs, Shape shape, Type type);

  static Type commonType(const std::vector<Expr>& inputs);
  size_t hash() override;
  bool equal(Expr other) override;

 protected:
  /// 0 until computed.
  size_t hash_ = 0;

 private:
  template <class T, class... Args>
  friend Expr Expression(Args&&... args);

  bool mayBeMerged_ = true;
};

namespace detail {

template <class Argument>
concept NodeInputs = std::convertible_to<Argument, Expr> ||
                     std::same_as<std::remove_cvref_t<Argument>, std::vector<Expr>>;

template <class T>
concept ComparesInputsAlone = std::same_as<decltype(&T::hash), size_t (NaryNodeOp::*)()> &&
                              std::same_as<decltype(&T::equal), bool (NaryNodeOp::*)(Expr)>;

}  // namespace detail

/// Builds a node of class `T` and puts it on its graph's tape.
template <class T, class... Args>
Expr Expression(Args&&... args) {
  T* const made = new T(std::forward<Args>(args)...);
  const Expr node(made);
  if constexpr (detail::ComparesInputsAlone<T>)
    static_cast<NaryNodeOp*>(made)->mayBeMerged_ = (detail::NodeInputs<Args> && ...);
  return node->graph()->add(node);
}

class UnaryNodeOp : public NaryNodeOp {
 public:
  UnaryNodeOp(Expr a) : NaryNodeOp({std::move(a)}) {}
  UnaryNodeOp(Expr a, Shape shape) : NaryNodeOp({std::move(a)}, shape) {}
  UnaryNodeOp(Expr a, Type type);
  UnaryNodeOp(Expr a, Shape shape, Type type) : NaryNodeOp({std::move(a)}, shape, type) {}
  const std::string color() override { return "yellow"; }
};

/// Its shape is that of both inputs broadcast.
class ElementBinaryNodeOp : public NaryNodeOp {
 public:
  ElementBinaryNodeOp(Expr a, Expr b);
  const std::string color() override { return "yellow"; }
};

/// A second base for a node with a second result.
class TupleNode {
 public:
  virtual ~TupleNode() = default;
  /// For the node to call from its `allocate()` and `free()`.
  virtual void allocateTuple() = 0;
  virtual void freeTuple() = 0;
  /// Should return `Expression<TupleViewNodeOp>(this, shape, type)`.
  virtual Expr tupleView() = 0;
  Tensor& tupleVal() { return tupleVal_; }

 protected:
  Tensor tupleVal_;
};

/// The second result of a TupleNode. It has no gradient.
class TupleViewNodeOp : public UnaryNodeOp {
 public:
  TupleViewNodeOp(Expr origin, Shape shape, Type type);
  const std::string type() override { return "tupleView"; }
  const std::string color() override { return "grey"; }
  void allocate() override {}
  void forward() override;
  Tensor& grad() override;

 private:
  Expr origin_;
};

}  // namespace weft
