#pragma once

#include <array>
#include <vector>

#include "backend/kernels.h"

namespace weft::exec {

/// Collects the inputs and instructions of a Map, in any order. Reusing one allocates nothing.
class Program {
 public:
  /// An input or the result of an instruction.
  using Value = uint16_t;

  void reset(int64_t count);
  /// An array of shape `from`, read as one of shape `to`.
  Value array(const float* data, const Shape& from, const Shape& to);
  Value denseArray(const void* data, Type type = Type::float32) {
    return input({.data = data, .type = type});
  }
  Value number(double value) { return input({.number = value}); }
  Value apply(Fn fn, const std::array<Value, 3>& arguments, void* out = nullptr,
              Type type = Type::float32) {
    kernel::Instruction& instruction = instructions_.emplace_back();
    instruction.fn = fn;
    for (int i = 0; i < 3; ++i) instruction.arguments[i] = arguments[i];
    instruction.out = out;
    instruction.type = type;
    return static_cast<Value>((instructions_.size() - 1) | kIsResult);
  }

  /// Ends the program. The Map is valid until the next `reset`.
  kernel::Map finish();

 private:
  static constexpr Value kIsResult = 0x8000;

  Value input(const kernel::Operand& operand);

  int64_t count_ = 0;
  std::vector<kernel::Operand> inputs_;
  std::vector<std::pair<Value, kernel::Layout>> layouts_;
  std::vector<kernel::Instruction> instructions_;
};

}  // namespace weft::exec
