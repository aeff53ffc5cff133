#pragma once

#include <cstdint>

#include "core/pointwise.h"

namespace weft::kernel {

/// A step of a Map. Values are numbered: first the Map's inputs, then the result of each step.
struct Instruction {
  Fn fn;
  uint16_t arguments[3] = {};
  /// Where to store the result, or null. It may be an input that has no layout.
  float* out = nullptr;
};

}  // namespace weft::kernel
