// Python's Graph and Expr, and the forms in which a call works with them.
#pragma once

#include <weft/graph.h>

#include <set>

#include "errors.h"
#include "graph_lock.h"
#include "held_objects.h"

namespace weft::python {

/// Python's Graph.
struct Graph {
  int traverse(visitproc visit, void* arg) const { return functions.traverse(visit, arg); }
  void clear() { functions.clear(); }

  /// The Python object that this lives in.
  nb::handle self;
  Ptr<ExpressionGraph> engine;
  /// Arrays over the graph's memory share it, and may outlive the graph.
  Ptr<GraphLock> lock = New<GraphLock>();
  /// Those of custom operators.
  HeldObjects functions;
  /// The parameters whose shape is `()`.
  std::set<std::string> scalarParameters;
  /// Whether `forward()` may have work to do.
  bool hasNewNodes = false;
  /// Whether the gradient function of a custom operator is running.
  bool isDifferentiating = false;
};

/// Keeps a graph alive, and to the calling thread. It is the only way to the engine's objects.
class Locked {
 public:
  explicit Locked(Graph& graph) : graph_(&graph), object_(nb::borrow(graph.self)) {
    graph.lock->lock();
  }
  Locked(const Locked& other) : Locked(*other.graph_) {}
  Locked(Locked&&) noexcept = default;
  Locked& operator=(Locked other) noexcept {
    std::swap(graph_, other.graph_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Locked() {
    if (object_.is_valid()) graph_->lock->unlock();
  }

  Graph& state() const { return *graph_; }
  const Ptr<ExpressionGraph>& engine() const { return graph_->engine; }
  ExpressionGraph* operator->() const { return engine().get(); }
  Type floatType() const { return engine()->getDefaultElementType(); }

  /// Calls `work` without the GIL.
  template <class Work>
  auto run(const Work& work) const {
    requireNotDifferentiating();
    const GraphLock::Pass pass(*graph_->lock);
    return work();
  }
  void forward() const;
  void requireNotDifferentiating() const;

 private:
  Graph* graph_;
  nb::object object_;
};

/// An object of the engine's that a Python object holds, and that any thread may drop.
template <class T>
class Owned {
 public:
  Owned(const Locked& graph, T object)
      : graph_(&graph.state()), keeper_(nb::borrow(graph_->self)), object_(std::move(object)) {}
  Owned(Owned&&) noexcept = default;
  Owned& operator=(Owned&&) = delete;
  ~Owned() {
    if (keeper_.is_valid()) graph_->lock->keepIfInPass(object_);
  }

  Locked lock() const { return Locked(*graph_); }
  T& under(const Locked& /*graph*/) { return object_; }
  const T& under(const Locked& /*graph*/) const { return object_; }
  Graph& graph() const { return *graph_; }

  int traverse(visitproc visit, void* arg) const {
    Py_VISIT(keeper_.ptr());
    return 0;
  }

 protected:
  /// For what never changes.
  const T& unlocked() const { return object_; }

 private:
  Graph* graph_;
  nb::object keeper_;
  T object_;
};

/// NumPy's bool, which the engine lacks.
inline constexpr Type kBool{};

/// What Python sees in a node's elements.
enum class Kind : uint8_t {
  plain,
  /// Booleans, kept as 0 and 1 in any type, so that a mask fuses with the floats around it.
  boolean,
  /// int64, kept in the 32 bits that the engine's indices have. Negative ones wrap around.
  index,
};

/// How Python's view of a node differs from the engine's.
struct Form {
  /// The shape is `()`, where the engine has `{1}`.
  bool isScalar = false;
  Kind kind = Kind::plain;

  std::vector<int> extentsOf(const Shape& shape) const {
    return isScalar ? std::vector<int>() : std::vector<int>(shape.begin(), shape.end());
  }
  Type typeOf(Type stored) const {
    return kind == Kind::plain ? stored : kind == Kind::boolean ? kBool : Type::int64;
  }
};

/// An Expr during a call. The lock outlasts the node, and all nodes that the call builds.
struct Value {
  Locked graph;
  Expr node;
  Form form;

  Type type() const { return form.typeOf(node->value_type()); }
  int rank() const { return form.isScalar ? 0 : static_cast<int>(node->shape().size()); }
  std::vector<int> extents() const { return form.extentsOf(node->shape()); }
  int64_t count() const { return node->shape().elements<int64_t>(); }
  /// `given` as an axis that is not negative.
  int axis(const char* call, int given) const;

  /// The node in a type that shows its numbers as they are.
  Expr numbers() const;
  /// The same, with booleans as int8.
  Expr integers() const;
  /// The node if it has floats, and otherwise its numbers in the graph's float type.
  Expr floats() const;
  /// An integer that does not fit another integer type is an Error.
  Value as(Type wanted) const;

  /// A result that has no axes only if this has none.
  Value like(Expr result, Kind kind = Kind::plain) const {
    return {graph, std::move(result), {form.isScalar, kind}};
  }
  /// A result that has only elements of this.
  Value moved(Expr result) const { return {graph, std::move(result), {false, form.kind}}; }
  Value reshaped(const std::vector<int>& newExtents) const;
};

/// Python's Expr.
class Handle : public Owned<Expr> {
 public:
  explicit Handle(const Value& value) : Owned(value.graph, value.node), form(value.form) {
    graph().hasNewNodes = true;
  }

  Value open() const { return {lock(), unlocked(), form}; }
  /// Needs no lock, so that a pass in another thread does not hold up the caller.
  std::vector<int> extents() const { return form.extentsOf(unlocked()->shape()); }

  Form form;
};

/// Null unless the object is an Expr.
inline const Handle* handleIn(nb::handle object) {
  return nb::isinstance<Handle>(object) && nb::inst_ready(object) ? nb::inst_ptr<Handle>(object)
                                                                  : nullptr;
}

/// An Expr, a number, or anything that NumPy or DLPack make an array of.
struct Operand {
  static bool canBe(nb::handle object);

  nb::object object;
};
using MaybeOperand = std::optional<Operand>;

/// A Python number that a double holds as well as any integer type could.
std::optional<double> exactNumber(nb::handle object);
/// The operands, which must all be Exprs.
std::vector<Value> expressionsIn(const char* call, const std::vector<Operand>& operands);
std::vector<Expr> nodesOf(const std::vector<Value>& values);
void requireBroadcast(const char* call, const Value& a, const Value& b);

/// The type that holds both: NumPy's, but a float type wins over any integer, as in PyTorch.
Type promoted(Type a, Type b);
/// `(2, 3)`, for messages.
std::string tupleText(const std::vector<int>& extents);
std::string nameOf(Type type);

}  // namespace weft::python

namespace nanobind::detail {

// These two take the lock as they convert, where they may throw. A list's or an optional's caster
// may not, so those hold Operands.
template <>
struct type_caster<weft::python::Locked> {
  static constexpr auto Name = make_caster<weft::python::Graph>::Name;
  template <class>
  using Cast = weft::python::Locked;

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    if (!isinstance<weft::python::Graph>(source) || !inst_ready(source)) return false;
    graph = inst_ptr<weft::python::Graph>(source);
    return true;
  }
  explicit operator weft::python::Locked() const { return weft::python::Locked(*graph); }

  weft::python::Graph* graph = nullptr;
};

template <>
struct type_caster<weft::python::Value> {
  static constexpr auto Name = make_caster<weft::python::Handle>::Name;
  template <class>
  using Cast = weft::python::Value;

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    return (held = weft::python::handleIn(source)) != nullptr;
  }
  explicit operator weft::python::Value() const { return held->open(); }

  static handle from_cpp(const weft::python::Value& value, rv_policy /*policy*/,
                         cleanup_list* cleanup) noexcept {
    return make_caster<weft::python::Handle>::from_cpp(weft::python::Handle(value), rv_policy::move,
                                                       cleanup);
  }

  const weft::python::Handle* held = nullptr;
};

template <>
struct type_caster<weft::python::Operand> {
  NB_TYPE_CASTER(weft::python::Operand,
                 make_caster<weft::python::Handle>::Name + const_name(" | numpy.typing.ArrayLike"))

  bool from_python(handle source, uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value.object = borrow(source);
    return weft::python::Operand::canBe(source);
  }
};

}  // namespace nanobind::detail
