#pragma once

#include <type_traits>

#include "core/pool.h"
#include "exec/context.h"
#include "exec/recording.h"
#include "ir/node.h"

namespace weft::exec {

/// What a pass runs on, and where its values go: allocated at first write, freed at last read.
struct Resources {
  Context& context;
  Pool& workspace;
  /// For what outlives `clear()`.
  Pool& memoPool;
  /// While a Band's members are launched, takes their kernels.
  Recording* recording = nullptr;

  template <class Kernel>
  void launch(const Kernel& kernel) const {
    if constexpr (std::is_constructible_v<kernel::Step, Kernel>) {
      if (recording) return recording->add(kernel);
    }
    context.launch(kernel);
  }

  /// Gives the node memory for its value and `extraBytes` behind it, unless it has a place already.
  void allocate(ir::Node& node, size_t extraBytes = 0) const {
    if (node.data && extraBytes == 0) return;
    MemoryPiece::PtrType block =
        node.temporary ? recording->temporary(node.bytes())
                       : (node.memoized ? memoPool : workspace).allocate(node.bytes() + extraBytes);
    uint8_t* start = block->data();
    node.bind(std::move(block), start);
  }
};

/// Lets `node` overwrite `input`, if nothing can read that after these, its last, `reads`.
inline bool takeOver(ir::Node& node, const ir::Node& input, uint32_t reads = 1) {
  if (input.readers != reads || input.kept() || input.storage->useCount() != 1) return false;
  if (node.data || node.memoized || input.bytes() != node.bytes() ||
      input.temporary != node.temporary || !Pool::isBlock(*input.storage)) {
    return false;
  }
  node.bind(input.storage, input.data);
  return true;
}

}  // namespace weft::exec
