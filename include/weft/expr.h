#pragma once

#include <functional>
#include <list>
#include <string>
#include <tuple>
#include <vector>

#include "weft/handles.h"
#include "weft/tensor.h"

namespace weft {

class AutoTunerRecorder;
class ExpressionGraph;
namespace detail {
struct NodeAccess;
}

template <class Data>
class Chainable;

using Expr = IPtr<Chainable<Tensor>>;
using WExpr = Chainable<Tensor>*;
using Expr2 = std::tuple<Expr, Expr>;
using NodeOps = std::vector<std::function<void()>>;

template <int I>
Expr get(Expr2 pair) {
  return std::get<I>(pair);
}

/// A node of a graph, as a program sees it. To write a node of your own, see node.h.
template <>
class Chainable<Tensor> : public Counted {
 public:
  ~Chainable() override;

  /// Both are known as soon as the node is built.
  virtual const Shape& shape();
  virtual const Type& value_type();

  /// The same, but for a frozen parameter that was loaded from a narrower float type and has not
  /// been written to: that type, in which the graph keeps and saves it.
  Type storedType() const;
  /// Whether the elements are truth values: those of a comparison, also once they have been cast,
  /// reshaped or selected from, or combined by `*`, `minimum`, `maximum` and `1 - x`.
  bool isBoolean() const;
  /// Null before the node has run, and after `clear()` unless it is a parameter or memoized.
  virtual Tensor& val() = 0;
  /// Null before `backward()` has reached the node.
  virtual Tensor& grad() = 0;
  virtual float scalar();
  /// Null once the graph is gone: nodes do not keep it alive.
  virtual Ptr<ExpressionGraph> graph();

  virtual bool trainable();
  virtual void setTrainable(bool trainable);
  /// Of a parameter: whether a `backward()` has reached it since the gradients were last zeroed.
  bool wasReached() const;
  /// Whether each run of a Plan overwrites its value, or the gradient of what is no parameter.
  bool isCaptured() const;
  /// Whether the value is kept across `clear()`.
  virtual bool memoize();
  virtual void setMemoize(bool memoize);

  virtual const std::string& name() const;
  virtual void set_name(const std::string& name);
  /// The kind of node, such as `param`, `const` or `tanh`.
  virtual const std::string type() = 0;
  /// The position on the tape since `clear()`.
  virtual size_t getId();
  virtual void setId(size_t id);

  /// The inputs; empty once an inference graph has run the node.
  virtual std::vector<Expr>& children() = 0;
  virtual Expr child(size_t i);

  /// Prints the value, and the gradient, to stderr when they are computed.
  virtual void debug(const std::string& message);
  virtual bool marked_for_debug();
  virtual const std::string& debug_message();

  virtual void markCheckpoint();
  virtual bool isCheckpoint() const;
  /// The nodes that checkpointing recomputes for this checkpoint, or null.
  virtual Ptr<std::list<Expr>> getSubtape();
  virtual void setSubtape(Ptr<std::list<Expr>> subtape);

  /// Equal nodes are computed once. The hash finds candidates and `equal` decides.
  virtual size_t hash() = 0;
  virtual bool equal(Expr other) = 0;

  /// The node's part of the graph's drawing.
  virtual const std::string label();
  virtual const std::string form();
  virtual const std::string color();
  virtual std::string graphviz();

  /// Brackets the node's steps with calls to `recorder`; see profile.h.
  virtual void record(Ptr<AutoTunerRecorder> recorder, size_t hash, bool stop);

  /// Hooks that the graph calls on user-defined nodes; see node.h.
  virtual void allocate() {}
  virtual void init() {}
  virtual void forward() {}
  virtual void backward() {}
  virtual NodeOps forwardOps() { return {}; }
  virtual NodeOps backwardOps() { return {}; }
  virtual void init_dependent() {}
  virtual void set_zero_adjoint() {}
  virtual void forgetGradient() {}
  virtual void free() = 0;

 private:
  friend struct detail::NodeAccess;
  struct Notes;

  Chainable();
  friend class Node;
  friend class BuiltinNode;

  void dispose() noexcept override;
  Notes& notes();

  void* core_ = nullptr;
  UPtr<Notes> notes_;
};

}  // namespace weft
