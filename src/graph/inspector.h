#pragma once

#include "exec/planning/planner.h"

namespace weft::detail {

/// Debug output, NaN reports and timing hooks.
class Inspector final : public exec::Observer {
 public:
  bool observesAll() const override { return throwsOnNaN; }
  void before(ir::Node& node) override;
  void after(ir::Node& node) override;
  void beforeGradient(ir::Node& node) override;
  void afterGradient(ir::Node& node) override;

  bool throwsOnNaN = false;

 private:
  /// The public node that the backward steps being built belong to.
  ir::Node* blamed_ = nullptr;
};

struct NonFinite {
  bool hasNaN = false;
  bool hasInfinity = false;
};

NonFinite findNonFinite(const Elements& elements, size_t count);

}  // namespace weft::detail
