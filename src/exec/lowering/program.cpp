#include "exec/lowering/program.h"

namespace weft::exec {

void Program::reset(int64_t count) {
  count_ = count;
  inputs_.clear();
  layouts_.clear();
  instructions_.clear();
}

Program::Value Program::input(const kernel::Operand& operand) {
  inputs_.push_back(operand);
  return static_cast<Value>(inputs_.size() - 1);
}

Program::Value Program::array(const float* data, const Shape& from, const Shape& to) {
  const Value value = denseArray(data);
  if (from.elements<int64_t>() != count_) {
    kernel::Layout layout = kernel::Layout::broadcast(from, to);
    kernel::mergeAxes(layout, layout);
    layouts_.emplace_back(value, layout);
  }
  return value;
}

kernel::Map Program::finish() {
  if (inputs_.size() + instructions_.size() >= kIsResult) {
    throwError("a pointwise program has more than {} terms", kIsResult - 1);
  }
  for (const auto& [value, layout] : layouts_) inputs_[value].layout = &layout;
  for (kernel::Instruction& instruction : instructions_) {
    for (Value& argument : instruction.arguments) {
      if (argument >= kIsResult)
        argument = static_cast<Value>(argument - kIsResult + inputs_.size());
    }
  }
  return {count_, inputs_, instructions_};
}

}  // namespace weft::exec
