#pragma once

#include <cstddef>

#include "weft/handles.h"

namespace weft {

namespace detail {
class Capture;
}

/// A step that `ExpressionGraph::capture` has planned: a fixed list of kernels over fixed memory.
/// It keeps its graph alive, and its inputs and results last through `clear()`.
class Plan {
 public:
  /// Has no step.
  Plan();
  Plan(Plan&&) noexcept;
  Plan& operator=(Plan&&) noexcept;
  ~Plan();

  /// Computes what building and running the step anew would, to the bit: from the current values
  /// of its inputs and parameters, and with fresh random numbers. Afterwards the nodes that were
  /// held at the end of the capture have their values and gradients, until the next run. Nodes
  /// that wait in the graph run first, and so see the results of the run before.
  void run();

  explicit operator bool() const { return capture_ != nullptr; }

 private:
  friend class ExpressionGraph;
  Ptr<detail::Capture> capture_;
};

}  // namespace weft
