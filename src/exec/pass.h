#pragma once

#include <vector>

#include "exec/band.h"
#include "exec/group.h"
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

/// Runs lists of nodes. Nothing is cached between passes, but reusing one allocates nothing.
class Pass {
 public:
  /// Takes `nodes`, which must be in an order that has inputs first. A value that one of them needs
  /// and that is gone is scheduled to be computed again just before.
  void schedule(std::vector<ir::Ref>& nodes);
  /// Schedules a node whose value is gone.
  void scheduleAgain(ir::Node& node);
  void run(const Resources& resources, Observer* observer);
  /// Drops what is left after a throw.
  void abandon();

 private:
  void runGroup(const Resources& resources, ir::Node* reduction = nullptr);
  void runAlone(const Resources& resources, const ir::Ref& node);
  bool runsWithEpilogue(const Resources& resources, ir::Node& product, ir::Node& reader);
  void runOrGroup(const Resources& resources, const ir::Ref& node);
  void runObserved(const Resources& resources, const ir::Ref& node, Observer& observer);
  bool joinsBand(const Resources& resources, const ir::Ref& node,
                 const kernel::Pipeliner& pipeliner);
  /// Runs the group and the band.
  void runWaiting(const Resources& resources);

  std::vector<ir::Ref> order_;
  std::vector<std::pair<ir::Node*, size_t>> stack_;
  Group group_;
  Band band_;
  Recording recording_;
};

}  // namespace weft::exec
