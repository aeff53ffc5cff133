#pragma once

#include <cstdint>

#include "backend/array_type.h"
#include "core/pointwise.h"

namespace weft::kernel {

/// A step of a Map. Values are numbered: first the Map's inputs, then the result of each step.
struct Instruction {
  Fn fn;
  uint16_t arguments[3] = {};
  /// Where to store the result, or null. It may be an input that has no layout.
  void* out = nullptr;
  /// What the result is rounded to, also for the steps that read it: float32 or a 16-bit float.
  Type type = kFloat32Type;
};

}  // namespace weft::kernel
