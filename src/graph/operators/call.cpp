#include "graph/operators/call.h"

#include <algorithm>
#include <cstring>

#include "core/convert.h"
#include "core/stored_weights.h"

namespace weft {

ir::Ref Call::enlist(const Expr& expr) {
  ir::Node& node = usableCore(name_, expr);
  if (operandCount_ < operands_.size()) operands_[operandCount_++] = &node;
  if (!tape_) {
    tape_ = node.tape;
    tapeSize_ = tape_->pending.size();
  }
  if (node.tape != tape_) fail("the operands belong to different graphs");
  return &node;
}

ir::Ref Call::operand(const Expr& expr) {
  ir::Ref node = enlist(expr);
  if (!isPlain(node->type)) fail("cannot work on the quantized type {}", node->type);
  return node;
}

ir::Ref Call::parameter(const Expr& expr) {
  return expr && expr->value_type() == Type::float32 && isNarrowFloat(type_) ? operand(expr)
                                                                             : floats(expr);
}

ir::Ref Call::weights(const Expr& expr) {
  if (!expr || !storedEncodingOf(expr->value_type())) return parameter(expr);
  ir::Ref node = enlist(expr);
  if (!tape_->inference)
    fail("{} weights have no gradient, so they need an inference graph", node->type);
  return node;
}

ir::Ref Call::matching(const Expr& expr) {
  ir::Ref node = operand(expr);
  if (type_ != Type{} && node->type != type_) fail("the operands mix {} and {}", type_, node->type);
  type_ = node->type;
  return node;
}

ir::Ref Call::floats(const Expr& expr) {
  ir::Ref node = matching(expr);
  if (!hasArithmetic(*node)) fail("arithmetic needs float32, float16 or bfloat16, not {}", type_);
  return node;
}

ir::Ref Call::indices(const Expr& expr) {
  ir::Ref node = operand(expr);
  if (node->type != Type::uint32) fail("indices must be uint32, not {}", node->type);
  return node;
}

int Call::axis(const Shape& shape, int ax) const {
  if (ax < -rankOf(shape) || ax >= rankOf(shape)) fail("rank {} has no axis {}", rankOf(shape), ax);
  return shape.axis(ax);
}

Shape Call::broadcast(const Shape& a, const Shape& b) const {
  if (a == b) return a;
  const std::optional<Shape> joint = tryBroadcast(a, b);
  if (!joint) fail("the shapes do not broadcast");
  return *joint;
}

void Call::failWith(const std::string& cause) const {
  std::string shapes;
  for (size_t i = 0; i < operandCount_; ++i)
    shapes += (i == 0 ? "" : ", ") + bracketed(operands_[i]->shape);
  if (shapes.empty()) throwError("{}: {}", name_, cause);
  throwError("{}: {} (called on {})", name_, cause, shapes);
}

Expr Call::result(ir::Ref node, const char* label) {
  const bool isOperand = std::ranges::find(operands_, node.get()) != operands_.end();
  if (label && !isOperand) {
    // Two spellings can give one node, which has room for only one label.
    while (node->exposed && node->label != label && std::strcmp(node->label, label) != 0) {
      node = ir::part(node, 0, node->shape);
    }
    node->label = label;
  }
  // A step of `grad` that the program builds for itself as well is an ordinary node.
  if (!std::exchange(node->exposed, true) && node->role == ir::RootRole::Never)
    node->role = ir::RootRole::Candidate;
  succeeded_ = true;
  return exprOf(*node);
}

Expr Call::oneOfSeveral(const ir::Ref& node, const char* label) {
  const bool isNew = !node->exposed;
  Expr expr = result(node, label);
  if (isNew) node->role = ir::RootRole::LastResort;
  return expr;
}

}  // namespace weft
