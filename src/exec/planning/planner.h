#pragma once

#include <vector>

#include "exec/planning/group.h"
#include "exec/planning/pending_region.h"
#include "ir/tape.h"

namespace weft::exec {

/// Is told about the nodes that are `observed`, or about all of them.
class Observer {
 public:
  virtual ~Observer() = default;
  virtual bool observesAll() const = 0;
  /// Around a node's first run.
  virtual void before(ir::Node& node) = 0;
  virtual void after(ir::Node& node) = 0;
  /// Around the building of a node's backward step, to which they may add Host nodes.
  virtual void beforeGradient(ir::Node& node) = 0;
  virtual void afterGradient(ir::Node& node) = 0;
};

/// Which values a forward pass saves for the backward pass.
struct Saving {
  /// False if it is known that none follows.
  bool isDifferentiated = true;
  bool onlyCheckpoints = false;
  bool recomputesCheapValues = false;
};

/// Turns lists of nodes into Plans: it decides what is fused, and gives each stored value its slot.
/// Reusing one allocates nothing.
class Planner {
 public:
  Planner() = default;
  Planner(const Planner&) = delete;
  Planner& operator=(const Planner&) = delete;

  /// Both take `nodes`, which must be in an order that has inputs first. A value that one of them
  /// needs and that is gone is scheduled to be computed again just before.
  void scheduleForward(std::vector<ir::Ref>& nodes, const Saving& saving);
  /// `nodes` are the gradients of `history`, but for the `unreached`, whose saved values stay.
  void scheduleBackward(std::vector<ir::Ref>& nodes, const std::vector<ir::Ref>& history,
                        const std::vector<ir::Node*>& unreached);
  /// Schedules a node whose value is gone.
  void scheduleAgain(ir::Node& node);

  /// Adds the kernels of the scheduled nodes to `plan`, and runs none. Nodes with a hook, and their
  /// inputs, must have memory that stays theirs.
  void plan(const Resources& resources, Plan& plan);
  /// Plans the scheduled nodes and runs the plan. It does so in parts: hooks and the observer need
  /// the values before them, and a GPU should not wait for the whole plan.
  void planAndRun(const Resources& resources, Observer* observer);
  /// Drops what is left after a throw.
  void abandon();

 private:
  /// Whether the node, or the program's code in it, may read or write other nodes' values.
  static bool isBarrier(const ir::Node& node) {
    return node.op == ir::Op::WriteRows || (node.hook && node.hook->isOpaque());
  }

  void schedule(std::vector<ir::Ref>& nodes);
  void takeTurn(ir::Ref node);

  void walk(const Lowering& lowering, Observer* observer);
  void runPlanned(const Lowering& lowering);
  void finish(const Lowering& lowering, ir::Node& node);
  /// For a stored value that has had its last read.
  void release(const Lowering& lowering, ir::Node& value, const ir::Node& lastUser);

  void planGroup(const Lowering& lowering, ir::Node* reduction = nullptr);
  void planAlone(const Lowering& lowering, const ir::Ref& node);
  void planHook(const Lowering& lowering, ir::Node& node);
  /// Null unless that turn is still to compute its node.
  ir::Node* nodeAt(size_t turn) const;
  /// These two take the node of that turn together with some that follow it. They do nothing, and
  /// return false, if there are none.
  bool plansProducts(const Lowering& lowering, ir::Node& first, size_t turn);
  bool plansWrites(const Lowering& lowering, ir::Node& first, size_t turn);
  void planOrGroup(const Lowering& lowering, const ir::Ref& node);
  void runObserved(const Lowering& lowering, const ir::Ref& node, Observer& observer);
  bool joinsRegion(const Lowering& lowering, const ir::Ref& node,
                   const kernel::RegionRunner& regionRunner, bool isOnGpu);
  /// Plans the group and the pending region.
  void planWaiting(const Lowering& lowering);

  struct Turn {
    ir::Ref node;
    /// False for a node from an earlier pass, which only the observer may want to see. If its value
    /// is gone, a later turn computes it, after its inputs.
    bool computes;
  };

  std::vector<Turn> order_;
  std::vector<std::pair<ir::Node*, size_t>> stack_;
  Notes notes_;
  Group group_{notes_};
  PendingRegion pendingRegion_{notes_};
  RegionBuilder builder_;
  /// That of `planAndRun`, and the nodes that have a place for a value which it has yet to write.
  Plan plan_;
  std::vector<ir::Ref> unwritten_;
};

}  // namespace weft::exec
