#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/workspace.h"
#include "exec/planning/planner.h"
#include "graph/inspector.h"
#include "graph/node_handle.h"
#include "graph/parameter_store.h"
#include "weft/graph.h"

namespace weft::detail {

class Capture;

/// All that an ExpressionGraph holds.
struct GraphState {
  explicit GraphState(ExpressionGraph* graph) : tape(graph) {}
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState();

  static GraphState& of(ExpressionGraph& graph) { return *graph.state_; }
  static GraphState& of(const ir::Node& node) { return of(graphOf(*node.tape)); }

  /// An Error if `setDevice` has yet to be called.
  GraphState& ready(const char* call);
  /// The node behind an argument of `call`, which must be of this graph.
  ir::Node& own(const char* call, const Expr& expr) const;
  exec::Resources resources() const { return {*context, workspace->pool(), *memoPool}; }
  void useWorkspace(Ptr<Workspace> memory, Ptr<std::vector<GraphState*>> users);

  // graph_parameters.cpp
  std::string fullName(const std::string& name) const;
  Expr findParameter(const std::string& name) const;
  /// `ExpressionGraph::param`. Without `fixed`, a parameter that exists stays as it is.
  Expr parameter(const std::string& name, const Shape& shape,
                 const Ptr<inits::NodeInitializer>& init, std::optional<Type> type,
                 std::optional<bool> fixed);
  /// Without an initializer yet.
  Expr createParameter(const std::string& name, const Shape& shape, Type type);
  /// Gives those that are narrow memory of their own.
  void widen(std::vector<ir::Node*> parameters);
  ParameterStore& storeOf(Type type);
  void forgetReached();
  void zeroUnreachedGradients();

  // graph_run.cpp
  void runForward(std::vector<ir::Ref>& nodes);
  void runBackward(ir::Node* from, bool reset, float clipValue,
                   std::span<const GradientWatch> watches = {});
  /// Runs the nodes that wait, and checks that `loss` can be a root.
  ir::Node& prepareRoot(const Expr& loss);
  /// Computes a value that is gone from the inputs that are still there.
  void recompute(ir::Node& node);

  // graph_writes.cpp
  /// Finds out about unseen writes to the parameters that `nodes` depend on, and drops the memoized
  /// values and packed weights that any write has made stale.
  void catchUpWithWrites(std::span<const ir::Ref> nodes);

  struct ParameterSet {
    Ptr<ParameterStore> store;
    Ptr<Parameters> facade;
  };

  Ptr<exec::Context> context;
  Ptr<Workspace> workspace;
  /// The graphs that share the workspace, this one included.
  Ptr<std::vector<GraphState*>> workspaceUsers;
  Ptr<TensorAllocator> tensorAllocator;
  IPtr<Pool> memoPool;
  /// Mapped models that parameters point into.
  std::vector<Ptr<io::ModelWeights>> mappedWeights;
  Ptr<ParameterWrites> writes = New<ParameterWrites>();
  /// The last of them that the memoized values take account of.
  uint64_t writeCaughtUpWith = 0;
  size_t narrowParameters = 0;

  GraphTape tape;
  exec::Planner planner;
  /// The step that is being captured, and how many have been.
  Capture* capture = nullptr;
  uint32_t captures = 0;
  /// Where the values within all captured steps lie, for as long as there is one.
  Weak<IPtr<Pool>> planArena;
  Inspector inspector;
  /// While `backward()` runs.
  const ir::Node* root = nullptr;
  bool running = false;
  /// A pass threw, and left nodes half done.
  bool needsClear = false;
  bool checkpointing = false;
  bool training = true;

  std::map<Type, ParameterSet> parameterSets;
  Type defaultType = Type::float32;
  std::string nameSpace;
  bool reloaded = false;
};

/// An Error unless a node can have that shape and type.
void checkNodeShape(const std::string& call, const Shape& shape, Type type);

/// The hook of a leaf that `init` fills.
std::unique_ptr<ir::Hook> initializerHook(const std::string& call,
                                          const Ptr<inits::NodeInitializer>& init,
                                          const Shape& shape);

void startInforming();
/// Prints on stderr once `startInforming()` has been called.
void inform(const std::string& message);

}  // namespace weft::detail
