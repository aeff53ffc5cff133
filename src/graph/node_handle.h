// A node has two sides: the ir::Node that the engine works on, and the handle (Marian's
// Chainable) to which a program's Exprs point.
#pragma once

#include <list>
#include <string>

#include "ir/tape.h"
#include "weft/profile.h"

namespace weft {

/// What few nodes have.
struct Chainable<Tensor>::Notes {
  std::string name = "none";
  bool debugged = false;
  std::string debugMessage;
  Ptr<std::list<Expr>> subtape;
  Ptr<AutoTunerRecorder> recorder;
  size_t recorderHash = 0;
  bool recorderStops = false;
};

struct detail::NodeAccess {
  using Notes = Chainable<Tensor>::Notes;

  static ir::Node& core(const Chainable<Tensor>& handle) {
    return *static_cast<ir::Node*>(handle.core_);
  }
  static void attach(Chainable<Tensor>& handle, ir::Node& core) {
    handle.core_ = &core;
    core.handle = &handle;
  }
  static const Notes* notes(const ir::Node& node) {
    return node.handle ? node.handle->notes_.get() : nullptr;
  }
};

/// A graph's tape. The layers below see only the `ir::Tape`, and know nothing of the graph.
struct GraphTape : ir::Tape {
  explicit GraphTape(ExpressionGraph* owner) : graph(owner) {}
  ExpressionGraph* const graph;
};

inline ExpressionGraph& graphOf(const ir::Tape& tape) {
  return *static_cast<const GraphTape&>(tape).graph;
}

inline ir::Node& coreOf(const Expr& expr) { return detail::NodeAccess::core(*expr); }

/// An Expr for the node. The node's handle is made when it is first asked for.
Expr exprOf(ir::Node& node);

/// The node behind an argument of `call`; an Error if it is null or no longer usable.
ir::Node& usableCore(const char* call, const Expr& expr);

/// A new view of the node's stored value.
Tensor tensorOf(const ir::Node& node);

/// Makes the memory of `tensor` the node's value.
void adopt(ir::Node& node, const Tensor& tensor);

}  // namespace weft
