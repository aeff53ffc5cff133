#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "weft/backend.h"
#include "weft/expr.h"
#include "weft/inits.h"
#include "weft/io.h"
#include "weft/parameters.h"
#include "weft/plan.h"

namespace weft {

class SharedWeights;

namespace detail {
struct GraphState;
}

/// A call in the middle of a backward pass, once these parameters have their whole gradients.
struct GradientWatch {
  std::vector<Expr> parameters;
  std::function<void()> whenComplete;
};

/// A lazy tape of nodes, with the parameters that outlive it. Make it with `New`.
/// A graph and its nodes belong to one thread at a time.
class ExpressionGraph : public std::enable_shared_from_this<ExpressionGraph> {
 public:
  /// An inference graph records nothing for `backward()`. It keeps what depends on parameters alone
  /// until they are written to.
  ExpressionGraph(bool inference = false);
  ExpressionGraph(const ExpressionGraph&) = delete;
  ExpressionGraph& operator=(const ExpressionGraph&) = delete;
  virtual ~ExpressionGraph();

  // Set-up

  /// Must come before anything is built. Later calls do nothing.
  virtual void setDevice(DeviceId id = {0, DeviceType::gpu}, Ptr<Device> memory = nullptr);
  DeviceId getDeviceId();
  Ptr<Backend> getBackend();
  void setInference(bool inference);
  bool isInference();
  /// The layers of `weft::nn` follow this switch between training and evaluation. It is on at
  /// first, but an inference graph is never training.
  void setTraining(bool training);
  bool isTraining();
  /// With float64 the graph also computes in that type, on the `reference` instruction set.
  void setDefaultElementType(Type type);
  Type getDefaultElementType();

  // Parameters

  /// Finds the parameter of that name, or creates it. It is trainable unless `fixed`.
  Expr param(const std::string& name, const Shape& shape, const Ptr<inits::NodeInitializer>& init,
             bool fixed = false);
  Expr param(const std::string& name, const Shape& shape, const Ptr<inits::NodeInitializer>& init,
             Type type, bool fixed = false);
  /// As `param`, but a parameter that is frozen stays so. Layers use this.
  Expr ensureParam(const std::string& name, const Shape& shape,
                   const Ptr<inits::NodeInitializer>& init, std::optional<Type> type = {});
  /// The parameter, or null.
  Expr get(std::string name);
  Expr get(std::string name, Type type);
  /// From now on parameter names get the prefix `ns::`; "" turns that off.
  void switchParams(const std::string& ns);
  /// While true, creating a parameter is an Error.
  void setReloaded(bool reloaded);
  Ptr<Parameters>& params();
  Ptr<Parameters>& params(Type type);
  /// The element types of which there are parameters.
  std::vector<Type> parameterTypes();
  /// Takes over the names and values of `from`'s parameters, and ends with `forward()`.
  virtual void copyParams(Ptr<ExpressionGraph> from);

  // Constants, which last until clear()

  Expr constant(const Shape& shape, const Ptr<inits::NodeInitializer>& init);
  Expr constant(const Shape& shape, const Ptr<inits::NodeInitializer>& init, Type type);
  Expr zeros(const Shape& shape);
  Expr zeros(const Shape& shape, Type type);
  Expr ones(const Shape& shape);
  Expr ones(const Shape& shape, Type type);
  Expr dropoutMask(float p, const Shape& shape);
  Expr dropoutMask(float p, const Shape& shape, Type type);
  /// A uint32 constant of shape `{n}`.
  Expr indices(const std::vector<IndexType>& values);
  /// The same with `like`'s rank: `n` at `axis`, 1 elsewhere.
  Expr indices(const std::vector<IndexType>& values, Expr like, int axis = -1);

  // Running

  /// Runs every node added since the last call. Building may then go on.
  void forward();
  void forwardNext();
  /// Runs the listed nodes and what they need, and empties the list.
  void forward(std::list<Expr>& tape, bool finalPass);
  /// Gives the parameters, and every trainable node that the program holds, the gradient of the
  /// sum of the root. Without `reset` it adds to the parameters' gradients. A non-zero
  /// `clipValue` clamps each node's gradient. It may be called again, for the same root or another.
  void backward(bool reset = true, float clipValue = 0);
  /// The same with `loss` as the root, whatever else is unused. It first runs the nodes that wait.
  void backward(Expr loss, bool reset = true, float clipValue = 0);
  void backwardWatching(Expr loss, const std::vector<GradientWatch>& watches, bool reset = true);
  void backprop();
  /// Runs the nodes that wait. Then calls `step`, which builds nodes and calls `forward()` and
  /// `backward()`, and plans those passes without running them. Only new parameters and constants
  /// get their values now. What no run could repeat, such as reading a tensor, is an Error.
  [[nodiscard]] Plan capture(const std::function<void()>& step);
  /// Drops the nodes. Parameters, their gradients and memoized results stay, and so do plans.
  void clear();
  /// Puts a user-defined node on the tape and returns it, or an equal node that is there.
  Expr add(Expr node);
  void removeAsRoot(Expr node);

  // Memory

  /// Optional: the workspace grows on demand.
  void reserveWorkspaceMB(size_t megabytes);
  /// Whether `backprop()` runs in the workspace as large as it is now.
  bool fits();
  /// Shares `other`'s workspace; `clear()` on either graph then clears both.
  void reuseWorkspace(Ptr<ExpressionGraph> other);
  /// Keeps only the nodes passed to `checkpoint`, and recomputes the rest in `backward()`.
  void setCheckpointing(bool checkpointing);
  bool isCheckpointing();
  Ptr<Allocator> allocator();
  Ptr<TensorAllocator> getTensorAllocator();
  /// Give a node its value or gradient tensor, if it has none.
  void allocateForward(Expr node);
  void allocateBackward(Expr node);
  void free(const Tensor& tensor);

  // Saving and loading

  /// Makes each item a parameter, or the value of one that exists, which stays frozen if it is.
  void load(const std::vector<io::Item>& items, bool markReloaded = true);
  void load(const std::string& file, bool markReloaded = true);
  void load(const char* file, bool markReloaded = true);
  void load(const void* image, bool markReloaded = true);
  void load(Ptr<io::ModelWeights> weights, bool markReloaded = true);
  /// As `load`, but the parameters point into a .bin image that the caller keeps alive.
  void mmap(const void* image, bool markReloaded = true);
  /// Makes each of the weights a parameter, which must not be written to. For an inference graph.
  void attach(const Ptr<const SharedWeights>& weights, bool markReloaded = true);
  /// A parameter in its `storedType()`. The item may point into the graph, and is then valid until
  /// that is next used.
  io::Item itemOf(const Expr& parameter);
  /// Float parameters are converted to `as`, but a frozen one is not widened.
  void save(std::vector<io::Item>& items, Type as = Type::float32);
  void getItems(std::vector<io::Item>& items, Type as = Type::float32) { save(items, as); }
  /// `meta`, unless empty, is stored as `special:model.yml`.
  void save(const std::string& file, const std::string& meta = "", Type as = Type::float32);

  // Inspecting

  void checkNaN(Tensor tensor, bool& isNaN, bool& isInf);
  /// Makes `forward()` and `backward()` throw at the first node that goes wrong.
  void setThrowNaN(bool throwNaN);
  bool getThrowNaN();
  /// The nodes that wait for `forward()`, as DOT text.
  std::string graphviz();
  void graphviz(const std::string& file);

 private:
  friend struct detail::GraphState;
  UPtr<detail::GraphState> state_;
};

}  // namespace weft
