#pragma once

#include <unordered_set>
#include <vector>

#include "exec/running/plan.h"
#include "weft/graph.h"

namespace weft::detail {

struct GraphState;

/// A captured step: its nodes, and the plan that was made of them. It keeps the nodes so that it
/// can plan again when something has moved that the plan points to.
class Capture {
 public:
  /// Calls `step`, during which `forward()` and `backward()` hand their nodes over and run none.
  static UPtr<Capture> of(ExpressionGraph& graph, const std::function<void()>& step);
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { releaseNodes(); }

  /// An Error for nodes that no run could repeat, and for one that would fall behind its
  /// parameters.
  void requireFollowed(ir::Node& node) const;
  void requireRepeatable(const std::vector<ir::Ref>& nodes) const;
  /// Takes what each run must compute out of `nodes`. The rest is computed once, by the caller.
  void takeForward(std::vector<ir::Ref>& nodes);
  /// Makes its nodes in the tape's history look as if they had just run.
  void dateHistory() const;
  /// Takes the gradient nodes that have just been built for the tape's history.
  void takeBackward(std::vector<ir::Node*> unreached, bool reset);

  /// Runs the nodes that wait in the graph. An Error if the step could not run now.
  void prepareToRun();
  void run();
  /// Makes reading a result an Error until the next run.
  void forgetResults() { dateResults(0); }
  /// About how much memory would be freed with this step.
  size_t ownBytes() const;

 private:
  Capture(const Ptr<ExpressionGraph>& graph, const std::function<void()>& step);

  /// The nodes of some calls of `forward()` in a row, or of one `backward()`.
  struct Pass {
    std::vector<ir::Ref> nodes;
    bool isBackward = false;
    bool resets = false;
    std::vector<ir::Ref> history;
    std::vector<ir::Node*> unreached, pinned, reachedParameters;
  };

  /// A node from outside the step, as the plan found it.
  struct Input {
    ir::Ref node;
    bool isParameter, isMemoized;
    const uint8_t* data = nullptr;
    /// The `serial` of a packed form or 0, and for a narrow parameter its `asOf`.
    uint64_t packed = 0, asOf = 0;
  };

  /// A parameter that `backward()` has passed.
  struct Differentiated {
    ir::Ref parameter, gradient;
    /// At the end of the capture.
    bool isTrainable = true;
  };

  // capture.cpp
  void take(const ir::Ref& node, Pass& pass);
  void requireInputsHeld() const;
  void addInput(ir::Node& node);
  void addResult(ir::Node& node);
  void findResults();
  void releaseNodes() noexcept;

  // replay.cpp
  void resetNodes();
  void planPass(const Pass& pass, bool isDifferentiated);
  void plan();
  void requireSameInputs() const;
  bool isStale() const;
  void dateResults(uint64_t time);

  Ptr<ExpressionGraph> graph_;
  GraphState& state_;
  uint32_t number_;
  uint64_t firstSerial_;
  bool isCheckpointing_;
  bool writesRows_ = false;

  std::vector<Pass> passes_;
  std::vector<ir::Ref> nodes_;
  std::vector<Input> inputs_;
  std::vector<Differentiated> parameters_;
  /// The inputs and results, while the step is being captured.
  std::unordered_set<const ir::Node*> known_;
  /// Those of the step's nodes whose values the program or a hook can see.
  std::vector<ir::Ref> results_;
  /// The nodes whose own memory a run writes to: most results, and the targets of writeRows.
  std::vector<ir::Node*> written_;
  /// Held nodes with their gradients, and the nodes that write a parameter's gradient with that.
  std::vector<std::pair<ir::Ref, ir::Ref>> gradients_;
  std::vector<std::pair<ir::Node*, MemoryPiece::PtrType>> writers_;

  Ptr<IPtr<Pool>> arena_;
  exec::Plan plan_;
  /// The back end's when the plan was made; none if there is no plan.
  std::optional<uint64_t> settings_;
  /// Whether the plan reads something that was derived from parameters beforehand.
  bool readsDerived_ = false;
};

}  // namespace weft::detail
