#pragma once

#include <array>
#include <string>

#include "graph/node_handle.h"
#include "ir/build.h"
#include "ir/tape.h"
#include "weft/graph.h"

namespace weft {

/// One call of a public operator: it checks the operands, names itself and them in errors, and
/// takes back the nodes that it built if it ends without a result.
class Call {
 public:
  explicit Call(const char* name) : name_(name) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    if (tape_ && !succeeded_) tape_->truncate(tapeSize_);
  }

  /// An operand of any plain type.
  ir::Ref operand(const Expr& expr);
  /// The same, of the type that the call's other `matching` and `floats` operands have.
  ir::Ref matching(const Expr& expr);
  /// The same, of a type with arithmetic.
  ir::Ref floats(const Expr& expr);
  /// The same, or float32 beside 16-bit operands: a parameter that is kept in full precision.
  ir::Ref parameter(const Expr& expr);
  /// The same, or quantized weights.
  ir::Ref weights(const Expr& expr);
  ir::Ref indices(const Expr& expr);
  ir::Ref indices(const std::vector<IndexType>& values) { return indices(graph().indices(values)); }

  /// `ax` as an axis of `shape` that is not negative.
  int axis(const Shape& shape, int ax) const;
  Shape broadcast(const Shape& a, const Shape& b) const;
  ExpressionGraph& graph() const { return graphOf(*tape_); }

  template <class... Args>
  [[noreturn]] void fail(std::string_view pattern, const Args&... arguments) const {
    failWith(formatMessage(pattern, arguments...));
  }

  /// `label` becomes the node's `type()`, unless the node is one of the operands.
  Expr result(ir::Ref node, const char* label = nullptr);
  /// The same for a result that was computed in float32, whatever the operands' type.
  Expr rounded(const ir::Ref& node, const char* label) {
    return result(ir::cast(node, type_), label);
  }

  /// `result` for one of several, which the program need not use.
  Expr oneOfSeveral(const ir::Ref& node, const char* label);

 private:
  ir::Ref enlist(const Expr& expr);
  [[noreturn]] void failWith(const std::string& cause) const;

  const char* name_;
  ir::Tape* tape_ = nullptr;
  size_t tapeSize_ = 0;
  /// The first few, for messages.
  std::array<const ir::Node*, 6> operands_{};
  size_t operandCount_ = 0;
  Type type_{};
  bool succeeded_ = false;
};

inline bool hasArithmetic(const ir::Node& node) {
  return isFloat(node.type) && sizeOf(node.type) <= sizeOf(node.tape->real);
}

// Compositions that several files use. They take and give float32.

ir::Term logSumExp(const ir::Term& a, int axis);
/// The square root, with a gradient of 0 at 0.
ir::Term sqrtFlatAtZero(const ir::Term& a);

}  // namespace weft
