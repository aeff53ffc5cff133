#pragma once

#include <type_traits>

#include "core/pool.h"
#include "exec/context.h"
#include "exec/lowering/region_builder.h"
#include "exec/notes.h"
#include "exec/running/plan.h"

namespace weft::exec {

/// What a pass runs on, and where its values go.
struct Resources {
  Context& context;
  /// A value has its slot here from its first write to its last read, in the order of the plan.
  Pool& arena;
  /// For what outlives `clear()`.
  Pool& memoPool;
};

/// Where the kernels go that nodes are turned into.
struct Lowering : Resources {
  Plan& plan;
  Notes& notes;
  /// The plan is kept to run many times, and so must not run yet.
  bool isCaptured = false;
  /// While a PendingRegion's members are lowered, takes their kernels.
  RegionBuilder* region = nullptr;

  template <class Kernel>
  void emit(const Kernel& kernel) const {
    if constexpr (std::is_constructible_v<kernel::Step, Kernel>) {
      if (region) return region->add(kernel, plan);
    }
    plan.add(kernel);
  }

  template <class Kernel>
  void emitSiblings(std::span<const Kernel> kernels) const {
    kernels.size() == 1 ? emit(kernels[0]) : emit(kernel::Siblings<Kernel>{kernels});
  }

  /// Runs the steps so far, unless the plan is captured.
  void runPlanned() const {
    if (isCaptured) return;
    plan.run(context);
    plan.dropSteps();
  }

  /// Memory of the arena, which is free for later steps as soon as its handle goes.
  MemoryPiece::PtrType slot(size_t bytes) const {
    if (arena.mayMove()) runPlanned();
    MemoryPiece::PtrType block = arena.allocate(bytes);
    if (region) region->keep(block);
    return block;
  }

  /// Gives the node memory for its value, unless it has a place already.
  void allocate(ir::Node& node) const {
    if (node.data) return;
    if (arena.mayMove()) runPlanned();
    MemoryPiece::PtrType block;
    if (region && notes[node].regionRole == RegionRole::Member) {
      block =
          notes[node].isTemporary ? region->temporary(node.bytes()) : region->reuse(node.bytes());
    }
    if (!block) block = (node.memoized ? memoPool : arena).allocate(node.bytes());
    uint8_t* start = block->data();
    node.bind(std::move(block), start);
  }

  /// For a value that the fused region's steps so far are the last to use.
  void keepUntilRegionEnds(const ir::Node& value) const {
    // A sum over all strips is written only after them.
    const bool isReusable = Pool::isBlock(*value.storage) && value.data == value.storage->data() &&
                            !value.isAlias() && notes[value].regionRole != RegionRole::Late;
    isReusable ? region->retire(value.storage, value.bytes()) : region->keep(value.storage);
  }

  /// Memory for that further output of `node` if something waits for it, and otherwise null.
  template <class T = float>
  T* output(const ir::Node& node, int number) const {
    ir::Node* wanted = node.output(number);
    if (!wanted || wanted->done) return nullptr;
    allocate(*wanted);
    return wanted->values<T>();
  }

  /// Lets `node` overwrite `input`, if nothing can read that after these, its last, `reads`.
  bool takeOver(ir::Node& node, const ir::Node& input, uint32_t reads = 1) const {
    if (input.readers != reads || input.kept() || input.storage->useCount() != 1) return false;
    if (node.data || node.memoized || input.bytes() != node.bytes() ||
        !Pool::isBlock(*input.storage))
      return false;
    const auto isTemporary = [&](const ir::Node& value) { return notes[value].isTemporary; };
    if (region && isTemporary(input) != isTemporary(node)) return false;
    node.bind(input.storage, input.data);
    return true;
  }
};

/// A further output that a kernel always writes. If nothing waits for it, it goes to a spare slot,
/// which lasts as long as this.
template <class T = float>
class RequiredOutput {
 public:
  RequiredOutput(const Lowering& lowering, const ir::Node& node, int number, size_t bytes)
      : data_(lowering.output<T>(node, number)) {
    if (data_) return;
    spare_ = lowering.slot(bytes);
    data_ = spare_->data<T>();
  }
  operator T*() const { return data_; }

 private:
  T* data_;
  MemoryPiece::PtrType spare_;
};

}  // namespace weft::exec
