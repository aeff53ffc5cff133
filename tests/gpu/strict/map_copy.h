#pragma once

#include <vector>

#include "backend/kernels.h"

namespace weft::kernel {

/// Keeps what a Map points to, for one that runs later. Reusing it allocates nothing.
class MapCopy {
 public:
  /// Makes `map` point here.
  void take(Map& map) {
    inputs_.assign(map.inputs.begin(), map.inputs.end());
    program_.assign(map.program.begin(), map.program.end());
    layouts_.clear();
    layouts_.reserve(inputs_.size());
    for (Operand& input : inputs_) {
      if (input.layout) input.layout = &layouts_.emplace_back(*input.layout);
    }
    map.inputs = inputs_;
    map.program = program_;
  }

 private:
  std::vector<Operand> inputs_;
  std::vector<Layout> layouts_;
  std::vector<Instruction> program_;
};

}  // namespace weft::kernel
